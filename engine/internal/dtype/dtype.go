// Package dtype names the types that a tensor's elements can have, and the
// precisions that a pass can run in.
package dtype

import "math"

// Type is the type of a tensor's elements.
type Type uint8

// The types.
const (
	F32 Type = iota
	BF16
	F16
	I32
)

func (t Type) String() string {
	return [...]string{F32: "f32", BF16: "bf16", F16: "f16", I32: "i32"}[t]
}

// IsHalf says whether it is one of the two 16-bit types.
func (t Type) IsHalf() bool { return t == BF16 || t == F16 }

// Bytes is the size of one element.
func (t Type) Bytes() int {
	if t.IsHalf() {
		return 2
	}
	return 4
}

// Round returns the nearest value that the type holds. Ties go to the even one, and too large a value to infinity.
func (t Type) Round(value float32) float32 {
	const (
		largestF16, leastNormalF16, leastF16 = 65504, 0x1p-14, 0x1p-24
		droppedBF16Bits, droppedF16Bits      = 16, 13
	)
	magnitude := math.Abs(float64(value))
	switch {
	case !t.IsHalf() || math.IsNaN(magnitude):
		return value
	case t == BF16:
		return roundToEven(value, droppedBF16Bits)
	case magnitude < leastNormalF16:
		return float32(math.RoundToEven(float64(value)/leastF16) * leastF16)
	}
	rounded := roundToEven(value, droppedF16Bits)
	if math.Abs(float64(rounded)) > largestF16 {
		return float32(math.Copysign(math.Inf(1), float64(value)))
	}
	return rounded
}

func roundToEven(value float32, droppedBits int) float32 {
	bits, dropped := math.Float32bits(value), uint32(1)<<droppedBits-1
	return math.Float32frombits((bits + dropped/2 + bits>>droppedBits&1) &^ dropped)
}
