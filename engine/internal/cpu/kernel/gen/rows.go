//go:build asmgen

package main

import (
	"math"

	"gpubench-tui/engine/internal/cpu/kernel"
)

func dot(e unit) rowKernel {
	return func(first []op) (body, func()) {
		sum := e.zero()
		return func(at []op) { e.do(sum, e.load(at[1]), addProduct, e.source(at[2])) },
			func() { e.storeTotal(sum, plus, first[0], 0) }
	}
}

func dots(e unit) rowKernel {
	results, sources := e.walker(0), e.walker(1)
	return func(first []op) (body, func()) {
		sums := zeroSums(e, 1, kernel.DotStreams)[0]
		return func(at []op) {
				x := e.load(at[2])
				sources(at[1], len(sums), func(i int, row op) {
					e.scoped(func() { e.do(sums[i], x, addProduct, e.source(row)) })
					e.fetchAhead(row, kernel.DotsAheadBytes)
				})
			}, func() {
				results(first[0], len(sums), func(i int, to op) { e.storeTotal(sums[i], plus, to, 0) })
			}
	}
}

func rowMax(e unit) rowKernel {
	least := number(e, math.Inf(-1))
	return func(first []op) (body, func()) {
		best := e.duplicate(least)
		return func(at []op) { e.combine(best, greater, e.load(at[1])) },
			func() { e.storeTotal(best, greater, first[0], 0) }
	}
}

func scaleRows(e unit) rowKernel {
	return func(first []op) (body, func()) {
		factor := e.splat(first[2], 0)
		return func(at []op) {
			v := e.load(at[1])
			e.do(v, v, times, factor)
			e.store(v, at[0])
		}, nil
	}
}

func rowMoments(e unit) rowKernel {
	return func(first []op) (body, func()) {
		origin, sum, squares := e.splat(first[0], 0), e.zero(), e.zero()
		return func(at []op) {
				d := e.load(at[1])
				e.do(d, d, minus, origin)
				e.combine(sum, plus, d)
				e.do(d, d, times, d)
				e.combine(squares, plus, d)
			}, func() {
				e.storeTotal(sum, plus, first[2], 0)
				e.storeTotal(squares, plus, first[2], 1)
			}
	}
}

// normaliser returns code that loads a vector and normalises it by its row's statistics.
func normaliser(e unit, statistics op) (normalised func(at op) op, scale op) {
	mean, scale := e.splat(statistics, 0), e.splat(statistics, 1)
	return func(at op) op {
		v := e.load(at)
		e.do(v, v, minus, mean)
		e.do(v, v, times, scale)
		return v
	}, scale
}

func layerNorm(e unit) rowKernel {
	biased := e.scalar(0)
	return func(first []op) (body, func()) {
		normalised, _ := normaliser(e, first[2])
		return func(at []op) {
			y := normalised(at[1])
			e.do(y, y, times, e.source(at[3]))
			e.do(y, biased, addProduct, e.source(at[4]))
			e.store(y, at[0])
		}, nil
	}
}

func layerNormSums(e unit) rowKernel {
	return func(first []op) (body, func()) {
		normalised, _ := normaliser(e, first[2])
		shift, slope := e.zero(), e.zero()
		return func(at []op) { // the ragged lanes of dy are zero, and so add nothing
				x, dy, gain := normalised(at[1]), e.load(at[0]), e.load(at[3])
				e.do(x, x, times, dy)
				e.do(shift, dy, addProduct, gain)
				e.do(slope, x, addProduct, gain)
				addTo(e, x, at[5])
				addTo(e, dy, at[6])
			}, func() {
				e.storeTotal(shift, plus, first[4], 0)
				e.storeTotal(slope, plus, first[4], 1)
			}
	}
}

func layerNormGrad(e unit) rowKernel {
	perShift, perSlope, added := e.scalar(0), e.scalar(1), e.scalar(2)
	return func(first []op) (body, func()) {
		normalised, scale := normaliser(e, first[2])
		shift, slope := e.splat(first[4], 0), e.splat(first[4], 1)
		e.do(shift, shift, times, perShift)
		e.do(slope, slope, times, perSlope)
		return func(at []op) {
			dx := e.load(at[0])
			e.do(dx, dx, times, e.source(at[3]))
			e.do(dx, dx, minus, shift)
			e.do(dx, slope, subtractProduct, normalised(at[1]))
			e.do(dx, dx, times, scale)
			e.do(dx, added, addProduct, e.source(at[6]))
			e.store(dx, at[5])
		}, nil
	}
}

func rotate(e unit) body {
	return func(at []op) {
		a, b, cos, sin := e.load(at[2]), e.load(at[3]), e.load(at[4]), e.load(at[5])
		turned := e.vector()
		e.do(turned, a, times, cos)
		e.do(turned, b, subtractProduct, sin)
		e.do(b, b, times, cos)
		e.do(b, a, addProduct, sin)
		e.store(turned, at[0])
		e.store(b, at[1])
	}
}
