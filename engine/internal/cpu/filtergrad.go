package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).convFilterGrad)
}

const (
	// A task's block of the gradient, and its operands for a chunk of pixels, stay in the second-level cache.
	maxBlockFilters = 132
	maxBlockWeights = 384
	chunkPixels     = 96
	// The pixels are split into shares, each summed on its own, until there are
	// filterTasks tasks. It is fixed so that rounding does not depend on the threads.
	filterTasks    = 128
	minSharePixels = 8 * chunkPixels
)

// filterGrad sums, over the output's pixels, the products of each one's
// gradient with the input under its window.
type filterGrad struct {
	ops.Geometry
	down    slide
	across  axis
	x       *plan.Tensor
	dy      image
	sums    *plan.Tensor // a gradient for each share
	shares  cut          // of the pixels
	filters cut
	weights cut // of each filter
}

func (c *compiler) convFilterGrad(op ops.ConvFilterGrad, in []*plan.Tensor) {
	if c.program.Model.Transformer != nil {
		c.projectWeightGrad(op, in)
		return
	}
	g, x, dy := op.Geometry, in[0], in[1]
	grads := image{g.Out, dy, c.places}
	if suitsWinograd(g) {
		c.winogradFilterGrad(g, x, grads)
		return
	}
	if shallow(g) {
		c.shallowFilterGrad(g, x, grads)
		return
	}
	if g.Window == ops.Square(1, 1, 0) { // as one long row, it is unfolded in fewer pieces
		g = g.Slide(ops.Shape{N: 1, H: 1, W: g.In.Pixels(), C: g.In.C}, g.Out.C)
	}
	down, across := slides(g)
	f := &filterGrad{
		Geometry: g, down: down, across: across.forward(), x: x, dy: grads,
		filters: evenly(g.Out.C, maxBlockFilters, tileRows),
		weights: evenly(g.FilterLen(), maxBlockWeights, c.kernels.MaxCols()),
	}
	blocks, pixels := f.filters.pieces()*f.weights.pieces(), g.Out.Pixels()
	f.shares = evenly(pixels, max(minSharePixels, ceilDiv(pixels, ceilDiv(filterTasks, blocks))), 1)
	c.finer(f.shares.pieces(), 2*lineLen, &f.filters, &f.weights)
	f.sums = c.inShares(f.shares.pieces(), f.filters.pieces()*f.weights.pieces(), f.do)
}

// inShares adds a phase with a task for each block of each share of the output,
// and one that adds up the shares. It returns where the tasks are to write those.
func (c *compiler) inShares(shares, blocks int, do func(w *worker, task int)) *plan.Tensor {
	out := c.out
	c.phase(shares*blocks, do)
	if shares == 1 {
		return out
	}
	sums := c.scratch(shares * out.Len())
	c.over(cut{out.Len(), max(roundUp(taskLen/shares, lineLen), 32*lineLen)}, func(w *worker, first, length int) {
		w.sumRows(shares, length, w.row(out, first), w.rows(sums, first, out.Len()))
	})
	return sums
}

// do computes one block of one share's gradient.
func (f *filterGrad) do(w *worker, task int) {
	firstWeight, weights := f.weights.piece(task % f.weights.pieces())
	task /= f.weights.pieces()
	firstFilter, filters := f.filters.piece(task % f.filters.pieces())
	share := task / f.filters.pieces()
	firstPixel, pixels := f.shares.piece(share)

	filterLen := f.FilterLen()
	sums := w.at(f.sums, (share*f.Out.C+firstFilter)*filterLen+firstWeight)
	inputs := matrix(w.workspace, oddStride(weights))
	grads := matrix(w.workspace[chunkPixels*inputs.Stride:], oddStride(filters))
	p := w.plainProduct(filters, 1, filterLen)
	p.A, p.AStep, p.BStep = grads.Data, grads.Stride, inputs.Stride
	chunks, panels := evenly(pixels, chunkPixels, 1), evenly(weights, w.MaxCols(), w.Lanes)
	for chunk := 0; chunk < chunks.pieces() && !w.stopped(); chunk++ {
		skipped, count := chunks.piece(chunk)
		f.unfold(w, inputs, firstPixel+skipped, count, firstWeight, weights)
		f.dy.readRun(w, grads, firstPixel+skipped, count, firstFilter, filters)
		for panel := range panels.pieces() {
			col, cols := panels.piece(panel)
			p.B, p.C, p.Cols, p.Depth = inputs.Data[col:], sums[col:], cols, count
			if chunk > 0 {
				p.Addend = p.C
			}
			w.Multiply()
		}
	}
}

// unfold writes a row for each of some output pixels: the inputs that a run of weights meets there.
func (f *filterGrad) unfold(w *worker, to kernel.Matrix, firstPixel, pixels, firstWeight, weights int) {
	channels, rowLen, endWeight := f.In.C, f.Width*f.In.C, firstWeight+weights
	if f.PadH > 0 || f.PadW > 0 {
		w.Run(kernel.Zero, pixels, roundUp(weights, lineLen), to)
	}
	for done := 0; done < pixels; {
		line, col := (firstPixel+done)/f.Out.W, (firstPixel+done)%f.Out.W
		count := min(pixels-done, f.Out.W-col)
		firstTap, taps, source := f.down.window(line % f.Out.H)
		for tap := max(firstTap, firstWeight/rowLen); tap < firstTap+taps && tap*rowLen < endWeight; tap++ {
			inputRow := (line/f.Out.H*f.In.H + source + tap - firstTap) * f.In.W
			for _, s := range f.across.spans {
				s = f.across.clip(s, col, count)
				start := tap*rowLen + s.tap*channels
				low, high := max(start, firstWeight), min(start+s.taps*channels, endWeight)
				if s.count > 0 && low < high {
					w.Run(kernel.Copy, s.count, high-low,
						matrix(to.Data[(done+s.first-col)*to.Stride+low-firstWeight:], to.Stride),
						w.rows(f.x, (inputRow+s.source)*channels+low-start, f.StrideW*channels))
				}
			}
		}
		done += count
	}
}
