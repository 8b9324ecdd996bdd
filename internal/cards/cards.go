// Package cards holds what is known of NVIDIA's GPUs: their precisions, their peak rates, and what healthy ones reach.
package cards

import "slices"

// Card is a GPU as its driver describes it.
type Card struct {
	Name            string
	Compute         int // its compute capability: 86 for 8.6
	Multiprocessors int
	ClockMHz        int // the highest that it runs at
}

// The compute capabilities at which tensor cores changed.
const (
	Volta  = 70 // the first with any, for fp16
	Turing = 75 // the first with ldmatrix and the mma.sync that later ones have
	Ampere = 80 // the first with tf32, bf16 and cp.async
)

// Precisions lists those that the card computes in, by their names in --precision. The last is its best for training.
func (c Card) Precisions() []string {
	switch {
	case c.Compute >= Ampere:
		return []string{"fp32", "tf32", "fp16", "bf16"}
	case c.Compute >= Volta:
		return []string{"fp32", "fp16"}
	}
	return []string{"fp32"}
}

// GPUOnly says whether a value of --precision is one that a CPU cannot serve.
func GPUOnly(precision string) bool {
	return precision != "fp32" && slices.Contains(Card{Compute: Ampere}.Precisions(), precision)
}

// Oldest returns the card of the lowest compute capability. Cards that work together have its precisions.
func Oldest(cards []Card) Card {
	return slices.MinFunc(cards, func(a, b Card) int { return a.Compute - b.Compute })
}
