package kernels

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestDivisorsAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, n := rapid.Uint32Range(1, math.MaxInt32).Draw(t, "d"), rapid.Uint32Range(0, math.MaxInt32).Draw(t, "n")
		by := divideBy(int(d))
		for _, n := range []uint32{n, n - n%d, max(n-n%d, 1) - 1, math.MaxInt32} {
			if got := (uint32(uint64(n)*uint64(by.multiplier)>>32) + n) >> by.shift; got != n/d {
				t.Errorf("%d / %d gave %d", n, d, got)
			}
		}
	})
}
