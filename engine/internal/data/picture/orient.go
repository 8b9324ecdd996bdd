package picture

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
	out, start, across, down := l, 0, l.pixelBytes, l.rowBytes
	if t.fromRight {
		out.x, start, across = l.x.reversed(), start+(l.x.pixels-1)*across, -across
	}
	if t.fromBottom {
		out.y, start, down = l.y.reversed(), start+(l.y.pixels-1)*down, -down
	}
	if t.transposed {
		out.x, out.y, across, down = out.y, out.x, down, across
	}
	out.rowBytes, out.pixelBytes, out.channelBytes = out.x.pixels*l.channels, l.channels, 1
	out.pix = make([]byte, out.y.pixels*out.rowBytes)

	// A strip of columns at a time, so that the rows which a transposition reads stay in the cache.
	const strip = 64
	for left := 0; left < out.x.pixels; left += strip {
		for y := range out.y.pixels {
			line := out.pix[y*out.rowBytes:][left*l.channels : min(left+strip, out.x.pixels)*l.channels]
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
