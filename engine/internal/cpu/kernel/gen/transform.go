//go:build asmgen

package main

import (
	"math"
	"slices"

	"gpubench-tui/engine/internal/cpu/kernel"
)

// points is how many values a transform spreads to or gathers from. The middle
// four are two pairs of opposite points, whose weights differ in sign at odd powers only.
const points = 6

var pairs = []int{1, 3}

// mixer emits weighted sums, with a register for each size of weight.
type mixer struct {
	unit
	sizes map[float32]op
}

func transform(name string, k kernel.Kernel) blockKernel {
	weights := kernel.Transforms[k]
	return blockKernel{name: name, operands: 2, setup: func(e unit) body {
		m := mixer{e, make(map[float32]op)}
		for _, weight := range slices.Concat(weights...) {
			if size := max(weight, -weight); size != 0 && size != 1 && m.sizes[size] == nil {
				m.sizes[size] = e.constant(math.Float32bits(size))
			}
		}
		results, sources := e.walker(0), e.walker(1)
		return func(at []op) {
			var values []op
			sources(at[1], len(weights[0]), func(_ int, from op) { values = append(values, e.load(from)) })
			if len(weights) == points {
				results(at[0], points, m.spread(weights, values))
			} else {
				results(at[0], len(weights), m.gather(weights, values))
			}
		}
	}}
}

// spread returns code that stores each result in turn. A pair is the sum and the difference of two halves.
func (m mixer) spread(weights [][]float32, values []op) func(int, op) {
	second := m.vector()
	return func(i int, to op) {
		m.scoped(func() {
			switch {
			case slices.Contains(pairs, i):
				even, odd := m.sum(ofParity(weights[i], 0), values), m.sum(ofParity(weights[i], 1), values)
				m.do(second, even, minus, odd)
				m.do(even, even, plus, odd)
				m.store(even, to)
			case slices.Contains(pairs, i-1):
				m.store(second, to)
			default:
				m.store(m.sum(weights[i], values), to)
			}
		})
	}
}

// gather returns code that stores each result in turn, from the pairs' sums or their differences.
func (m mixer) gather(weights [][]float32, values []op) func(int, op) {
	spare := m.vector()
	for _, i := range pairs {
		m.do(spare, values[i], minus, values[i+1])
		m.do(values[i], values[i], plus, values[i+1])
		values[i+1], spare = spare, values[i+1]
	}
	return func(power int, to op) {
		row := slices.Clone(weights[power])
		for _, i := range pairs {
			weight := row[i]
			row[i], row[i+1] = 0, 0
			row[i+power%2] = weight
		}
		m.scoped(func() { m.store(m.sum(row, values), to) })
	}
}

func ofParity(weights []float32, parity int) []float32 {
	kept := make([]float32, len(weights))
	for i := parity; i < len(weights); i += 2 {
		kept[i] = weights[i]
	}
	return kept
}

func (m mixer) sum(weights []float32, values []op) op {
	var total op
	first := slices.Index(weights, 1)
	if first >= 0 {
		total = m.duplicate(values[first])
	} else {
		total = m.zero()
	}
	for i, weight := range weights {
		switch {
		case i == first || weight == 0:
		case weight == 1:
			m.do(total, total, plus, values[i])
		case weight > 0:
			m.do(total, values[i], addProduct, m.sizes[weight])
		default:
			m.do(total, values[i], subtractProduct, m.sizes[-weight])
		}
	}
	return total
}
