package ops

import "slices"

// Concat joins its inputs along the channels: one input for each of Channels.
type Concat struct {
	Out      Shape
	Channels []int
}

// Signature implements Op.
func (op Concat) Signature() Signature {
	return signature(Activation, op.Out.Dims(), slices.Repeat([]Kind{Activation}, len(op.Channels))...)
}

// Do implements Op.
func (op Concat) Do(out, in [][]float32) {
	y := out[0]
	for pixel := range op.Out.Pixels() {
		for i, channels := range op.Channels {
			y = y[copy(y, in[i][pixel*channels:][:channels]):]
		}
	}
}

// Gradient implements Differentiable.
func (op Concat) Gradient(b Backward) (grads []Value) {
	first := 0
	for _, channels := range op.Channels {
		grads = append(grads, b.Apply(Slice{In: op.Out, First: first, Channels: channels}, b.Grad[0]))
		first += channels
	}
	return grads
}

// Slice takes a run of channels, as the gradient of Concat does: x.
type Slice struct {
	In              Shape
	First, Channels int
}

// Signature implements Op.
func (op Slice) Signature() Signature {
	return signature(Activation, Dims{op.In.N, op.In.H, op.In.W, op.Channels}, Activation)
}

// Do implements Op.
func (op Slice) Do(out, in [][]float32) {
	for pixel := range op.In.Pixels() {
		copy(out[0][pixel*op.Channels:][:op.Channels], in[0][pixel*op.In.C+op.First:])
	}
}
