package picture

import "image/color"

// space is the meaning of a raster's channels.
type space int

const (
	gray space = iota
	rgb
	ycbcr
	videoYCbCr // luma from 16 to 235, chroma from 16 to 240
	cmyk       // inverted: 255 is no ink
	ycck
)

func (s space) channels() int {
	return [...]int{gray: 1, rgb: 3, ycbcr: 3, videoYCbCr: 3, cmyk: 4, ycck: 4}[s]
}

// convert writes pixels of one or three channels from pixels of this space.
func (s space) convert(to []byte, channels int, from []byte) {
	step := s.channels()
	for at := 0; at < len(to); at, from = at+channels, from[step:] {
		var r, g, b byte
		switch s {
		case gray:
			r, g, b = from[0], from[0], from[0]
		case rgb:
			r, g, b = from[0], from[1], from[2]
		case ycbcr:
			r, g, b = color.YCbCrToRGB(from[0], from[1], from[2])
		case videoYCbCr:
			r, g, b = color.YCbCrToRGB(stretch(from[0], 16, 219, 0), stretch(from[1], 128, 224, 128), stretch(from[2], 128, 224, 128))
		case cmyk:
			r, g, b = color.CMYKToRGB(^from[0], ^from[1], ^from[2], ^from[3])
		case ycck:
			c, m, y := color.YCbCrToRGB(from[0], from[1], from[2])
			r, g, b = color.CMYKToRGB(c, m, y, ^from[3])
		}
		if channels == 1 {
			to[at] = luma(r, g, b)
		} else {
			to[at], to[at+1], to[at+2] = r, g, b
		}
	}
}

// stretch widens a range of some levels to 255 of them, and moves its zero.
func stretch(value byte, zero, levels, newZero int) byte {
	return byte(min(max(((int(value)-zero)*255+newZero*levels+levels/2)/levels, 0), 255))
}

// luma has the weights of ITU-R BT.601. They add up to one exactly, so gray stays as it is.
func luma(r, g, b byte) byte {
	return byte((19595*uint32(r) + 38470*uint32(g) + 7471*uint32(b) + 1<<15) >> 16)
}
