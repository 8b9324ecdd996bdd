package cpu

import (
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).loss)
	register((*compiler).lossGrad)
}

// scoreLen is how many logits make a task. They are few, so the ops' plain loops serve.
const scoreLen = 1024

func sampleBlocks(s ops.Scores) cut { return cut{s.Samples, ceilDiv(scoreLen, s.Logits)} }

// scoreInputs returns the inputs of the loss, or of its gradient, for a block of samples.
func (w *worker) scoreInputs(s ops.Scores, in []*plan.Tensor, first, samples int) [4][]float32 {
	return [...][]float32{w.at(in[0], first*s.Logits), w.at(in[1], first)[:samples], w.at(in[2], 0), w.at(in[3], 0)}
}

// loss scores each block of samples, and then adds up the blocks.
func (c *compiler) loss(op ops.Loss, in []*plan.Tensor) {
	blocks, totals := sampleBlocks(op.Scores), c.call.Out
	losses, counts := c.scratch(blocks.pieces()), c.scratch(blocks.pieces())
	c.over(blocks, func(w *worker, first, samples int) {
		block, inputs := first/blocks.size, w.scoreInputs(op.Scores, in, first, samples)
		op.Do([][]float32{w.at(losses, block), w.at(counts, block)}, inputs[:])
	})
	c.phase(1, func(w *worker, _ int) {
		for i, terms := range [...]*plan.Tensor{losses, counts} {
			w.at(totals[i], 0)[0] = float32(sumOf(w.at(terms, 0)))
		}
	})
}

func (c *compiler) lossGrad(op ops.LossGrad, in []*plan.Tensor) {
	dLogits := c.out
	c.over(sampleBlocks(op.Scores), func(w *worker, first, samples int) {
		inputs := w.scoreInputs(op.Scores, in, first, samples)
		op.Do([][]float32{w.at(dLogits, first*op.Logits)}, inputs[:])
	})
}
