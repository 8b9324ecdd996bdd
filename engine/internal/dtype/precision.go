package dtype

import "math"

// Precision is the arithmetic of a pass's matrix products. Their sums are float32 in all of them.
type Precision uint8

// The precisions.
const (
	// Full is float32 throughout.
	Full Precision = iota
	// TF32 stores float32, and rounds the operands of products to 10 bits of fraction.
	TF32
	// BFloat stores activations and their gradients as BF16.
	BFloat
	// Half stores them as F16, and scales the loss so that small gradients survive.
	Half
)

// Precisions lists them all.
func Precisions() []Precision { return []Precision{Full, TF32, BFloat, Half} }

// String is the name that --precision takes.
func (p Precision) String() string {
	return [...]string{Full: "fp32", TF32: "tf32", BFloat: "bf16", Half: "fp16"}[p]
}

// Storage is the type of activations.
func (p Precision) Storage() Type {
	return [...]Type{Full: F32, TF32: F32, BFloat: BF16, Half: F16}[p]
}

// ScalesLoss says whether training needs dynamic loss scaling.
func (p Precision) ScalesLoss() bool { return p == Half }

// Tolerance is the most by which two right ways to compute one op may differ, as a share of the
// output's largest element. In bf16 it is two steps of the type, and in the others it allows for long sums.
func (p Precision) Tolerance() float64 {
	return [...]float64{Full: 1e-4, TF32: 4e-3, BFloat: 1.6e-2, Half: 4e-3}[p]
}

// RoundOperand returns a value as a product reads it. TF32 rounds ties away from zero, as cvt.rna does.
func (p Precision) RoundOperand(value float32) float32 {
	const dropped = 1<<13 - 1
	if p != TF32 || math.IsNaN(float64(value)) {
		return p.Storage().Round(value)
	}
	return math.Float32frombits((math.Float32bits(value) + dropped/2 + 1) &^ dropped)
}
