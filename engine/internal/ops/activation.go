package ops

import "math"

// The tanh form of GELU is x times the sigmoid of GELULinear*x + GELUCubic*x*x*x.
const (
	GELULinear = 2 * math.Sqrt2 / math.SqrtPi
	GELUCubic  = 0.044715 * GELULinear
)

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// GELU is the tanh form, as GPT-2 has it: x.
type GELU struct{ Tokens }

// Signature implements Op.
func (op GELU) Signature() Signature { return signature(Activation, op.Dims(), Activation) }

// Do implements Op.
func (op GELU) Do(out, in [][]float32) {
	for i, value := range in[0] {
		x := float64(value)
		out[0][i] = float32(x * sigmoid(GELULinear*x+GELUCubic*x*x*x))
	}
}

// Gradient implements Differentiable.
func (op GELU) Gradient(b Backward) []Value {
	return []Value{b.Apply(GELUGrad(op), b.Grad[0], b.In[0])}
}

// GELUGrad is the gradient of GELU: dy, x.
type GELUGrad struct{ Tokens }

// Signature implements Op.
func (op GELUGrad) Signature() Signature {
	return signature(Activation, op.Dims(), Activation, Activation)
}

// Do implements Op.
func (op GELUGrad) Do(out, in [][]float32) {
	for i, value := range in[1] {
		x := float64(value)
		s := sigmoid(GELULinear*x + GELUCubic*x*x*x)
		out[0][i] = float32(float64(in[0][i]) * (s + x*s*(1-s)*(GELULinear+3*GELUCubic*x*x)))
	}
}

// SwiGLU is Llama's activation: x. Each row of x is twice as wide as the output.
// Its first half is the gate, whose SiLU multiplies the second half.
type SwiGLU struct{ Tokens }

// Signature implements Op.
func (op SwiGLU) Signature() Signature { return signature(Activation, op.Dims(), Activation) }

// Do implements Op.
func (op SwiGLU) Do(out, in [][]float32) {
	for i := range op.Rows() {
		up := row(in[0], 2*i+1, op.Width)
		for c, gate := range row(in[0], 2*i, op.Width) {
			out[0][i*op.Width+c] = float32(float64(gate) * sigmoid(float64(gate)) * float64(up[c]))
		}
	}
}

// Gradient implements Differentiable.
func (op SwiGLU) Gradient(b Backward) []Value {
	return []Value{b.Apply(SwiGLUGrad(op), b.Grad[0], b.In[0])}
}

// SwiGLUGrad is the gradient of SwiGLU: dy, x.
type SwiGLUGrad struct{ Tokens }

// Signature implements Op.
func (op SwiGLUGrad) Signature() Signature {
	return signature(Activation, Tokens{op.Batch, op.Length, 2 * op.Width}.Dims(), Activation, Activation)
}

// Do implements Op.
func (op SwiGLUGrad) Do(out, in [][]float32) {
	for i := range op.Rows() {
		gates, up := row(in[1], 2*i, op.Width), row(in[1], 2*i+1, op.Width)
		dGates, dUp := row(out[0], 2*i, op.Width), row(out[0], 2*i+1, op.Width)
		for c, value := range row(in[0], i, op.Width) {
			dy, gate := float64(value), float64(gates[c])
			s := sigmoid(gate)
			dGates[c], dUp[c] = float32(dy*float64(up[c])*(s+gate*s*(1-s))), float32(dy*gate*s)
		}
	}
}
