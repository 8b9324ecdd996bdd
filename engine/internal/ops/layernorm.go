package ops

import "math"

// LayerNorm normalises each token on its own: x, gain[, bias]. Its second output
// holds each token's mean and the reciprocal of its deviation, side by side.
type LayerNorm struct {
	Tokens
	Epsilon float32
	// RMS takes the mean as 0, which makes it Llama's RMS norm.
	RMS, Bias bool
}

// Signature implements Op.
func (op LayerNorm) Signature() Signature {
	s := Signature{In: []Kind{Activation, Float}, Out: []Output{{Activation, op.Dims()}, {Float, Dims{op.Rows(), 2}}}}
	if op.Bias {
		s.In = append(s.In, Float)
	}
	return s
}

// Do implements Op.
func (op LayerNorm) Do(out, in [][]float32) {
	for i := range op.Rows() {
		x, y := row(in[0], i, op.Width), row(out[0], i, op.Width)
		var mean, variance float64
		if !op.RMS {
			for _, value := range x {
				mean += float64(value) / float64(op.Width)
			}
		}
		for _, value := range x {
			variance += (float64(value) - mean) * (float64(value) - mean) / float64(op.Width)
		}
		scale := 1 / math.Sqrt(variance+float64(op.Epsilon))
		for c, value := range x {
			if y[c] = float32((float64(value) - mean) * scale * float64(in[1][c])); op.Bias {
				y[c] += in[2][c]
			}
		}
		out[1][2*i], out[1][2*i+1] = float32(mean), float32(scale)
	}
}

// Gradient implements Differentiable.
func (op LayerNorm) Gradient(b Backward) []Value {
	return b.ApplyAll(LayerNormGrad(op), b.Grad[0], b.In[0], b.In[1], b.Out[1])
}

// LayerNormGrad gives the gradients of a LayerNorm's inputs, in their order: dy, x, gain, statistics.
type LayerNormGrad LayerNorm

// Signature implements Op.
func (op LayerNormGrad) Signature() Signature {
	s := Signature{In: []Kind{Activation, Activation, Float, Float}, Out: []Output{{Activation, op.Dims()}, {Float, Dims{op.Width}}}}
	if op.Bias {
		s.Out = append(s.Out, s.Out[1])
	}
	return s
}

// Do implements Op.
func (op LayerNormGrad) Do(out, in [][]float32) {
	gain, dGain, dBias := in[2], make([]float64, op.Width), make([]float64, op.Width)
	for i := range op.Rows() {
		dy, x, mean, scale := row(in[0], i, op.Width), row(in[1], i, op.Width), float64(in[3][2*i]), float64(in[3][2*i+1])
		normalised := func(c int) float64 { return (float64(x[c]) - mean) * scale }
		var shift, slope float64 // the means of dy times the gain, and of that times the normalised x
		for c := range x {
			scaled := float64(dy[c]) * float64(gain[c]) / float64(op.Width)
			if slope += scaled * normalised(c); !op.RMS {
				shift += scaled
			}
			dGain[c] += float64(dy[c]) * normalised(c)
			dBias[c] += float64(dy[c])
		}
		for c := range x {
			out[0][i*op.Width+c] = float32((float64(dy[c])*float64(gain[c]) - shift - slope*normalised(c)) * scale)
		}
	}
	if narrow(out[1], dGain); op.Bias {
		narrow(out[2], dBias)
	}
}
