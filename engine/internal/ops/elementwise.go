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
type ReLUGrad struct{ Elements int }

// Len implements Op.
func (op ReLUGrad) Len() int { return op.Elements }

// Do implements Op.
func (op ReLUGrad) Do(dx []float32, in ...[]float32) {
	for i, y := range in[1] {
		if y > 0 {
			dx[i] = in[0][i]
		}
	}
}

// Add joins a residual branch, or two gradients that meet: a, b.
type Add struct {
	Elements int
	ReLU     bool
}

// Len implements Op.
func (op Add) Len() int { return op.Elements }

// Do implements Op.
func (op Add) Do(y []float32, in ...[]float32) {
	for i := range y {
		y[i] = in[0][i] + in[1][i]
	}
	if op.ReLU {
		relu(y)
	}
}

// Dropout zeroes a share of its input and scales up the rest: x, step.
// It is its own gradient, since the same step gives the same mask.
type Dropout struct {
	Shape Shape
	Rate  float64 // above 0 and below 1
	Key   rng.Key // of the layer
}

// Threshold is the least random number that keeps an element.
func (op Dropout) Threshold() uint32 { return uint32(op.Rate * (1 << 32)) }

// Gain multiplies the elements that are kept.
func (op Dropout) Gain() float32 { return float32(1 / (1 - op.Rate)) }

// Len implements Op.
func (op Dropout) Len() int { return op.Shape.Len() }

// Do implements Op.
func (op Dropout) Do(y []float32, in ...[]float32) {
	step := StepOf(in[1])
	key, first := op.Key.Sub(step.Number), step.First*uint32(op.Shape.SampleLen())
	for i, x := range in[0] {
		if key.Bits(first+uint32(i)) >= op.Threshold() {
			y[i] = x * op.Gain()
		}
	}
}
