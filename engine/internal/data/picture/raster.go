package picture

import (
	"fmt"
	"image"
	"image/color"

	"gpubench-tui/engine/internal/data/jpeg"
	"gpubench-tui/engine/internal/ops"
)

// raster is a decoded image, in whatever form its decoder left it.
type raster struct {
	space  space
	layers []layer
}

// layer holds one channel, or several side by side.
type layer struct {
	pix  []byte
	x, y extent
	// The bytes from one row, pixel and channel to the next. Of 16 bits, the high byte is read.
	rowBytes, pixelBytes, channelBytes int
	channels                           int
}

// extent is a layer's size along one axis. The image covers span of its pixels,
// from start on; in a subsampled layer, that may leave part of a pixel outside.
type extent struct {
	pixels      int
	start, span float64
}

func subsampled(pixels, factor int) extent {
	return extent{pixels: (pixels + factor - 1) / factor, span: float64(pixels) / float64(factor)}
}

func (e extent) reversed() extent {
	e.start = float64(e.pixels) - e.span - e.start
	return e
}

// interleaved describes pixels whose channels lie side by side. Alpha, which follows them, is left out.
func interleaved(s space, pix []byte, width, height, rowBytes, pixelBytes, channelBytes int) raster {
	return raster{s, []layer{{
		pix: pix, x: subsampled(width, 1), y: subsampled(height, 1),
		rowBytes: rowBytes, pixelBytes: pixelBytes, channelBytes: channelBytes, channels: s.channels(),
	}}}
}

func fromMemory(pix []byte, shape ops.Shape) raster {
	s := rgb
	if shape.C == 1 {
		s = gray
	}
	return interleaved(s, pix, shape.W, shape.H, shape.W*shape.C, shape.C, 1)
}

func plane(pix []byte, rowBytes int, x, y extent) layer {
	return layer{pix: pix, x: x, y: y, rowBytes: rowBytes, pixelBytes: 1, channelBytes: 1, channels: 1}
}

func fromJPEG(planes []jpeg.Plane, colour jpeg.Colour, err error) (raster, error) {
	r := raster{space: [...]space{jpeg.Gray: gray, jpeg.YCbCr: ycbcr, jpeg.RGB: rgb, jpeg.CMYK: cmyk, jpeg.YCCK: ycck}[colour]}
	for _, p := range planes {
		x, y := extent{pixels: p.Width, span: p.SpanX}, extent{pixels: p.Height, span: p.SpanY}
		r.layers = append(r.layers, plane(p.Pix, p.Stride, x, y))
	}
	return r, err
}

func fromImage(decoded image.Image) (raster, error) {
	width, height := decoded.Bounds().Dx(), decoded.Bounds().Dy()
	if decoded.Bounds().Empty() {
		return raster{}, errNoPixels
	}
	useAllBits(decoded)
	switch m := onGround(decoded).(type) {
	case *image.Gray:
		return interleaved(gray, m.Pix, width, height, m.Stride, 1, 1), nil
	case *image.Gray16:
		return interleaved(gray, m.Pix, width, height, m.Stride, 2, 2), nil
	case *image.RGBA:
		return interleaved(rgb, m.Pix, width, height, m.Stride, 4, 1), nil
	case *image.NRGBA:
		return interleaved(rgb, m.Pix, width, height, m.Stride, 4, 1), nil
	case *image.RGBA64:
		return interleaved(rgb, m.Pix, width, height, m.Stride, 8, 2), nil
	case *image.NRGBA64:
		return interleaved(rgb, m.Pix, width, height, m.Stride, 8, 2), nil
	case *image.Paletted:
		return interleaved(rgb, withoutPalette(m), width, height, 3*m.Stride, 3, 1), nil
	case *image.YCbCr:
		return fromLossyWebP(m), nil
	case *image.NYCbCrA:
		return fromLossyWebP(&m.YCbCr), nil
	}
	return raster{}, fmt.Errorf("pixels of type %T are not supported", decoded)
}

func withoutPalette(m *image.Paletted) []byte {
	var colours [256][3]byte
	for i, entry := range m.Palette[:min(len(m.Palette), len(colours))] {
		c := color.NRGBAModel.Convert(entry).(color.NRGBA)
		colours[i] = [3]byte{c.R, c.G, c.B}
	}
	pix := make([]byte, 3*len(m.Pix))
	for i, index := range m.Pix {
		*(*[3]byte)(pix[3*i:]) = colours[index]
	}
	return pix
}

// fromLossyWebP takes 4:2:0 planes. They have video's range of levels, not the full one that image.YCbCr implies.
func fromLossyWebP(m *image.YCbCr) raster {
	reduced := func(pix []byte, rowBytes, factor int) layer {
		return plane(pix, rowBytes, subsampled(m.Rect.Dx(), factor), subsampled(m.Rect.Dy(), factor))
	}
	return raster{videoYCbCr, []layer{reduced(m.Y, m.YStride, 1), reduced(m.Cb, m.CStride, 2), reduced(m.Cr, m.CStride, 2)}}
}
