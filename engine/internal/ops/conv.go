package ops

// Conv is a convolution with optional bias and ReLU: x, filters[, bias].
// A dense layer is a 1x1 convolution of a 1x1 image with H*W*C channels.
type Conv struct {
	Geometry
	Bias, ReLU bool
}

// Len implements Op.
func (op Conv) Len() int { return op.Out.Len() }

// Do implements Op.
func (op Conv) Do(y []float32, in ...[]float32) {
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

// ConvInputGrad is the gradient of a convolution's input: dy, filters.
type ConvInputGrad struct{ Geometry }

// Len implements Op.
func (op ConvInputGrad) Len() int { return op.In.Len() }

// Do implements Op.
func (op ConvInputGrad) Do(dx []float32, in ...[]float32) {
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

// Len implements Op.
func (op ConvFilterGrad) Len() int { return op.Out.C * op.FilterLen() }

// Do implements Op.
func (op ConvFilterGrad) Do(dw []float32, in ...[]float32) {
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

// Len implements Op.
func (op BiasGrad) Len() int { return op.Shape.C }

// Do implements Op.
func (op BiasGrad) Do(db []float32, in ...[]float32) {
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
