package ops

import "math"

// Rotary turns the queries and the keys by their positions, and copies the values: qkv, step.
// As in Hugging Face's Llama, element d of a head is paired with element d + HeadWidth/2.
type Rotary struct {
	Heads
	Theta float64
	// Inverse turns them back, which is the gradient.
	Inverse bool
}

// Frequency is the angle by which a pair turns from one position to the next.
func (op Rotary) Frequency(pair int) float64 {
	frequency := math.Pow(op.Theta, -2*float64(pair)/float64(op.HeadWidth))
	if op.Inverse {
		return -frequency
	}
	return frequency
}

// Signature implements Op.
func (op Rotary) Signature() Signature {
	return signature(Activation, op.QKV().Dims(), Activation, Integer)
}

// Do implements Op.
func (op Rotary) Do(out, in [][]float32) {
	copy(out[0], in[0])
	first, half := int(StepOf(in[1]).Position), op.HeadWidth/2
	for i := range op.QKV().Rows() {
		for pair := range half {
			sin, cos := math.Sincos(float64(first+i%op.Length) * op.Frequency(pair))
			for head := range op.Queries + op.Keys {
				at := i*op.QKV().Width + head*op.HeadWidth + pair
				a, b := float64(in[0][at]), float64(in[0][at+half])
				out[0][at], out[0][at+half] = float32(a*cos-b*sin), float32(b*cos+a*sin)
			}
		}
	}
}

// Gradient implements Differentiable.
func (op Rotary) Gradient(b Backward) []Value {
	op.Inverse = !op.Inverse
	return []Value{b.Apply(op, b.Grad[0], b.In[1])}
}
