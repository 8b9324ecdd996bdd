package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).batchStats)
	register((*compiler).batchNorm)
	register((*compiler).affineGrad)
	register((*compiler).normInputGrad)
}

// batchStats measures each block from its own first pixel, so that a mean far
// from zero does not drown the variance.
func (c *compiler) batchStats(op ops.BatchStats, in []*plan.Tensor) {
	shape, x := op.Shape, in[0]
	const sum, squares, origin = 0, 1, 2
	stats := c.out
	all := c.reduce(shape, 3, func(w *worker, p patch, sums [maxSums]kernel.Matrix) {
		w.Run(kernel.Copy, 1, p.channels, sums[origin], p.of(w, x))
		w.Run(kernel.Moments, p.pixels, p.channels, sums[sum], sums[squares], p.of(w, x), sums[origin])
	})
	c.over(cut{shape.C, lineLen}, func(w *worker, channel, channels int) {
		var total, totalSquares [lineLen]float64 // measured from the first block's origin
		common := all.at(w, 0, origin, channel)[:channels]
		for block := range all.blocks.pieces() {
			_, pixels := all.blocks.piece(block)
			sums := all.at(w, block, 0, channel)
			for i := range common {
				shift, s := float64(sums[origin*shape.C+i])-float64(common[i]), float64(sums[sum*shape.C+i])
				total[i] += s + float64(pixels)*shift
				totalSquares[i] += float64(sums[squares*shape.C+i]) + shift*(2*s+float64(pixels)*shift)
			}
		}
		means, variances, pixels := w.at(stats, channel), w.at(stats, shape.C+channel), float64(shape.Pixels())
		for i := range common {
			means[i] = float32(float64(common[i]) + total[i]/pixels)
			variances[i] = float32(max(totalSquares[i]-total[i]*total[i]/pixels, 0) / max(pixels-1, 1))
		}
	})
}

// perChannel adds a phase that works out each channel's constants.
func (c *compiler) perChannel(n ops.Norm, stats *plan.Tensor, do func(w *worker, channel int, invStd float64)) {
	c.over(cut{n.Shape.C, 32 * lineLen}, func(w *worker, first, channels int) {
		for i, variance := range w.at(stats, n.Shape.C+first)[:channels] {
			do(w, first+i, n.InvStd(variance))
		}
	})
}

// folded is a batch norm with running statistics, which becomes part of a convolution's weights.
type folded struct {
	ops.Norm
	stats, affine *plan.Tensor
}

// foldNorm returns the factor of each filter, and the bias that replaces the convolution's own, if any.
func (c *compiler) foldNorm(bias *plan.Tensor) (scales, shifts *plan.Tensor) {
	n, channels := c.norm, c.norm.Shape.C
	scales, shifts = c.packed(channels), c.packed(channels)
	c.packing(1, func(w *worker, _ int) {
		stats, affine := w.at(n.stats, 0), w.at(n.affine, 0)
		for i := range channels {
			scale, offset := float64(affine[i])*n.InvStd(stats[channels+i]), -float64(stats[i])
			if bias != nil {
				offset += float64(w.at(bias, 0)[i])
			}
			w.at(scales, 0)[i], w.at(shifts, 0)[i] = float32(scale), float32(offset*scale+float64(affine[channels+i]))
		}
	})
	return scales, shifts
}

// perPixel adds a phase over all of an activation, in tasks of about taskLen elements.
func (c *compiler) perPixel(shape ops.Shape, do func(*worker, patch)) {
	groups := evenly(shape.C, taskLen, lineLen)
	c.patches(cut{shape.Pixels(), taskLen / groups.size}, groups, func(w *worker, _ int, p patch) { do(w, p) })
}

func (c *compiler) batchNorm(op ops.BatchNorm, in []*plan.Tensor) {
	x, stats, affine := in[0], in[1], in[2]
	y, scales := c.out, c.scratch(op.Shape.C)
	c.overwrite(x)
	c.perChannel(op.Norm, stats, func(w *worker, channel int, invStd float64) {
		w.at(scales, 0)[channel] = float32(float64(w.at(affine, 0)[channel]) * invStd)
	})
	c.perPixel(op.Shape, func(w *worker, p patch) {
		w.With(floor(op.ReLU)).Run(kernel.Normalise, p.pixels, p.channels, p.of(w, y), p.of(w, x),
			w.row(stats, p.channel), w.row(scales, p.channel), w.row(affine, op.Shape.C+p.channel))
	})
}

func (c *compiler) affineGrad(op ops.BatchNormAffineGrad, in []*plan.Tensor) {
	n, x, stats, dy := op.Norm, in[0], in[1], in[2]
	const products, sum = 0, 1
	dAffine := c.out
	all := c.reduce(n.Shape, 2, func(w *worker, p patch, sums [maxSums]kernel.Matrix) {
		w.Run(kernel.Correlate, p.pixels, p.channels, sums[products], sums[sum], p.of(w, x), w.row(stats, p.channel), p.of(w, dy))
	})
	c.over(cut{n.Shape.C, lineLen}, func(w *worker, channel, channels int) {
		dScales, dShifts := all.totals(w, products, channel, channels), all.totals(w, sum, channel, channels)
		for i, variance := range w.at(stats, n.Shape.C+channel)[:channels] {
			w.at(dAffine, channel)[i] = float32(dScales[i] * n.InvStd(variance))
			w.at(dAffine, n.Shape.C+channel)[i] = float32(dShifts[i])
		}
	})
}

func (c *compiler) normInputGrad(op ops.BatchNormInputGrad, in []*plan.Tensor) {
	n, dy, x, stats, affine, dAffine := op.Norm, in[0], in[1], in[2], in[3], in[4]
	dx, channels, pixels := c.out, n.Shape.C, float64(n.Shape.Pixels())
	scales, shifts, gains := c.scratch(channels), c.scratch(channels), c.scratch(channels)
	c.overwrite(x) // rather than dy, which a residual branch may still need
	c.perChannel(n, stats, func(w *worker, channel int, invStd float64) {
		gain, grads := float64(w.at(affine, 0)[channel])*invStd, w.at(dAffine, 0)
		w.at(gains, 0)[channel] = float32(gain)
		w.at(scales, 0)[channel] = float32(-gain * invStd * float64(grads[channel]) / pixels)
		w.at(shifts, 0)[channel] = float32(-gain * float64(grads[channels+channel]) / pixels)
	})
	c.perPixel(n.Shape, func(w *worker, p patch) {
		w.Run(kernel.NormaliseGrad, p.pixels, p.channels, p.of(w, dx), p.of(w, x), w.row(stats, p.channel),
			w.row(scales, p.channel), w.row(shifts, p.channel), p.of(w, dy), w.row(gains, p.channel))
	})
}
