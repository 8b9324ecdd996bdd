package ops

// Conv is a convolution with optional bias and ReLU: x, filters[, bias].
// A dense layer is a 1x1 convolution of a 1x1 image with H*W*C channels.
type Conv struct {
	Geometry
	Bias, ReLU bool
}

// Signature implements Op.
func (op Conv) Signature() Signature {
	if op.Bias {
		return signature(Activation, op.Out.Dims(), Factor, Factor, Float)
	}
	return signature(Activation, op.Out.Dims(), Factor, Factor)
}

// Do implements Op.
func (op Conv) Do(out, in [][]float32) {
	y := out[0]
	x, w := in[0], in[1]
	sums := make([]float64, len(y))
	op.products(func(xi, wi, yi int) {
		for c := range op.In.C {
			sums[yi] += float64(x[xi+c]) * float64(w[wi+c])
		}
	})
	if op.Bias {
		for i := range sums {
			sums[i] += float64(in[2][i%op.Out.C])
		}
	}
	narrow(y, sums)
	if op.ReLU {
		relu(y)
	}
}

// Gradient implements Differentiable. The weights' gradients come first, so that the input's is the last to read dy.
func (op Conv) Gradient(b Backward) []Value {
	dy, grads := throughReLU(b, op.ReLU, op.Out.Dims()), make([]Value, len(b.In))
	if op.Bias {
		grads[2] = b.Apply(BiasGrad{Shape: op.Out}, dy)
	}
	grads[1] = b.Apply(ConvFilterGrad{op.Geometry}, b.In[0], dy)
	grads[0] = b.Apply(ConvInputGrad{op.Geometry}, dy, b.In[1])
	return grads
}

// ConvInputGrad is the gradient of a convolution's input: dy, filters.
type ConvInputGrad struct{ Geometry }

// Signature implements Op.
func (op ConvInputGrad) Signature() Signature {
	return signature(Activation, op.In.Dims(), Factor, Factor)
}

// Do implements Op.
func (op ConvInputGrad) Do(out, in [][]float32) {
	dx := out[0]
	dy, w := in[0], in[1]
	sums := make([]float64, len(dx))
	op.products(func(xi, wi, yi int) {
		for c := range op.In.C {
			sums[xi+c] += float64(dy[yi]) * float64(w[wi+c])
		}
	})
	narrow(dx, sums)
}

// ConvFilterGrad is the gradient of a convolution's filters: x, dy.
type ConvFilterGrad struct{ Geometry }

// Signature implements Op.
func (op ConvFilterGrad) Signature() Signature {
	return signature(Float, op.FilterDims(), Factor, Factor)
}

// Do implements Op.
func (op ConvFilterGrad) Do(out, in [][]float32) {
	dw := out[0]
	x, dy := in[0], in[1]
	sums := make([]float64, len(dw))
	op.products(func(xi, wi, yi int) {
		for c := range op.In.C {
			sums[wi+c] += float64(x[xi+c]) * float64(dy[yi])
		}
	})
	narrow(dw, sums)
}

// BiasGrad sums each channel of its input, which has the given shape: dy.
type BiasGrad struct{ Shape Shape }

// Signature implements Op.
func (op BiasGrad) Signature() Signature { return signature(Float, Dims{op.Shape.C}, Activation) }

// Do implements Op.
func (op BiasGrad) Do(out, in [][]float32) {
	db := out[0]
	sums := make([]float64, len(db))
	for i, dy := range in[0] {
		sums[i%op.Shape.C] += float64(dy)
	}
	narrow(db, sums)
}

// products visits every run of In.C inputs and weights that meet in one output.
func (g Geometry) products(visit func(xi, wi, yi int)) {
	for outPixel := range g.Out.Pixels() {
		g.taps(outPixel, func(tap, inPixel int) {
			for k := range g.Out.C {
				visit(inPixel*g.In.C, k*g.FilterLen()+tap*g.In.C, outPixel*g.Out.C+k)
			}
		})
	}
}
