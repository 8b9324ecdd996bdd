//go:build asmgen

package main

import (
	"math"

	"gpubench-tui/engine/internal/cpu/kernel"
)

// optimizer makes a kernel from the code that turns a gradient into a delta, in place.
func optimizer(e unit, toDelta func(g op, state []op)) body {
	step, gain, shrink := e.scalar(kernel.ScalarStep), e.scalar(kernel.ScalarGain), e.scalar(kernel.ScalarShrink)
	return func(at []op) {
		delta := e.load(at[1])
		e.do(delta, delta, times, gain)
		e.scoped(func() { toDelta(delta, at[2:]) })
		params := e.load(at[0])
		e.do(params, params, subtractProduct, shrink)
		e.do(params, delta, subtractProduct, step)
		e.store(params, at[0])
	}
}

// average returns code that blends a value, or its square, into a moving
// average in memory, and returns the new average.
func average(e unit, scalar int, squared bool) func(value op, at op) op {
	keep, rest := e.scalar(scalar), e.constant(math.Float32bits(1))
	e.do(rest, rest, minus, keep)
	return func(value op, at op) op {
		blended := e.vector()
		e.do(blended, rest, times, value)
		if squared {
			e.do(blended, blended, times, value)
		}
		e.scoped(func() { e.do(blended, keep, addProduct, e.source(at)) })
		e.store(blended, at)
		return blended
	}
}

func sgd(e unit) body {
	momentum := e.scalar(kernel.ScalarMomentum)
	return optimizer(e, func(g op, state []op) {
		e.do(g, momentum, addProduct, e.source(state[0]))
		e.store(g, state[0])
	})
}

func rmsprop(e unit) body {
	squares, epsilon := average(e, kernel.ScalarDecay, true), e.scalar(kernel.ScalarEpsilon)
	return optimizer(e, func(g op, state []op) {
		size := squares(g, state[0])
		e.root(size)
		e.do(size, size, plus, epsilon)
		e.do(g, g, over, size)
	})
}

func adadelta(e unit) body {
	squares, epsilon := average(e, kernel.ScalarDecay, true), e.scalar(kernel.ScalarEpsilon)
	return optimizer(e, func(g op, state []op) {
		size, ratio := squares(g, state[0]), e.load(state[1])
		e.do(size, size, plus, epsilon)
		e.do(ratio, ratio, plus, epsilon)
		e.do(ratio, ratio, over, size)
		e.root(ratio)
		e.do(g, g, times, ratio)
		squares(g, state[1])
	})
}

func adam(e unit) body {
	means, squares := average(e, kernel.ScalarMomentum, false), average(e, kernel.ScalarDecay, true)
	root, epsilon := e.scalar(kernel.ScalarRoot), e.scalar(kernel.ScalarEpsilon)
	return optimizer(e, func(g op, state []op) {
		mean, size := means(g, state[0]), squares(g, state[1])
		e.root(size)
		e.do(size, size, times, root)
		e.do(size, size, plus, epsilon)
		e.do(g, mean, over, size)
	})
}
