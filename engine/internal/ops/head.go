package ops

import (
	"math"
	"slices"

	"gpubench-tui/engine/internal/rng"
)

// HeadLoss is a language model's last dense layer and its Loss as one op: x, weights, labels, step, loss scale.
// It gives Loss's two outputs and then, with Grads, the gradients of x and of the weights.
// So a back end can take the tokens in pieces, and never holds the logits of a whole batch.
type HeadLoss struct {
	Tokens
	Vocabulary int
	Grads      bool
}

// Signature implements Op.
func (op HeadLoss) Signature() Signature {
	s := Signature{In: []Kind{Factor, Factor, Integer, Integer, Float}, Out: Loss{}.Signature().Out}
	if op.Grads {
		s.Out = append(s.Out, Output{Activation, op.Dims()}, Output{Float, Dims{PaddedVocabulary(op.Vocabulary), op.Width}})
	}
	return s
}

// Do implements Op.
func (op HeadLoss) Do(out, in [][]float32) {
	scale, sum := float64(StepOf(in[3]).Scale), 0.0
	logits := make([]float64, op.Vocabulary)
	for i, label := range Ints(in[2]) {
		x := row(in[0], i, op.Width)
		for token := range logits {
			logits[token] = dot(x, row(in[1], token, op.Width))
		}
		if slices.Index(logits, slices.Max(logits)) == int(label) {
			out[1][0]++
		}
		right := logits[label]
		if sum += softmax(logits) - right; !op.Grads {
			continue
		}
		logits[label]--
		for token, grad := range logits {
			grad = math.Ldexp(grad*scale, int(in[4][0]))
			addScaled(row(out[2], i, op.Width), grad, row(in[1], token, op.Width))
			addScaled(row(out[3], token, op.Width), grad, x)
		}
	}
	out[0][0] = float32(sum * scale)
}

// Gradient implements Differentiable. The loss is the root of the graph, so its own gradient is 1.
func (op HeadLoss) Gradient(b Backward) []Value { return b.Out[2:] }

// Sample chooses each stream's next token: logits, streams, step. A row of the logits is PaddedVocabulary wide.
//
// The first output is the streams with the new tokens, and in a plan is the same memory as the old ones.
// The second is the sum of those tokens' losses times the step's Scale, which shows weights that are not finite.
type Sample struct {
	Streams, Vocabulary int
	// Capacity is the length of each stream. The new token goes Ahead places after the step's Position.
	Capacity, Ahead int
	// Temperature divides the logits. With 0, the first of the likeliest tokens is taken.
	Temperature float32
	Key         rng.Key
}

// Draw returns a number in [0, 1). A stream takes the first token at which the sum of the chances passes it.
func (op Sample) Draw(step Step, stream int) float32 {
	return float32(op.Key.Sub(step.Number).Bits(step.First+uint32(stream))>>8) / (1 << 24)
}

// Signature implements Op.
func (op Sample) Signature() Signature {
	return Signature{In: []Kind{Float, Integer, Integer}, Out: []Output{{Integer, Dims{op.Streams, op.Capacity}}, {Float, Dims{1}}}}
}

// Do implements Op.
func (op Sample) Do(out, in [][]float32) {
	copy(out[0], in[1])
	step, sum := StepOf(in[2]), 0.0
	for stream := range op.Streams {
		logits := row(in[0], stream, PaddedVocabulary(op.Vocabulary))[:op.Vocabulary]
		token := op.choose(logits, float64(op.Draw(step, stream)))
		Ints(out[0])[stream*op.Capacity+int(step.Position)+op.Ahead] = int32(token)
		sum += softmax(divided(logits, 1)) - float64(logits[token])
	}
	out[1][0] = float32(sum * float64(step.Scale))
}

// choose gives a token of the vocabulary whatever the logits are, since the next pass looks it up.
func (op Sample) choose(logits []float32, draw float64) int {
	if op.Temperature > 0 {
		chances := divided(logits, float64(op.Temperature))
		softmax(chances)
		for token, chance := range chances {
			if draw -= chance; draw < 0 {
				return token
			}
		}
	}
	return max(slices.Index(logits, slices.Max(logits)), 0)
}

func divided(values []float32, divisor float64) []float64 {
	quotients := make([]float64, len(values))
	for i, value := range values {
		quotients[i] = float64(value) / divisor
	}
	return quotients
}
