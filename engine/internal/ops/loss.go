package ops

import (
	"math"
	"slices"
)

// Scores is the shape of a model's logits. One logit a sample means binary
// cross-entropy; more mean cross-entropy. Labels are class numbers.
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

// guess is the class of a sample's first largest logit, or 1 if its lone logit is positive.
func guess(logits []float32) int {
	if len(logits) == 1 && logits[0] > 0 {
		return 1
	}
	return slices.Index(logits, slices.Max(logits))
}

// Loss gives the sum of the samples' losses times the step's Scale, and the
// count of samples guessed right: logits, labels, step, loss scale.
// The loss scale is the power of two that its gradient is multiplied by.
type Loss struct{ Scores }

// Signature implements Op.
func (op Loss) Signature() Signature {
	return Signature{In: []Kind{Float, Integer, Integer, Float}, Out: []Output{{Float, Dims{1}}, {Float, Dims{1}}}}
}

// Do implements Op.
func (op Loss) Do(out, in [][]float32) {
	var sum float64
	correct := 0
	for sample, label := range Ints(in[1]) {
		logits := op.row(in[0], sample)
		if op.Logits == 1 {
			sum += logSumExp(logits) - float64(float32(label)*logits[0])
		} else {
			sum += logSumExp(logits) - float64(logits[label])
		}
		if guess(logits) == int(label) {
			correct++
		}
	}
	out[0][0], out[1][0] = float32(sum*float64(StepOf(in[2]).Scale)), float32(correct)
}

// Gradient implements Differentiable. The loss is the root of the graph, so its own gradient is 1.
func (op Loss) Gradient(b Backward) []Value { return []Value{b.Apply(LossGrad(op), b.In...)} }

// LossGrad is the gradient of Loss, and has the same inputs.
type LossGrad struct{ Scores }

// Signature implements Op.
func (op LossGrad) Signature() Signature {
	return signature(Float, Dims{op.Samples, op.Logits}, Loss(op).Signature().In...)
}

// Do implements Op.
func (op LossGrad) Do(out, in [][]float32) {
	scale := math.Ldexp(float64(StepOf(in[2]).Scale), int(in[3][0]))
	for sample, label := range Ints(in[1]) {
		logits, grads := op.row(in[0], sample), op.row(out[0], sample)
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
