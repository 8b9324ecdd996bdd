package dtype

import (
	"math"
	"testing"
)

func TestRoundOperand(t *testing.T) {
	infinity := float32(math.Inf(1))
	for _, c := range []struct {
		precision   Precision
		value, want float32
	}{
		{Full, 1 + 0x1p-23, 1 + 0x1p-23},
		{BFloat, 1 + 0x1p-8, 1}, {BFloat, 1 + 0x3p-8, 1 + 0x1p-6}, {BFloat, 1 + 0x1p-8 + 0x1p-23, 1 + 0x1p-7},
		{BFloat, math.MaxFloat32, infinity}, {BFloat, infinity, infinity},
		{Half, 1 + 0x1p-11, 1}, {Half, 1 + 0x3p-11, 1 + 0x1p-9}, {Half, 65519, 65504}, {Half, 65520, infinity},
		{Half, 0x1p-25, 0}, {Half, 0x3p-25, 0x1p-23}, {Half, 0x1p-14 - 0x1p-26, 0x1p-14},
		{TF32, 1 + 0x1p-11, 1 + 0x1p-10}, {TF32, 1 + 0x1p-11 - 0x1p-23, 1}, {TF32, 0x1p100, 0x1p100},
	} {
		for _, sign := range []float32{1, -1} {
			if got := c.precision.RoundOperand(sign * c.value); got != sign*c.want {
				t.Errorf("%v of %x is %x, not %x", c.precision, sign*c.value, got, sign*c.want)
			}
		}
	}
	for _, p := range Precisions() {
		if got := p.RoundOperand(math.Float32frombits(0x7fffffff)); !math.IsNaN(float64(got)) {
			t.Errorf("%v of a NaN is %v", p, got)
		}
	}
}
