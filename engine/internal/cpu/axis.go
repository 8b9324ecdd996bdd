package cpu

import "gpubench-tui/engine/internal/ops"

// span is positions along one axis of a result that use the same taps of a
// window. Treating each span on its own leaves padding out of the kernels.
type span struct {
	first, count int
	tap, taps    int // a run of the axis's order
	source       int // the position that the first tap reads for the first result
}

// axis is how one dimension of a result depends on that of a source.
// Successive taps of a span read successive positions of the source.
type axis struct {
	spans            []span
	step, sourceStep int   // from one position of a span to the next
	order            []int // the window's taps
}

// extend adds one position, to the last span if it continues that.
func (a *axis) extend(position, tap, taps, source int) {
	if taps <= 0 {
		tap, taps, source = 0, 0, 0
	}
	if len(a.spans) > 0 {
		last := &a.spans[len(a.spans)-1]
		if last.tap == tap && last.taps == taps && last.first+last.count*a.step == position {
			last.count++
			return
		}
	}
	a.spans = append(a.spans, span{first: position, count: 1, tap: tap, taps: taps, source: source})
}

// clip returns the part of a forward axis's span that lies in a range of positions.
// Its count is not positive if there is none.
func (a *axis) clip(s span, first, count int) span {
	skipped := max(first-s.first, 0)
	s.count = min(s.first+s.count, first+count) - s.first - skipped
	s.first += skipped
	s.source += skipped * a.sourceStep
	return s
}

// slide is one dimension of a geometry.
type slide struct{ in, out, size, stride, pad int }

func slides(g ops.Geometry) (down, across slide) {
	return slide{g.In.H, g.Out.H, g.Height, g.StrideH, g.PadH}, slide{g.In.W, g.Out.W, g.Width, g.StrideW, g.PadW}
}

// window returns the taps of an output position that are not padding, and the input under the first.
func (s slide) window(position int) (tap, taps, source int) {
	start := position*s.stride - s.pad
	tap = max(0, -start)
	return tap, min(s.size, s.in-start) - tap, start + tap
}

// forward returns how the output depends on the input.
func (s slide) forward() axis {
	a := axis{step: 1, sourceStep: s.stride}
	for tap := range s.size {
		a.order = append(a.order, tap)
	}
	if s.pad == 0 {
		a.spans = []span{{count: s.out, taps: s.size}}
		return a
	}
	for position := range s.out {
		tap, taps, source := s.window(position)
		a.extend(position, tap, taps, source)
	}
	return a
}

// backward returns how the input's gradient depends on the output's. An input
// meets only the taps that leave the same remainder by the stride as it does,
// so those are put together, last first.
func (s slide) backward() axis {
	a := axis{step: s.stride, sourceStep: 1}
	for first := range min(s.stride, s.in) {
		remainder := (first + s.pad) % s.stride
		taps := ceilDiv(max(s.size-remainder, 0), s.stride)
		for i := taps - 1; i >= 0; i-- {
			a.order = append(a.order, remainder+i*s.stride)
		}
		for position := first; position < s.in; position += s.stride {
			latest := (position + s.pad) / s.stride // the output that meets it with its earliest tap
			low, high := max(0, latest-s.out+1), min(taps-1, latest)
			a.extend(position, len(a.order)-1-high, high-low+1, latest-high)
		}
	}
	return a
}
