package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

const (
	// A task sums a block of filters and channels at each point, over a chunk of tiles at a time.
	maxPointBlock = 64
	chunkTiles    = 48
	// The tiles are split into shares until there are pointTasks tasks, whatever the threads.
	pointTasks    = 64
	minShareTiles = 32
)

// winogradGrad sums, at each point, the products of the tiles' gradients with their inputs.
type winogradGrad struct {
	ops.Geometry
	x, dy             patchwork
	sums              *plan.Tensor // a gradient for each share
	shares            cut          // of the tiles
	filters, channels cut
}

func (c *compiler) winogradFilterGrad(g ops.Geometry, x *plan.Tensor, dy image) {
	tiles := tile(g.Out)
	f := &winogradGrad{
		Geometry: g,
		x:        patchwork{image{Shape: g.In, values: x}, tiles, kernel.SpreadInput, g.PadH, g.PadW},
		dy:       patchwork{image: dy, tiling: tiles, transform: kernel.SpreadGrad},
		filters:  evenly(g.Out.C, maxPointBlock, lineLen), channels: evenly(g.In.C, maxPointBlock, lineLen),
	}
	blocks := f.filters.pieces() * f.channels.pieces()
	f.shares = evenly(tiles.count(), max(minShareTiles, ceilDiv(tiles.count(), ceilDiv(pointTasks, blocks))), 1)
	c.finer(f.shares.pieces(), 2*lineLen, &f.channels, &f.filters)
	f.sums = c.inShares(f.shares.pieces(), f.filters.pieces()*f.channels.pieces(), f.do)
}

// do computes one block of one share's gradient.
func (f *winogradGrad) do(w *worker, task int) {
	channel, channels := f.channels.piece(task % f.channels.pieces())
	task /= f.channels.pieces()
	filter, filters := f.filters.piece(task % f.filters.pieces())
	share := task / f.filters.pieces()
	firstTile, tiles := f.shares.piece(share)

	chunks, panels := evenly(tiles, chunkTiles, 1), evenly(channels, w.MaxCols(), w.Lanes)
	sums, free := takeSpectrum(w.free(), filters, channels)
	inputs, free := takeSpectrum(free, chunks.size, channels)
	grads, _ := takeSpectrum(free, chunks.size, filters)
	p := w.plainProduct(filters, 1, sums.Stride)
	p.AStep, p.BStep = grads.Stride, inputs.Stride
	for chunk := 0; chunk < chunks.pieces() && !w.stopped(); chunk++ {
		skipped, count := chunks.piece(chunk)
		f.x.spread(w, inputs, firstTile+skipped, count, channel, channels)
		f.dy.spread(w, grads, firstTile+skipped, count, filter, filters)
		for i := range points * panels.pieces() {
			point := i / panels.pieces()
			col, cols := panels.piece(i % panels.pieces())
			p.A, p.B, p.C = grads.at(point, 0, 0).Data, inputs.at(point, 0, col).Data, sums.at(point, 0, col).Data
			p.Cols, p.Depth = cols, count
			if chunk > 0 {
				p.Addend = p.C
			}
			w.Multiply()
		}
	}
	parts := cut{filters, runLen / sums.Stride}
	for part := range parts.pieces() {
		first, count := parts.piece(part)
		to := w.rows(f.sums, (share*f.Out.C+filter+first)*f.FilterLen()+channel, f.FilterLen())
		f.gather(w, to, spectrum{below(sums.Matrix, first), sums.step}, count, channels)
	}
}

// gather turns sums at the points into the taps of some filters.
func (f *winogradGrad) gather(w *worker, to kernel.Matrix, sums spectrum, filters, channels int) {
	half, length := w.runBuffer(0), filters*sums.Stride
	step := oddStride(length)
	w.Transform(kernel.GatherFilter, pointSide, length, matrix(half, step), pointSide*step,
		matrix(sums.Data, sums.step), pointSide*sums.step)
	for row := range filterSide {
		w.Transform(kernel.GatherFilter, filters, channels, matrix(to.Data[row*filterSide*f.In.C:], to.Stride), f.In.C,
			matrix(half[row*pointSide*step:], sums.Stride), step)
	}
}
