package ops

// MaxPool takes the largest value under each window, ignoring padding: x.
// It takes a NaN only as a window's first value, where PyTorch's takes any.
type MaxPool struct{ Geometry }

// Len implements Op.
func (op MaxPool) Len() int { return op.Out.Len() }

// Do implements Op.
func (op MaxPool) Do(y []float32, in ...[]float32) {
	for i := range y {
		y[i] = in[0][op.firstMaximum(in[0], i)]
	}
}

// MaxPoolGrad adds each window's gradient to its first maximum in row order: x, dy.
type MaxPoolGrad struct{ Geometry }

// Len implements Op.
func (op MaxPoolGrad) Len() int { return op.In.Len() }

// Do implements Op.
func (op MaxPoolGrad) Do(dx []float32, in ...[]float32) {
	for i, dy := range in[1] {
		dx[op.firstMaximum(in[0], i)] += dy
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

// Len implements Op.
func (op AvgPool) Len() int { return op.Out.Len() }

// Do implements Op.
func (op AvgPool) Do(y []float32, in ...[]float32) {
	for i := range y {
		var sum float64
		op.taps(i/op.Out.C, func(_, inPixel int) { sum += float64(in[0][inPixel*op.In.C+i%op.Out.C]) })
		y[i] = float32(sum / float64(op.Height*op.Width))
	}
}

// AvgPoolGrad spreads each window's gradient over it: dy.
type AvgPoolGrad struct{ Geometry }

// Len implements Op.
func (op AvgPoolGrad) Len() int { return op.In.Len() }

// Do implements Op.
func (op AvgPoolGrad) Do(dx []float32, in ...[]float32) {
	for i, dy := range in[0] {
		share := dy / float32(op.Height*op.Width)
		op.taps(i/op.Out.C, func(_, inPixel int) { dx[inPixel*op.In.C+i%op.Out.C] += share })
	}
}
