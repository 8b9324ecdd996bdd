package ops

import "math"

// StatsMomentum is the weight of one batch in the running statistics.
const StatsMomentum = 0.1

// BatchStats gives C means and then C variances: x.
// The variances are unbiased, as running statistics are, so that tracking
// them is one blend of two flat buffers. A lone pixel has variance 0.
type BatchStats struct{ Shape Shape }

// Signature implements Op.
func (op BatchStats) Signature() Signature { return signature(Float, Dims{2, op.Shape.C}, Activation) }

// Do implements Op.
func (op BatchStats) Do(out, in [][]float32) {
	stats := out[0]
	channels, pixels := op.Shape.C, op.Shape.Pixels()
	sums := make([]float64, len(stats))
	for i, x := range in[0] {
		sums[i%channels] += float64(x) / float64(pixels)
	}
	for i, x := range in[0] {
		deviation := float64(x) - sums[i%channels]
		sums[channels+i%channels] += deviation * deviation / float64(max(pixels-1, 1))
	}
	narrow(stats, sums)
}

// Norm is what the three ops that normalise by statistics have in common.
type Norm struct {
	Shape   Shape
	Epsilon float32
	// VarianceScale is (pixels-1)/pixels in training, which normalises by the
	// biased variance, and 1 with running statistics.
	VarianceScale float32
}

// InvStd is the factor that gives a channel of this variance a variance of 1.
func (n Norm) InvStd(variance float32) float64 {
	return 1 / math.Sqrt(float64(variance)*float64(n.VarianceScale)+float64(n.Epsilon))
}

func (n Norm) normalise(x float32, stats []float32, c int) float64 {
	return (float64(x) - float64(stats[c])) * n.InvStd(stats[n.Shape.C+c])
}

// BatchNorm normalises each channel, with an optional ReLU: x, stats, affine.
// The affine parameter is C scales and then C shifts.
type BatchNorm struct {
	Norm
	ReLU bool
}

// Signature implements Op.
func (op BatchNorm) Signature() Signature {
	return signature(Activation, op.Shape.Dims(), Activation, Float, Float)
}

// Do implements Op.
func (op BatchNorm) Do(out, in [][]float32) {
	y := out[0]
	stats, affine, channels := in[1], in[2], op.Shape.C
	for i, x := range in[0] {
		c := i % channels
		y[i] = float32(op.normalise(x, stats, c)*float64(affine[c]) + float64(affine[channels+c]))
	}
	if op.ReLU {
		relu(y)
	}
}

// Gradient implements Differentiable. The path through the statistics is part of x's gradient.
func (op BatchNorm) Gradient(b Backward) []Value {
	x, stats, affine, dy := b.In[0], b.In[1], b.In[2], throughReLU(b, op.ReLU, op.Shape.Dims())
	dAffine := b.Apply(BatchNormAffineGrad{op.Norm}, x, stats, dy)
	return []Value{b.Apply(BatchNormInputGrad{op.Norm}, dy, x, stats, affine, dAffine), nil, dAffine}
}

// BatchNormAffineGrad is the gradient of the affine parameter: x, stats, dy.
type BatchNormAffineGrad struct{ Norm }

// Signature implements Op.
func (op BatchNormAffineGrad) Signature() Signature {
	return signature(Float, Dims{2, op.Shape.C}, Activation, Float, Activation)
}

// Do implements Op.
func (op BatchNormAffineGrad) Do(out, in [][]float32) {
	dAffine := out[0]
	stats, dy, channels := in[1], in[2], op.Shape.C
	sums := make([]float64, len(dAffine))
	for i, x := range in[0] {
		c := i % channels
		sums[c] += float64(dy[i]) * op.normalise(x, stats, c)
		sums[channels+c] += float64(dy[i])
	}
	narrow(dAffine, sums)
}

// BatchNormInputGrad is the gradient of x, through the statistics too:
// dy, x, stats, affine, dAffine.
type BatchNormInputGrad struct{ Norm }

// Signature implements Op.
func (op BatchNormInputGrad) Signature() Signature {
	return signature(Activation, op.Shape.Dims(), Activation, Activation, Float, Float, Float)
}

// Do implements Op.
func (op BatchNormInputGrad) Do(out, in [][]float32) {
	dy, stats, affine, dAffine := in[0], in[2], in[3], in[4]
	channels, pixels := op.Shape.C, float64(op.Shape.Pixels())
	for i, x := range in[1] {
		c := i % channels
		viaStats := (float64(dAffine[channels+c]) + op.normalise(x, stats, c)*float64(dAffine[c])) / pixels
		out[0][i] = float32((float64(dy[i]) - viaStats) * float64(affine[c]) * op.InvStd(stats[channels+c]))
	}
}
