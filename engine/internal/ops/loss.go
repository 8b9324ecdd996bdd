package ops

import (
	"math"
	"slices"
)

// Scores is the shape of a model's logits. One logit a sample means binary
// cross-entropy; more mean cross-entropy. Labels are class numbers held as floats.
type Scores struct{ Samples, Logits int }

func (s Scores) row(tensor []float32, sample int) []float32 {
	return tensor[sample*s.Logits:][:s.Logits]
}

// logSumExp returns the log of a softmax's denominator. A lone logit competes with 0.
func logSumExp(logits []float32) float64 {
	if len(logits) == 1 {
		z := float64(logits[0])
		return max(z, 0) + math.Log1p(math.Exp(-math.Abs(z)))
	}
	largest, sum := float64(slices.Max(logits)), 0.0
	for _, z := range logits {
		sum += math.Exp(float64(z) - largest)
	}
	return largest + math.Log(sum)
}

// Loss is the sum of the samples' losses, times the step's Scale: logits, labels, step.
type Loss struct{ Scores }

// Len implements Op.
func (op Loss) Len() int { return 1 }

// Do implements Op.
func (op Loss) Do(loss []float32, in ...[]float32) {
	var sum float64
	for sample, label := range in[1] {
		logits := op.row(in[0], sample)
		if op.Logits == 1 {
			sum += logSumExp(logits) - float64(label*logits[0])
		} else {
			sum += logSumExp(logits) - float64(logits[int(label)])
		}
	}
	loss[0] = float32(sum * float64(StepOf(in[2]).Scale))
}

// LossGrad is the gradient of Loss: logits, labels, step.
type LossGrad struct{ Scores }

// Len implements Op.
func (op LossGrad) Len() int { return op.Samples * op.Logits }

// Do implements Op.
func (op LossGrad) Do(dLogits []float32, in ...[]float32) {
	scale := float64(StepOf(in[2]).Scale)
	for sample, label := range in[1] {
		logits, grads := op.row(in[0], sample), op.row(dLogits, sample)
		total := logSumExp(logits)
		for class, z := range logits {
			grad := math.Exp(float64(z) - total)
			if op.Logits == 1 {
				grad -= float64(label)
			} else if class == int(label) {
				grad--
			}
			grads[class] = float32(grad * scale)
		}
	}
}

// Correct counts the samples whose first largest logit is their label's, or
// whose lone logit is positive just when their label is 1: logits, labels.
type Correct struct{ Scores }

// Len implements Op.
func (op Correct) Len() int { return 1 }

// Do implements Op.
func (op Correct) Do(count []float32, in ...[]float32) {
	correct := 0
	for sample, label := range in[1] {
		logits := op.row(in[0], sample)
		guess := slices.Index(logits, slices.Max(logits))
		if op.Logits == 1 && logits[0] > 0 {
			guess = 1
		}
		if guess == int(label) {
			correct++
		}
	}
	count[0] = float32(correct)
}
