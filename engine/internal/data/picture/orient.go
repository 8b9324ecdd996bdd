package picture

import (
	"bytes"

	"github.com/bep/imagemeta"
)

// orientation returns a file's EXIF orientation, or 1 (upright) if it has none.
func orientation(file []byte, f *format) (value uint16) {
	value = 1
	if f.metadata == 0 {
		return value
	}
	// Broken metadata is no reason to lose the image.
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(file), ImageFormat: f.metadata, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Tag == "Orientation" && tag.Namespace == "IFD0" },
		HandleTag: func(tag imagemeta.TagInfo) error {
			switch number := tag.Value.(type) {
			case uint16:
				value = number
			case uint32:
				value = uint16(number)
			}
			return imagemeta.ErrStopWalking
		},
	})
	return value
}

// turn says how to read a stored image: from its right side, from its bottom, and with columns as rows.
type turn struct{ fromRight, fromBottom, transposed bool }

var turns = map[uint16]turn{
	2: {fromRight: true},
	3: {fromRight: true, fromBottom: true},
	4: {fromBottom: true},
	5: {transposed: true},
	6: {transposed: true, fromBottom: true},
	7: {transposed: true, fromRight: true, fromBottom: true},
	8: {transposed: true, fromRight: true},
}

func (r raster) turnUpright(orientation uint16) {
	if t, needed := turns[orientation]; needed {
		for i, l := range r.layers {
			r.layers[i] = l.turned(t)
		}
	}
}

func (l layer) turned(t turn) layer {
	start, across, down := 0, l.pixelBytes, l.rowBytes
	if t.fromRight {
		start, across = start+(l.width-1)*across, -across
	}
	if t.fromBottom {
		start, down = start+(l.height-1)*down, -down
	}
	out := l
	if t.transposed {
		across, down = down, across
		out.width, out.height, out.spanX, out.spanY = l.height, l.width, l.spanY, l.spanX
	}
	out.rowBytes, out.pixelBytes, out.channelBytes = out.width*l.channels, l.channels, 1
	out.pix = make([]byte, out.height*out.rowBytes)

	// A strip of columns at a time, so that the rows which a transposition reads stay in the cache.
	const strip = 64
	for left := 0; left < out.width; left += strip {
		for y := range out.height {
			line := out.pix[y*out.rowBytes:][left*l.channels : min(left+strip, out.width)*l.channels]
			for c := range l.channels {
				from := start + y*down + left*across + c*l.channelBytes
				for to := c; to < len(line); to, from = to+l.channels, from+across {
					line[to] = l.pix[from]
				}
			}
		}
	}
	return out
}
