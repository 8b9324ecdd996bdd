package ops

// MaxPool takes the largest value under each window, ignoring padding: x.
// It takes a NaN only as a window's first value, where PyTorch's takes any.
type MaxPool struct{ Geometry }

// Signature implements Op.
func (op MaxPool) Signature() Signature { return signature(Activation, op.Out.Dims(), Activation) }

// Do implements Op.
func (op MaxPool) Do(out, in [][]float32) {
	y := out[0]
	for i := range y {
		y[i] = in[0][op.firstMaximum(in[0], i)]
	}
}

// Gradient implements Differentiable.
func (op MaxPool) Gradient(b Backward) []Value {
	return []Value{b.Apply(MaxPoolGrad(op), b.In[0], b.Grad[0])}
}

// MaxPoolGrad adds each window's gradient to its first maximum in row order: x, dy.
type MaxPoolGrad struct{ Geometry }

// Signature implements Op.
func (op MaxPoolGrad) Signature() Signature {
	return signature(Activation, op.In.Dims(), Activation, Activation)
}

// Do implements Op.
func (op MaxPoolGrad) Do(out, in [][]float32) {
	for i, dy := range in[1] {
		out[0][op.firstMaximum(in[0], i)] += dy
	}
}

// firstMaximum returns the index in x of the value that output yi takes.
func (g Geometry) firstMaximum(x []float32, yi int) int {
	best := -1
	g.taps(yi/g.Out.C, func(_, inPixel int) {
		if xi := inPixel*g.In.C + yi%g.Out.C; best < 0 || x[xi] > x[best] {
			best = xi
		}
	})
	return best
}

// AvgPool averages each window, counting padding as zeros: x.
// A global pool is one whose window is the whole input.
type AvgPool struct{ Geometry }

// Signature implements Op.
func (op AvgPool) Signature() Signature { return signature(Activation, op.Out.Dims(), Activation) }

// Do implements Op.
func (op AvgPool) Do(out, in [][]float32) {
	y := out[0]
	for i := range y {
		var sum float64
		op.taps(i/op.Out.C, func(_, inPixel int) { sum += float64(in[0][inPixel*op.In.C+i%op.Out.C]) })
		y[i] = float32(sum / float64(op.Height*op.Width))
	}
}

// Gradient implements Differentiable.
func (op AvgPool) Gradient(b Backward) []Value { return []Value{b.Apply(AvgPoolGrad(op), b.Grad[0])} }

// AvgPoolGrad spreads each window's gradient over it: dy.
type AvgPoolGrad struct{ Geometry }

// Signature implements Op.
func (op AvgPoolGrad) Signature() Signature { return signature(Activation, op.In.Dims(), Activation) }

// Do implements Op.
func (op AvgPoolGrad) Do(out, in [][]float32) {
	for i, dy := range in[0] {
		share := dy / float32(op.Height*op.Width)
		op.taps(i/op.Out.C, func(_, inPixel int) { out[0][inPixel*op.In.C+i%op.Out.C] += share })
	}
}
