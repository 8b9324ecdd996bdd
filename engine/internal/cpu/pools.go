package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).maxPool)
	register((*compiler).maxPoolGrad)
	register((*compiler).avgPool)
	register((*compiler).avgPoolGrad)
}

const (
	// A strip stays in the first-level cache while each tap passes over it.
	stripLen         = 2048
	maxStripChannels = 256
)

// strip is neighbouring output pixels of a pool that have the same taps, in some of their channels.
type strip struct {
	pixels, channels  int
	tapRows, tapCols  int
	input, output     int // the first element under the first tap, and of the strip
	inputRow, pixel   int // elements from a row of the input, and from any pixel, to the next
	inputStep, window int // elements from one window to the next; taps with the padding
}

func (s strip) taps() int { return s.tapRows * s.tapCols }

// under returns what one tap of the strip covers in a tensor that is shaped as the input.
func (s strip) under(w *worker, t *plan.Tensor, tap int) kernel.Matrix {
	return w.rows(t, s.input+tap/s.tapCols*s.inputRow+tap%s.tapCols*s.pixel, s.inputStep)
}

// in returns the strip in a tensor that is shaped as the output.
func (s strip) in(w *worker, t *plan.Tensor) kernel.Matrix { return w.rows(t, s.output, s.pixel) }

// strips adds a phase that visits all of a pool's output. If dx is set, the
// visits add to it: it is zeroed first, and no two tasks share a part of it.
func (c *compiler) strips(g ops.Geometry, dx *plan.Tensor, visit func(*worker, strip)) {
	down, sideways := slides(g)
	across, groups := sideways.forward(), evenly(g.In.C, maxStripChannels, lineLen)
	bands := evenly(g.Out.H, ceilDiv(taskLen, g.StrideH*g.In.W*groups.size), 1)
	if dx != nil && g.StrideH < g.Height {
		bands.size = g.Out.H
	}
	c.finer(g.In.N*bands.pieces(), lineLen, &groups)
	c.phase(g.In.N*bands.pieces()*groups.pieces(), func(w *worker, task int) {
		channel, channels := groups.piece(task % groups.pieces())
		task /= groups.pieces()
		firstRow, rows := bands.piece(task % bands.pieces())
		sample := task / bands.pieces()
		s := strip{
			channels: channels, window: g.Height * g.Width,
			inputRow: g.In.W * g.In.C, pixel: g.In.C, inputStep: g.StrideW * g.In.C,
		}
		origin := sample*g.In.SampleLen() + channel
		_, _, zeroed := down.window(firstRow)
		for row := firstRow; row < firstRow+rows && !w.stopped(); row++ {
			_, tapRows, source := down.window(row)
			end := g.In.H // of the rows that this one covers, or that lie before the next one's
			if row+1 < g.Out.H {
				_, _, next := down.window(row + 1)
				end = max(source+tapRows, next)
			}
			if dx != nil && zeroed < end {
				w.Run(kernel.Zero, (end-zeroed)*g.In.W, channels, w.rows(dx, origin+zeroed*s.inputRow, s.pixel))
				zeroed = end
			}
			for _, span := range across.spans {
				s.tapRows, s.tapCols = tapRows, span.taps
				for done := 0; done < span.count; done += s.pixels {
					s.pixels = min(span.count-done, stripLen/channels)
					s.input = origin + source*s.inputRow + span.source*s.pixel + done*s.inputStep
					s.output = ((sample*g.Out.H+row)*g.Out.W+span.first+done)*s.pixel + channel
					visit(w, s)
				}
			}
		}
	})
}

func (c *compiler) maxPool(op ops.MaxPool, in []*plan.Tensor) {
	g, x := op.Geometry, in[0]
	y := c.out
	c.strips(g, nil, func(w *worker, s strip) {
		w.Run(kernel.Copy, s.pixels, s.channels, s.in(w, y), s.under(w, x, 0))
		for tap := 1; tap < s.taps(); tap++ {
			w.Run(kernel.Max, s.pixels, s.channels, s.in(w, y), s.under(w, x, tap))
		}
	})
}

func (c *compiler) maxPoolGrad(op ops.MaxPoolGrad, in []*plan.Tensor) {
	g, x, dy := op.Geometry, in[0], in[1]
	dx, gated := c.out, c.gate != nil
	c.strips(g, dx, func(w *worker, s strip) {
		best, place := matrix(w.workspace, s.channels), matrix(w.workspace[stripLen+lineLen:], s.channels)
		w.Run(kernel.Copy, s.pixels, s.channels, best, s.under(w, x, 0))
		w.Run(kernel.Zero, 1, s.pixels*s.channels, place)
		for tap := 1; tap < s.taps(); tap++ {
			w.With(kernel.Scalars{float32(tap)}).Run(kernel.ArgMax, s.pixels, s.channels, best, place, s.under(w, x, tap))
		}
		grads := s.in(w, dy)
		if gated { // the gate is x, and only its maxima get any gradient
			w.Run(kernel.Gate, s.pixels, s.channels, best, grads, best)
			grads = best
		}
		for tap := range s.taps() {
			w.With(kernel.Scalars{float32(tap)}).Run(kernel.Route, s.pixels, s.channels, s.under(w, dx, tap), grads, place)
		}
	})
}

func (c *compiler) avgPool(op ops.AvgPool, in []*plan.Tensor) {
	g, x := op.Geometry, in[0]
	y := c.out
	c.strips(g, nil, func(w *worker, s strip) {
		w.Run(kernel.Zero, s.pixels, s.channels, s.in(w, y))
		w.With(kernel.Scalars{1 / float32(s.window)})
		for tap := range s.taps() {
			w.Run(kernel.AddScaled, s.pixels, s.channels, s.in(w, y), s.under(w, x, tap))
		}
	})
}

func (c *compiler) avgPoolGrad(op ops.AvgPoolGrad, in []*plan.Tensor) {
	g, dy := op.Geometry, in[0]
	dx := c.out
	c.strips(g, dx, func(w *worker, s strip) {
		w.With(kernel.Scalars{1 / float32(s.window)})
		for tap := range s.taps() {
			w.Run(kernel.AddScaled, s.pixels, s.channels, s.under(w, dx, tap), s.in(w, dy))
		}
	})
}
