//go:build asmgen

package main

import (
	"math"

	"gpubench-tui/engine/internal/ops"
)

func number(e unit, value float64) op { return e.literal(math.Float32bits(float32(value))) }

// exponential returns code that replaces v by e to its power, to about 2e-7. Below -88 that is 0, and a NaN stays.
// It takes v as n ln 2 + r, builds 2^n from its bits, and sums the Taylor series of r. v must not be above 88.
func exponential(e unit) func(v op) {
	const (
		rounding = 0x1.8p23 + 127 // adding it leaves a whole number in the low bits, with an exponent's bias
		ln2High  = 355.0 / 512    // short, so that its product with n is exact
	)
	floor := e.constant(math.Float32bits(-88))
	log2e, round, high, low := number(e, math.Log2E), number(e, rounding), number(e, ln2High), number(e, math.Ln2-ln2High)
	var terms []op
	for power := 6; power >= 0; power-- {
		terms = append(terms, number(e, 1/math.Gamma(float64(power+1))))
	}
	return func(v op) {
		e.scoped(func() {
			e.raise(floor, v)
			bits, n := e.duplicate(round), e.vector()
			e.do(bits, v, addProduct, log2e)
			e.do(n, bits, minus, round)
			e.do(v, n, subtractProduct, high)
			e.do(v, n, subtractProduct, low)
			e.shiftLeft(bits, bits, 23)
			sum := e.duplicate(terms[0])
			for _, term := range terms[1:] {
				e.timesPlus(sum, v, term)
			}
			e.do(v, sum, times, bits)
		})
	}
}

// sigmoid returns code that replaces v by the sigmoid of minus v.
func sigmoid(e unit) func(v op) {
	exp, ceiling, one := exponential(e), e.constant(math.Float32bits(80)), e.constant(math.Float32bits(1))
	return func(v op) {
		e.lower(ceiling, v)
		exp(v)
		e.do(v, v, plus, one)
		e.do(v, one, over, v)
	}
}

// geluGate returns code that gives the sigmoid by which GELU multiplies x.
func geluGate(e unit) func(x op) op {
	gate, linear, cubic := sigmoid(e), number(e, -ops.GELULinear), number(e, -ops.GELUCubic)
	return func(x op) op {
		s := e.vector()
		e.do(s, x, times, cubic)
		e.timesPlus(s, x, linear)
		e.do(s, s, times, x)
		gate(s)
		return s
	}
}

func gelu(e unit) body {
	gate := geluGate(e)
	return func(at []op) {
		x := e.load(at[1])
		e.do(x, x, times, gate(x))
		e.store(x, at[0])
	}
}

// slope turns x into s + x s (1 - s): the slope of x times a sigmoid s, if x has been multiplied by the slope of s's argument.
func slope(e unit, x, s op) {
	e.do(x, x, times, s)
	e.do(x, x, subtractProduct, s)
	e.do(x, x, plus, s)
}

func geluGrad(e unit) body {
	gate, linear, cubic := geluGate(e), number(e, ops.GELULinear), number(e, 3*ops.GELUCubic)
	return func(at []op) {
		x := e.load(at[2])
		s, inner := gate(x), e.vector()
		e.do(inner, x, times, cubic)
		e.timesPlus(inner, x, linear)
		e.do(x, x, times, inner)
		slope(e, x, s)
		e.do(x, x, times, e.source(at[1]))
		e.store(x, at[0])
	}
}

// siluGate returns code that gives the sigmoid of x.
func siluGate(e unit) func(x op) op {
	gate := sigmoid(e)
	return func(x op) op {
		s := e.zero()
		e.do(s, s, minus, x)
		gate(s)
		return s
	}
}

func swiGLU(e unit) body {
	gate := siluGate(e)
	return func(at []op) {
		x := e.load(at[1])
		e.do(x, x, times, gate(x))
		e.do(x, x, times, e.source(at[2]))
		e.store(x, at[0])
	}
}

func swiGLUGrad(e unit) body {
	gate := siluGate(e)
	return func(at []op) {
		x := e.load(at[3])
		s := gate(x)
		dy, up, dUp := e.load(at[2]), e.load(at[4]), e.vector()
		e.do(dUp, x, times, s)
		e.do(dUp, dUp, times, dy)
		slope(e, x, s)
		e.do(x, x, times, dy)
		e.do(x, x, times, up)
		e.store(x, at[0])
		e.store(dUp, at[1])
	}
}

func expColumns(e unit) body {
	exp := exponential(e)
	return func(at []op) {
		p := difference(e, at[0], at[1])
		exp(p)
		e.store(p, at[0])
		addTo(e, p, at[2])
	}
}

func scoreGrad(e unit) body {
	exp := exponential(e)
	return func(at []op) {
		p := difference(e, at[0], at[2])
		exp(p)
		e.store(p, at[0])
		e.do(p, p, times, difference(e, at[1], at[3]))
		e.store(p, at[1])
	}
}

func expRows(e unit) rowKernel {
	exp, factor := exponential(e), e.scalar(0)
	return func(first []op) (body, func()) {
		shift, sum := e.splat(first[2], 0), e.zero()
		return func(at []op) {
			p := e.load(at[1])
			e.do(p, p, minus, shift)
			e.do(p, p, times, factor)
			exp(p)
			e.store(p, at[0])
			e.combine(sum, plus, p)
		}, func() { e.storeTotal(sum, plus, first[3], 0) }
	}
}
