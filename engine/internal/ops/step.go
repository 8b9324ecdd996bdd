package ops

import "math"

// StepLen is the length of the tensor that holds a Step.
const StepLen = 4

// Step is what changes from one pass to the next besides the batch. It is an
// input tensor, so that ops stay pure and a GPU can keep it in its own memory.
type Step struct {
	// Number counts training steps from 0, across epochs.
	Number uint32
	// First is the place of this device's first sample in the global batch.
	First uint32
	// Scale is 1 over the labels in the global batch, so that the losses and
	// gradients of replicas only need adding.
	Scale float32
	// Position is that of the pass's first token in its stream. It is 0 except in generation.
	Position uint32
}

// Words returns the step as a tensor. Its integers are stored bit for bit.
func (s Step) Words() [StepLen]float32 {
	return [StepLen]float32{math.Float32frombits(s.Number), math.Float32frombits(s.First), s.Scale, math.Float32frombits(s.Position)}
}

// StepOf is the inverse of Words.
func StepOf(words []float32) Step {
	return Step{Number: math.Float32bits(words[0]), First: math.Float32bits(words[1]), Scale: words[2], Position: math.Float32bits(words[3])}
}
