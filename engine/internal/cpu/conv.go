package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).conv)
	register((*compiler).convInputGrad)
}

// convolution is one in either direction, whichever way it is computed.
type convolution struct {
	from, to     ops.Shape // the latter before any pool
	relu, pooled bool

	result, packed             *plan.Tensor
	addend, bias, gate, places *plan.Tensor // each may be nil

	// A panel is the weights of some of the result's channels, with a row for
	// each tap and channel of the source. pack writes a part of one.
	panels cut
	pack   func(w *worker, to kernel.Matrix, firstRow, rows, firstCol, cols int)
}

func (c *compiler) convolution(from, to ops.Shape, source *plan.Tensor) *convolution {
	if c.addend != nil && c.addend != source {
		c.overwrite(c.addend)
	}
	return &convolution{
		from: from, to: to, result: c.out, addend: c.addend, gate: c.gate,
		panels: evenly(to.C, c.kernels.MaxCols(), c.kernels.Lanes),
	}
}

func (c *compiler) conv(op ops.Conv, in []*plan.Tensor) {
	if c.program.Model.Transformer != nil {
		c.project(op, in)
		return
	}
	x, filters, filterLen := in[0], in[1], op.FilterLen()
	conv := c.convolution(op.In, op.Out, x)
	conv.relu, conv.pooled, conv.places = op.ReLU, c.pooled, c.places
	if op.Bias {
		conv.bias = in[2]
	}
	var scales *plan.Tensor
	if c.norm != nil {
		scales, conv.bias = c.foldNorm(conv.bias)
	}
	conv.pack = func(w *worker, to kernel.Matrix, firstRow, rows, firstCol, cols int) {
		w.Transpose(cols, rows, to, w.rows(filters, firstCol*filterLen+firstRow, filterLen))
		if scales != nil {
			w.Run(kernel.Scale, rows, cols, to, w.row(scales, firstCol))
		}
	}
	if suitsWinograd(op.Geometry) {
		c.winograd(conv, image{Shape: op.In, values: x}, op.PadH, op.PadW)
		return
	}
	down, across := slides(op.Geometry)
	c.sweep(&sweep{convolution: conv, source: x, down: down.forward(), across: across.forward()})
}

func (c *compiler) convInputGrad(op ops.ConvInputGrad, in []*plan.Tensor) {
	if c.program.Model.Transformer != nil {
		c.projectInputGrad(op, in)
		return
	}
	g, dy, filters := op.Geometry, in[0], in[1]
	downward, sideways := slides(g)
	conv, down, across := c.convolution(g.Out, g.In, dy), downward.backward(), sideways.backward()
	filterLen, width := g.FilterLen(), len(across.order)
	conv.pack = func(w *worker, to kernel.Matrix, firstRow, rows, firstCol, cols int) {
		for done := 0; done < rows; {
			place, filter := (firstRow+done)/g.Out.C, (firstRow+done)%g.Out.C
			tap := down.order[place/width]*g.Width + across.order[place%width]
			count := min(rows-done, g.Out.C-filter)
			w.Run(kernel.Copy, count, cols, below(to, done), w.rows(filters, filter*filterLen+tap*g.In.C+firstCol, filterLen))
			done += count
		}
	}
	if suitsWinograd(g) {
		c.winograd(conv, image{g.Out, dy, c.places}, filterSide-1-g.PadH, filterSide-1-g.PadW)
		return
	}
	c.sweep(&sweep{convolution: conv, source: dy, down: down, across: across})
}

// noBias is as long as any row that needs one. It is only read.
var noBias [maxPooledChannels]float32

func (s *convolution) biases(w *worker, channel int) kernel.Matrix {
	if s.bias == nil {
		return matrix(noBias[:], 0)
	}
	return w.row(s.bias, channel)
}

// pool stores, from an element on, the largest of each square of sums, with the bias and the ReLU.
// The rows of sums are the squares' first pixels, and the others lie the given distances across and down.
func (s *convolution) pool(w *worker, sums kernel.Matrix, across, down, first, channel, squares, cols int) {
	places := matrix(w.runBuffer(0), 0) // which only training keeps
	if s.places != nil {
		places = w.rows(s.places, first, s.to.C)
	}
	tap := func(offset int) kernel.Matrix { return matrix(sums.Data[offset:], sums.Stride) }
	w.With(floor(s.relu)).Run(kernel.Pool, squares, cols, w.rows(s.result, first, s.to.C), places,
		sums, tap(across), tap(down), tap(down+across), s.biases(w, channel))
}

// finish does to pixels what the product does to its sums, and stores them from an element on.
func (s *convolution) finish(w *worker, sums kernel.Matrix, first, channel, pixels, cols int) {
	to := w.rows(s.result, first, s.to.C)
	if s.addend != nil {
		w.With(floor(false)).Run(kernel.Add, pixels, cols, sums, sums, w.rows(s.addend, first, s.to.C))
	}
	if s.gate != nil { // a gradient, which has neither bias nor ReLU
		w.Run(kernel.Gate, pixels, cols, to, sums, w.rows(s.gate, first, s.to.C))
	} else {
		w.With(floor(s.relu)).Run(kernel.Add, pixels, cols, to, sums, s.biases(w, channel))
	}
}
