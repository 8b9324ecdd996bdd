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

// channelRows is a row of pixels, with each channel apart.
type channelRows [4][]byte

// convert writes pixels of one or three channels from pixels of this space.
func (s space) convert(to []byte, channels int, rows *channelRows) {
	x := 0
	if s == ycbcr && channels == 3 {
		x = fromYCbCrFast(to, rows)
	}
	for at := x * channels; at < len(to); at, x = at+channels, x+1 {
		var r, g, b byte
		switch s {
		case gray:
			r, g, b = rows[0][x], rows[0][x], rows[0][x]
		case rgb:
			r, g, b = rows[0][x], rows[1][x], rows[2][x]
		case ycbcr:
			r, g, b = color.YCbCrToRGB(rows[0][x], rows[1][x], rows[2][x])
		case videoYCbCr:
			r, g, b = color.YCbCrToRGB(stretch(rows[0][x], 16, 219, 0), stretch(rows[1][x], 128, 224, 128), stretch(rows[2][x], 128, 224, 128))
		case cmyk:
			r, g, b = color.CMYKToRGB(^rows[0][x], ^rows[1][x], ^rows[2][x], ^rows[3][x])
		case ycck:
			c, m, y := color.YCbCrToRGB(rows[0][x], rows[1][x], rows[2][x])
			r, g, b = color.CMYKToRGB(c, m, y, ^rows[3][x])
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
