package cpu

import (
	"math"

	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).layerNorm)
	register((*compiler).layerNormGrad)
}

// A norm takes normTokens in a task, and goes over as many of them at a time as fit in normLen values, which stay in cache.
const normTokens, normLen = 64, 1 << 12

// overTokens adds a phase that visits those runs of tokens.
func (c *compiler) overTokens(t ops.Tokens, do func(w *worker, row, rows int)) {
	c.over(cut{t.Rows(), normTokens}, func(w *worker, first, tokens int) {
		runs := cut{tokens, ceilDiv(normLen, t.Width)}
		for run := range runs.pieces() {
			row, rows := runs.piece(run)
			do(w, first+row, rows)
		}
	})
}

func one(set bool) float32 {
	if set {
		return 1
	}
	return 0
}

func (c *compiler) layerNorm(op ops.LayerNorm, in []*plan.Tensor) {
	y, statistics, gain, bias, width := c.out, c.call.Out[1], in[1], in[len(in)-1], op.Width
	c.overTokens(op.Tokens, func(w *worker, row, rows int) {
		x, stats, sums := w.rows(in[0], row*width, width), w.rows(statistics, 2*row, 2), matrix(w.workspace, 2)
		clear(stats.Data[:2*rows])
		if !op.RMS {
			w.Run(kernel.RowMoments, rows, width, stats, x, sums)
			for i := range rows {
				stats.Data[2*i] = sums.Data[2*i] / float32(width)
			}
		}
		w.Run(kernel.RowMoments, rows, width, stats, x, sums)
		for i := range rows {
			stats.Data[2*i+1] = 1 / float32(math.Sqrt(float64(sums.Data[2*i+1]/float32(width)+op.Epsilon)))
		}
		w.With(kernel.Scalars{one(op.Bias)})
		w.Run(kernel.LayerNorm, rows, width, w.rows(y, row*width, width), x, stats, w.row(gain, 0), w.row(bias, 0))
	})
}

func (c *compiler) layerNormGrad(op ops.LayerNormGrad, in []*plan.Tensor) {
	dx, totals, width, addend := c.out, c.call.Out[1:len(c.call.Out):len(c.call.Out)], op.Width, c.addend
	scalars := kernel.Scalars{one(!op.RMS) / float32(width), 1 / float32(width), one(addend != nil)}
	if addend == nil {
		addend = in[0]
	}
	c.overwrite(in[0])
	blocks, stride := ceilDiv(op.Rows(), normTokens), roundUp(width, lineLen)
	partials := c.scratch(blocks * 2 * stride) // of the gain's gradient and the bias's
	c.overTokens(op.Tokens, func(w *worker, row, rows int) {
		of := func(t *plan.Tensor) kernel.Matrix { return w.rows(t, row*width, width) }
		stats, gain, sums := w.rows(in[3], 2*row, 2), w.row(in[2], 0), matrix(w.workspace, 2)
		dGain, dBias := w.row(partials, row/normTokens*2*stride), w.row(partials, (row/normTokens*2+1)*stride)
		if row%normTokens == 0 {
			w.Run(kernel.Zero, 1, 2*stride, dGain)
		}
		w.Run(kernel.LayerNormSums, rows, width, of(in[0]), of(in[1]), stats, gain, sums, dGain, dBias)
		w.With(scalars).Run(kernel.LayerNormGrad, rows, width, of(in[0]), of(in[1]), stats, gain, sums, of(dx), of(addend))
	})
	c.phase(len(totals), func(w *worker, i int) {
		w.sumRows(blocks, width, w.row(totals[i], 0), w.rows(partials, i*stride, 2*stride))
	})
}
