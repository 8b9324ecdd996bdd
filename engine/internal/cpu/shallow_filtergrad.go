package cpu

import (
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

const (
	// Filters this short would fill vectors poorly, and cost more to unfold than to multiply.
	maxShallowWeights = 48
	// A chunk of the gradient's rows stays in the first-level cache, unless one row is too long for it.
	shallowChunkLen  = 1 << 12
	maxShallowRowLen = 1 << 16
)

// shallow says whether a convolution is like a network's first: few channels and no padding.
func shallow(g ops.Geometry) bool {
	return g.FilterLen() <= maxShallowWeights && g.PadH == 0 && g.PadW == 0 && g.Out.W >= tileRows &&
		g.Out.C <= maxBlockFilters && g.Out.W*roundUp(g.Out.C, lineLen) <= maxShallowRowLen
}

// shallowGrad is a filter gradient summed with a row for each weight, so that it reads the input in place.
type shallowGrad struct {
	ops.Geometry
	x, sums *plan.Tensor // the latter has a gradient for each share
	dy      image
	shares  cut // of the output's rows
}

func (c *compiler) shallowFilterGrad(g ops.Geometry, x *plan.Tensor, dy image) {
	lines := g.Out.N * g.Out.H
	f := &shallowGrad{Geometry: g, x: x, dy: dy}
	f.shares = evenly(lines, max(ceilDiv(minSharePixels, g.Out.W), ceilDiv(lines, filterTasks)), 1)
	f.sums = c.inShares(f.shares.pieces(), 1, f.do)
}

func (f *shallowGrad) do(w *worker, share int) {
	weights, stride, inputRow := f.FilterLen(), roundUp(f.Out.C, lineLen), f.In.W*f.In.C
	sums, grads := matrix(w.runBuffer(0), stride), matrix(w.free(), stride)
	p := w.plainProduct(weights, 0, stride)
	for i, rowLen := 0, f.Width*f.In.C; i < weights; i++ {
		p.ARows[i] = i/rowLen*inputRow + i%rowLen
	}
	p.Depth, p.AStep, p.BStep = f.Out.W, f.StrideW*f.In.C, stride
	p.ARun, p.BRun = f.StrideH*inputRow, f.Out.W*stride

	first, lines := f.shares.piece(share)
	panels := evenly(f.Out.C, w.MaxCols(), w.Lanes)
	for done := 0; done < lines && !w.stopped(); done += p.Runs {
		sample, row := (first+done)/f.Out.H, (first+done)%f.Out.H
		p.A, p.Runs = w.at(f.x, sample*f.In.SampleLen()+row*p.ARun), min(lines-done, f.Out.H-row, ceilDiv(shallowChunkLen, p.BRun))
		f.dy.readRun(w, grads, (first+done)*f.Out.W, p.Runs*f.Out.W, 0, f.Out.C)
		for panel := range panels.pieces() {
			col, cols := panels.piece(panel)
			p.B, p.C, p.Cols = grads.Data[col:], sums.Data[col:], cols
			if done > 0 {
				p.Addend = p.C
			}
			w.Multiply()
		}
	}
	w.Transpose(weights, f.Out.C, w.rows(f.sums, share*f.Out.C*weights, weights), sums)
}
