package ops

import "gpubench-tui/engine/internal/rng"

// relu zeroes negative values. A NaN stays, so that divergence is seen.
func relu(y []float32) {
	for i, v := range y {
		if v < 0 {
			y[i] = 0
		}
	}
}

// ReLUGrad passes a gradient where the activation's output was positive: dy, y.
type ReLUGrad struct{ Dims Dims }

// Signature implements Op.
func (op ReLUGrad) Signature() Signature {
	return signature(Activation, op.Dims, Activation, Activation)
}

// Do implements Op.
func (op ReLUGrad) Do(out, in [][]float32) {
	for i, y := range in[1] {
		if y > 0 {
			out[0][i] = in[0][i]
		}
	}
}

// throughReLU takes the gradient of an op's output back through the ReLU that the op ends with, if it has one.
func throughReLU(b Backward, relu bool, dims Dims) Value {
	if !relu {
		return b.Grad[0]
	}
	return b.Apply(ReLUGrad{dims}, b.Grad[0], b.Out[0])
}

// Cast copies a tensor, into another type if the two differ: x.
// Graphs have none. It is added to plans, whose tensors have their types.
type Cast struct{ Dims Dims }

// Signature implements Op.
func (op Cast) Signature() Signature { return signature(Float, op.Dims, Float) }

// Do implements Op.
func (op Cast) Do(out, in [][]float32) { copy(out[0], in[0]) }

// Add joins a residual branch, or two gradients that meet: a, b.
type Add struct {
	Dims Dims
	ReLU bool
}

// Signature implements Op.
func (op Add) Signature() Signature { return signature(Activation, op.Dims, Activation, Activation) }

// Do implements Op.
func (op Add) Do(out, in [][]float32) {
	y := out[0]
	for i := range y {
		y[i] = in[0][i] + in[1][i]
	}
	if op.ReLU {
		relu(y)
	}
}

// Gradient implements Differentiable.
func (op Add) Gradient(b Backward) []Value {
	dy := throughReLU(b, op.ReLU, op.Dims)
	return []Value{dy, dy}
}

// Mask says which elements dropout keeps. The zero value keeps them all.
type Mask struct {
	Rate float64 // below 1
	Key  rng.Key // of the layer
}

// Threshold is the least random number that keeps an element.
func (m Mask) Threshold() uint32 { return uint32(m.Rate * (1 << 32)) }

// Gain multiplies the elements that are kept.
func (m Mask) Gain() float32 { return float32(1 / (1 - m.Rate)) }

// Dropout zeroes a share of its input and scales up the rest: x, step.
// It is its own gradient, since the same step gives the same mask.
type Dropout struct {
	Shape Shape
	Mask
}

// Signature implements Op.
func (op Dropout) Signature() Signature {
	return signature(Activation, op.Shape.Dims(), Activation, Integer)
}

// Do implements Op.
func (op Dropout) Do(out, in [][]float32) {
	step := StepOf(in[1])
	key, first := op.Key.Sub(step.Number), step.First*uint32(op.Shape.SampleLen())
	for i, x := range in[0] {
		if key.Bits(first+uint32(i)) >= op.Threshold() {
			out[0][i] = x * op.Gain()
		}
	}
}

// Gradient implements Differentiable.
func (op Dropout) Gradient(b Backward) []Value { return []Value{b.Apply(op, b.Grad[0], b.In[1])} }
