package main

import (
	"math"

	"gpubench-tui/engine/internal/cpu/kernel"
)

// optimizer makes a kernel from the code that turns a gradient into a delta, in place.
func (e *emitter) optimizer(toDelta func(g op, state []mem)) body {
	step := e.scalar(kernel.ScalarStep)
	return func(at []mem) {
		delta := e.load(at[1])
		toDelta(delta, at[2:])
		params := e.load(at[0])
		e.VFNMADD231PS(step, delta, params)
		e.store(params, at[0])
	}
}

// average returns code that blends a value, or its square, into a moving
// average in memory, and returns the new average.
func (e *emitter) average(scalar int, squared bool) func(value op, at mem) op {
	keep, rest := e.scalar(scalar), e.constant(math.Float32bits(1))
	e.VSUBPS(keep, rest, rest)
	return func(value op, at mem) op {
		blended := e.vector()
		e.VMULPS(value, rest, blended)
		if squared {
			e.VMULPS(value, blended, blended)
		}
		e.scoped(func() { e.VFMADD231PS(e.source(at), keep, blended) })
		e.store(blended, at)
		return blended
	}
}

func sgd(e *emitter) body {
	momentum := e.scalar(kernel.ScalarMomentum)
	return e.optimizer(func(g op, state []mem) {
		e.VFMADD231PS(e.source(state[0]), momentum, g)
		e.store(g, state[0])
	})
}

func rmsprop(e *emitter) body {
	squares, epsilon := e.average(kernel.ScalarDecay, true), e.scalar(kernel.ScalarEpsilon)
	return e.optimizer(func(g op, state []mem) {
		size := squares(g, state[0])
		e.VSQRTPS(size, size)
		e.VADDPS(epsilon, size, size)
		e.VDIVPS(size, g, g)
	})
}

func adadelta(e *emitter) body {
	squares, epsilon := e.average(kernel.ScalarDecay, true), e.scalar(kernel.ScalarEpsilon)
	return e.optimizer(func(g op, state []mem) {
		size, ratio := squares(g, state[0]), e.load(state[1])
		e.VADDPS(epsilon, size, size)
		e.VADDPS(epsilon, ratio, ratio)
		e.VDIVPS(size, ratio, ratio)
		e.VSQRTPS(ratio, ratio)
		e.VMULPS(ratio, g, g)
		squares(g, state[1])
	})
}

func adam(e *emitter) body {
	means, squares := e.average(kernel.ScalarMomentum, false), e.average(kernel.ScalarDecay, true)
	root, epsilon := e.scalar(kernel.ScalarRoot), e.scalar(kernel.ScalarEpsilon)
	return e.optimizer(func(g op, state []mem) {
		mean, size := means(g, state[0]), squares(g, state[1])
		e.VSQRTPS(size, size)
		e.VFMADD213PS(epsilon, root, size)
		e.VDIVPS(size, mean, g)
	})
}
