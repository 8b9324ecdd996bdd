// Package rng is a counter-based random number generator: every number is a
// pure function of a key and an index, so any device, in any order and on any
// number of threads, draws the same ones. It uses 32-bit arithmetic alone,
// which vector units and GPUs do quickly.
package rng

// Purpose separates the uses of one seed.
type Purpose uint32

// The purposes. Their values are part of what a seed means: never renumber them.
const (
	Weights Purpose = iota + 1
	Dropout
	Shuffle
	Samples
	Augment
	HoldOut
	Generate
)

// The multipliers of the hash, for kernels that repeat it. They are from
// Chris Wellons's search for 32-bit hashes of low bias.
const (
	Multiplier1 = 0x7feb352d
	Multiplier2 = 0x846ca68b
)

// Key names one stream of 2^32 numbers.
type Key struct{ A, B uint32 }

// New returns the stream that a seed gives to one purpose.
func New(seed uint64, purpose Purpose) Key {
	return Key{A: uint32(seed), B: uint32(seed >> 32)}.Sub(uint32(purpose))
}

// mix is a bijection in which every input bit affects every output bit.
func mix(x uint32) uint32 {
	x ^= x >> 16
	x *= Multiplier1
	x ^= x >> 15
	x *= Multiplier2
	return x ^ x>>16
}

// Bits returns the stream's i-th number.
func (k Key) Bits(i uint32) uint32 { return mix(mix(i^k.A) + k.B) }

// Sub returns the n-th stream below k: that of a layer, a step or an epoch.
func (k Key) Sub(n uint32) Key { return Key{A: k.Bits(n), B: k.Bits(^n)} }

// Uniform returns the i-th number, spread evenly over [-1, 1).
func (k Key) Uniform(i uint32) float32 { return float32(int32(k.Bits(i))>>8) / (1 << 23) }

// Below returns the i-th number as an integer in [0, n).
func (k Key) Below(i uint32, n int) int { return int(uint64(k.Bits(i)) * uint64(n) >> 32) }

// Permute fills order with a random permutation of its indices.
func (k Key) Permute(order []int32) {
	for i := range order {
		j := k.Below(uint32(i), i+1)
		order[i] = order[j]
		order[j] = int32(i)
	}
}
