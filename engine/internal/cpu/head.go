package cpu

import (
	"cmp"
	"math"
	"slices"

	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).headLoss)
}

// A piece of a language model's loss holds at most this many logits and tokens. Each piece reads all the weights again.
const maxPieceLogits, maxPieceTokens = 1 << 26, 2048

// exponentials sets to to the numerators of the softmax of from times a factor. It returns the largest of from, and their sum.
func (w *worker) exponentials(to, from []float32, factor float32) (largest, sum float32) {
	results := w.scalars[:]
	w.Run(kernel.RowMax, 1, len(from), matrix(results, 0), matrix(from, 0))
	w.With(kernel.Scalars{factor})
	w.Run(kernel.ExpRows, 1, len(from), matrix(to, 0), matrix(from, 0), matrix(results, 0), matrix(results[1:], 0))
	return results[0], results[1]
}

// lossOf is the cross-entropy of a logit, given what exponentials returned.
func lossOf(logit, largest, sum float32) float32 {
	return largest - logit + float32(math.Log(float64(sum)))
}

func (c *compiler) headLoss(op ops.HeadLoss, in []*plan.Tensor) {
	x, weights, labels, step, out := in[0], in[1], in[2], in[3], c.call.Out
	width, vocabulary, stride := op.Width, op.Vocabulary, oddStride(op.Vocabulary)
	pieces := evenly(op.Rows(), cmp.Or(c.program.Pin.LossTokens, min(ceilDiv(maxPieceLogits, stride), maxPieceTokens)), 1)
	logits, losses, hits := c.scratch(pieces.size*stride), c.scratch(op.Rows()), c.scratch(op.Rows())

	for piece := range pieces.pieces() {
		first, tokens := pieces.piece(piece)
		c.gemm(gemm{rows: tokens, cols: vocabulary, depth: width, transposedB: true, operands: func(w *worker) operands {
			return operands{a: w.rows(x, first*width, width), b: w.rows(weights, 0, width), c: w.rows(logits, 0, stride)}
		}})
		c.over(cut{tokens, ceilDiv(taskLen/4, vocabulary)}, func(w *worker, row, rows int) {
			scale := ops.StepOf(w.at(step, 0)).Scale
			for i, label := range ops.Ints(w.at(labels, first+row)[:rows]) {
				loss, right := w.crossEntropy(w.at(logits, (row+i)*stride)[:vocabulary], int(label), scale)
				w.at(losses, first+row)[i], w.at(hits, first+row)[i] = loss, one(right)
			}
		})
		if !op.Grads {
			continue
		}
		c.gemm(gemm{rows: tokens, cols: width, depth: vocabulary, operands: func(w *worker) operands {
			return operands{a: w.rows(logits, 0, stride), b: w.rows(weights, 0, width), c: w.rows(out[2], first*width, width)}
		}})
		c.gemm(gemm{rows: vocabulary, cols: width, depth: tokens, transposedA: true, operands: func(w *worker) operands {
			o := operands{a: w.rows(logits, 0, stride), b: w.rows(x, first*width, width), c: w.rows(out[3], 0, width)}
			if piece > 0 {
				o.addend = o.c.Data
			}
			return o
		}})
	}
	c.phase(1, func(w *worker, _ int) {
		w.at(out[0], 0)[0] = float32(sumOf(w.at(losses, 0)) * float64(ops.StepOf(w.at(step, 0)).Scale))
		w.at(out[1], 0)[0] = float32(sumOf(w.at(hits, 0)))
	})
}

// crossEntropy turns a token's logits into their gradient, and says whether the label's was the first of the largest.
func (w *worker) crossEntropy(logits []float32, label int, scale float32) (loss float32, right bool) {
	logit := logits[label]
	largest, sum := w.exponentials(logits, logits, 1)
	right = logit == largest && !slices.Contains(logits[:label], logits[label])
	w.scale(1, len(logits), matrix(logits, 0), matrix(logits, 0), scale/sum)
	logits[label] -= scale
	return lossOf(logit, largest, sum), right
}
