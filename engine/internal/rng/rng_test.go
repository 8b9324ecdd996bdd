package rng

import (
	"math"
	"math/bits"
	"slices"
	"testing"
)

func TestStreamsAreEvenAndIndependent(t *testing.T) {
	const draws = 1 << 16
	base := New(0, Dropout)
	for name, other := range map[string]Key{
		"next seed": New(1, Dropout), "high seed": New(1<<32, Dropout), "purpose": New(0, Shuffle), "step": base.Sub(0),
	} {
		var differing, sum, squares float64
		for i := range uint32(draws) {
			differing += float64(bits.OnesCount32(base.Bits(i)^other.Bits(i))) / draws
			u := float64(other.Uniform(i))
			sum, squares = sum+u/draws, squares+u*u/draws
		}
		if math.Abs(differing-16) > 0.06 || math.Abs(sum) > 0.01 || math.Abs(squares-1.0/3) > 0.006 {
			t.Errorf("%s: %.3f bits differ, mean %.4f, variance %.4f", name, differing, sum, squares)
		}
	}
}

func TestEveryPermutationIsEquallyLikely(t *testing.T) {
	counts := map[[3]int32]int{}
	for i := range uint32(6000) {
		var order [3]int32
		New(1, Shuffle).Sub(i).Permute(order[:])
		counts[order]++
	}
	for order, count := range counts {
		if !slices.Equal(slices.Sorted(slices.Values(order[:])), []int32{0, 1, 2}) || count < 880 || count > 1120 {
			t.Errorf("%v came %d times in 6000", order, count)
		}
	}
}
