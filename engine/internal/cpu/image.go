package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// image is an activation or its gradient. With places, it is the gradient of a
// fused pool's input, which is never stored: each of values stands for a square
// of four pixels, and belongs to the one that places names.
type image struct {
	ops.Shape
	values, places *plan.Tensor
}

// spot is where a run of pixels starts.
type spot struct{ sample, row, col, channel int }

func (at spot) in(s ops.Shape) int { return ((at.sample*s.H+at.row)*s.W+at.col)*s.C + at.channel }

// halving is the pool that is fused with a convolution.
var halving = ops.Square(2, 2, 0)

func halved(s ops.Shape) ops.Shape { return ops.Shape{N: s.N, H: s.H / 2, W: s.W / 2, C: s.C} }

// read copies pixels from a row, with zeros for those outside the image.
func (m image) read(w *worker, to kernel.Matrix, at spot, pixels, channels int) {
	height, width := m.H, m.W
	if m.places != nil {
		height, width = height&^1, width&^1
	}
	low, high := max(at.col, 0), min(at.col+pixels, width)
	if at.row < 0 || at.row >= height || low >= high {
		w.Run(kernel.Zero, pixels, channels, to)
		return
	}
	w.Run(kernel.Zero, low-at.col, channels, to)
	w.Run(kernel.Zero, at.col+pixels-high, channels, below(to, high-at.col))
	to, at.col = below(to, low-at.col), low
	if m.places == nil {
		w.Run(kernel.Copy, high-low, channels, to, w.rows(m.values, at.in(m.Shape), m.C))
		return
	}
	for col := low; col < min(low+2, high); col++ {
		square := spot{at.sample, at.row / 2, col / 2, at.channel}.in(halved(m.Shape))
		w.With(kernel.Scalars{float32(at.row%2*2 + col%2)}).Run(kernel.Pick, ceilDiv(high-col, 2), channels,
			matrix(to.Data[(col-low)*to.Stride:], 2*to.Stride), w.rows(m.values, square, m.C), w.rows(m.places, square, m.C))
	}
}

// readRun copies pixels that follow one another, from row to row.
func (m image) readRun(w *worker, to kernel.Matrix, first, pixels, channel, channels int) {
	if m.places == nil {
		w.Run(kernel.Copy, pixels, channels, to, w.rows(m.values, first*m.C+channel, m.C))
		return
	}
	for done := 0; done < pixels; {
		line, col := (first+done)/m.W, (first+done)%m.W
		count := min(pixels-done, m.W-col)
		m.read(w, below(to, done), spot{line / m.H, line % m.H, col, channel}, count, channels)
		done += count
	}
}
