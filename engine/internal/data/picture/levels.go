package picture

import (
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	"math"
)

// This file adjusts the levels of pictures that would come out blank if alpha, or each value's low byte, were simply dropped.

// useAllBits stretches, in place, a 16-bit image whose values all fit in 8, 10 or 12 bits, as cameras and scanners write them.
func useAllBits(decoded image.Image) {
	var pix []byte
	pixelBytes, colourBytes := 8, 6
	switch m := decoded.(type) {
	case *image.Gray16:
		pix, pixelBytes, colourBytes = m.Pix, 2, 2
	case *image.RGBA64:
		pix = m.Pix
	case *image.NRGBA64:
		pix = m.Pix
	}
	var used uint16
	widened := true // from 8 bits, by repeating each byte
	for at := 0; at < len(pix) && used < 1<<12; at += 2 {
		if at%pixelBytes < colourBytes {
			used, widened = used|binary.BigEndian.Uint16(pix[at:]), widened && pix[at] == pix[at+1]
		}
	}
	if widened || used >= 1<<12 {
		return
	}
	shift := 8
	for used>>(16-shift) != 0 {
		shift -= 2
	}
	for at := 0; at < len(pix); at += 2 {
		if at%pixelBytes < colourBytes {
			binary.BigEndian.PutUint16(pix[at:], binary.BigEndian.Uint16(pix[at:])<<shift)
		}
	}
}

// useFullRange takes a lossy WebP image, in place, from video's range of levels to the one that its type implies.
func useFullRange(m *image.YCbCr) {
	stretch := func(plane []byte, from, to, span float64) {
		for i, level := range plane {
			plane[i] = byte(min(max(math.Round((float64(level)-from)*255/span)+to, 0), 255))
		}
	}
	stretch(m.Y, 16, 0, 219)
	stretch(m.Cb, 128, 128, 224)
	stretch(m.Cr, 128, 128, 224)
}

// onGround lays a transparent image on white, or on black if all that shows of it is light.
// If nothing shows at all, its alpha is taken to be unset, and is ignored.
func onGround(decoded image.Image) image.Image {
	m, hasAlpha := decoded.(interface {
		image.RGBA64Image
		Opaque() bool
	})
	if !hasAlpha || m.Opaque() {
		return decoded
	}
	const light = 0xe0
	var ground color.Color
	bounds := m.Bounds()
	for y := bounds.Min.Y; y < bounds.Max.Y && ground != color.White; y++ {
		for x := bounds.Min.X; x < bounds.Max.X && ground != color.White; x++ {
			if c := m.RGBA64At(x, y); uint32(min(c.R, c.G, c.B))*0xff < uint32(c.A)*light {
				ground = color.White
			} else if c.A > 0 {
				ground = color.Black
			}
		}
	}
	if ground == nil {
		return decoded
	}
	if lossy, isWebP := decoded.(*image.NYCbCrA); isWebP {
		useFullRange(&lossy.YCbCr)
	}
	laid := image.NewRGBA(bounds)
	draw.Draw(laid, bounds, image.NewUniform(ground), image.Point{}, draw.Src)
	draw.Draw(laid, bounds, m, bounds.Min, draw.Over)
	return laid
}
