package cpu

import (
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// scoreLen is how many logits make a task. They are few, so the ops' plain loops serve.
const scoreLen = 1024

func sampleBlocks(s ops.Scores) cut { return cut{s.Samples, ceilDiv(scoreLen, s.Logits)} }

// sumScores adds phases that score each block of samples, and then add up the blocks.
func (c *compiler) sumScores(s ops.Scores, score func(w *worker, to []float32, first, samples int)) {
	blocks := sampleBlocks(s)
	out, scores := c.out, c.scratch(blocks.pieces())
	c.over(blocks, func(w *worker, first, samples int) { score(w, w.at(scores, first/blocks.size), first, samples) })
	c.phase(1, func(w *worker, _ int) {
		var sum float64
		for _, value := range w.at(scores, 0) {
			sum += float64(value)
		}
		w.at(out, 0)[0] = float32(sum)
	})
}

func (c *compiler) loss(op ops.Loss, logits, labels, step *plan.Tensor) {
	c.sumScores(op.Scores, func(w *worker, to []float32, first, samples int) {
		op.Do(to, w.at(logits, first*op.Logits), w.at(labels, first)[:samples], w.at(step, 0))
	})
}

func (c *compiler) correct(op ops.Correct, logits, labels *plan.Tensor) {
	c.sumScores(op.Scores, func(w *worker, to []float32, first, samples int) {
		op.Do(to, w.at(logits, first*op.Logits), w.at(labels, first)[:samples])
	})
}

func (c *compiler) lossGrad(op ops.LossGrad, logits, labels, step *plan.Tensor) {
	dLogits := c.out
	c.over(sampleBlocks(op.Scores), func(w *worker, first, samples int) {
		op.Do(w.at(dLogits, first*op.Logits), w.at(logits, first*op.Logits), w.at(labels, first)[:samples], w.at(step, 0))
	})
}
