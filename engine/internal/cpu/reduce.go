package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).biasGrad)
}

// A sum over pixels is taken in single precision within blocks of at most
// sumPixels, and in double precision across them.
const (
	sumPixels   = 512
	sumChannels = 512
	maxSums     = 3
)

// patch is some channels of a run of pixels.
type patch struct {
	pixels, channels int
	channel          int // the first
	first, stride    int // in elements
}

func (p patch) of(w *worker, t *plan.Tensor) kernel.Matrix { return w.rows(t, p.first, p.stride) }

// patches adds a phase with a task for each block of pixels and group of channels.
func (c *compiler) patches(blocks, groups cut, do func(w *worker, block int, p patch)) {
	c.finer(blocks.pieces(), 4*lineLen, &groups)
	c.phase(blocks.pieces()*groups.pieces(), func(w *worker, task int) {
		block := task / groups.pieces()
		pixel, pixels := blocks.piece(block)
		channel, channels := groups.piece(task % groups.pieces())
		do(w, block, patch{pixels, channels, channel, pixel*groups.length + channel, groups.length})
	})
}

// partials is the sums of each block of pixels: a few rows with a value for each channel.
type partials struct {
	*plan.Tensor
	blocks         cut
	sums, channels int
}

// reduce adds a phase in which each block of pixels adds to its own zeroed sums.
func (c *compiler) reduce(shape ops.Shape, sums int, add func(*worker, patch, [maxSums]kernel.Matrix)) partials {
	all := partials{blocks: evenly(shape.Pixels(), sumPixels, 1), sums: sums, channels: shape.C}
	all.Tensor = c.scratch(all.blocks.pieces() * sums * shape.C)
	c.patches(all.blocks, evenly(shape.C, sumChannels, lineLen), func(w *worker, block int, p patch) {
		// The sums grow in the workspace, where no other thread's share their cache lines.
		growing := matrix(w.workspace, sumChannels+lineLen)
		w.Run(kernel.Zero, sums, p.channels, growing)
		var rows [maxSums]kernel.Matrix
		for i := range rows {
			rows[i].Data = growing.Data[i*growing.Stride:]
		}
		add(w, p, rows)
		w.Run(kernel.Copy, sums, p.channels, matrix(all.at(w, block, 0, p.channel), shape.C), growing)
	})
	return all
}

func (p partials) at(w *worker, block, sum, channel int) []float32 {
	return w.at(p.Tensor, (block*p.sums+sum)*p.channels+channel)
}

// totals adds one of the sums over all blocks, for at most a cache line of channels.
func (p partials) totals(w *worker, sum, channel, channels int) (totals [lineLen]float64) {
	for block := range p.blocks.pieces() {
		for i, value := range p.at(w, block, sum, channel)[:channels] {
			totals[i] += float64(value)
		}
	}
	return totals
}

func sumOf(values []float32) (sum float64) {
	for _, value := range values {
		sum += float64(value)
	}
	return sum
}

// sumRows sets to, which is one row, to the sum of the rows of from.
func (w *worker) sumRows(rows, cols int, to, from kernel.Matrix) {
	w.Run(kernel.Zero, 1, cols, to)
	w.With(kernel.Scalars{1}).Run(kernel.AddScaled, rows, cols, to, from)
}

func (c *compiler) biasGrad(op ops.BiasGrad, in []*plan.Tensor) {
	shape, dy := op.Shape, in[0]
	db := c.out
	if shape.Pixels() <= sumPixels && shape.C > taskLen { // as with a language model's positions
		c.over(cut{shape.C, taskLen / 4}, func(w *worker, first, length int) {
			w.sumRows(shape.Pixels(), length, w.row(db, first), w.rows(dy, first, shape.C))
		})
		return
	}
	sums := c.reduce(shape, 1, func(w *worker, p patch, sums [maxSums]kernel.Matrix) {
		w.sumRows(p.pixels, p.channels, sums[0], p.of(w, dy))
	})
	c.over(cut{shape.C, lineLen}, func(w *worker, channel, channels int) {
		totals := sums.totals(w, 0, channel, channels)
		for i, total := range totals[:channels] {
			w.at(db, channel)[i] = float32(total)
		}
	})
}
