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
	pix           []byte
	width, height int
	// spanX and spanY are the image's size in these pixels: a fraction, if the layer is subsampled.
	spanX, spanY float64
	// The bytes from one row, pixel and channel to the next. Of 16 bits, the high byte is read.
	rowBytes, pixelBytes, channelBytes int
	channels                           int
}

// interleaved describes pixels whose channels lie side by side. Alpha, which follows them, is left out.
func interleaved(s space, pix []byte, width, height, rowBytes, pixelBytes, channelBytes int) raster {
	return raster{s, []layer{{
		pix: pix, width: width, height: height, spanX: float64(width), spanY: float64(height),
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

func plane(pix []byte, width, height, rowBytes int, spanX, spanY float64) layer {
	return layer{
		pix: pix, width: width, height: height, spanX: spanX, spanY: spanY,
		rowBytes: rowBytes, pixelBytes: 1, channelBytes: 1, channels: 1,
	}
}

func fromJPEG(planes []jpeg.Plane, colour jpeg.Colour, err error) (raster, error) {
	r := raster{space: [...]space{jpeg.Gray: gray, jpeg.YCbCr: ycbcr, jpeg.RGB: rgb, jpeg.CMYK: cmyk, jpeg.YCCK: ycck}[colour]}
	for _, p := range planes {
		r.layers = append(r.layers, plane(p.Pix, p.Width, p.Height, p.Stride, p.SpanX, p.SpanY))
	}
	return r, err
}

func fromImage(decoded image.Image) (raster, error) {
	width, height := decoded.Bounds().Dx(), decoded.Bounds().Dy()
	if decoded.Bounds().Empty() {
		return raster{}, errNoPixels
	}
	switch m := decoded.(type) {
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
	width, height := m.Rect.Dx(), m.Rect.Dy()
	spanX, spanY := float64(width), float64(height)
	chroma := func(pix []byte) layer { return plane(pix, (width+1)/2, (height+1)/2, m.CStride, spanX/2, spanY/2) }
	return raster{videoYCbCr, []layer{plane(m.Y, width, height, m.YStride, spanX, spanY), chroma(m.Cb), chroma(m.Cr)}}
}
