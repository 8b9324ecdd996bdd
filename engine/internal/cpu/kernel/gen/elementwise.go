package main

import (
	"github.com/mmcloughlin/avo/operand"

	"gpubench-tui/engine/internal/rng"
)

// blockKernels has an entry for each kernel.Kernel, which says what it computes.
var blockKernels = []blockKernel{
	{name: "Copy", operands: 2, setup: copyKernel, streams: []int{1}},
	{name: "Zero", operands: 1, setup: zeroKernel, streams: []int{0}},
	{name: "Add", operands: 3, setup: add},
	{name: "AddScaled", operands: 2, setup: addScaled, streams: []int{1}},
	{name: "Gate", operands: 3, setup: gate, streams: []int{1, 2}},
	{name: "Max", operands: 2, setup: maximum, streams: []int{1}},
	{name: "ArgMax", operands: 3, setup: argMax, streams: []int{2}},
	{name: "Route", operands: 3, setup: route},
	{name: "Moments", operands: 4, setup: moments, streams: []int{2}},
	{name: "Correlate", operands: 5, setup: correlate, streams: []int{2, 4}},
	{name: "Normalise", operands: 5, setup: normalise},
	{name: "NormaliseGrad", operands: 7, setup: normaliseGrad},
	{name: "Dropout", operands: 2, setup: dropout},
	{name: "SGD", operands: 3, setup: sgd},
	{name: "RMSprop", operands: 3, setup: rmsprop},
	{name: "Adadelta", operands: 4, setup: adadelta},
	{name: "Adam", operands: 4, setup: adam},
}

// addTo adds v, which it spoils, to memory.
func (e *emitter) addTo(v op, to mem) {
	e.VADDPS(e.source(to), v, v)
	e.store(v, to)
}

// addProductTo adds a times b to memory.
func (e *emitter) addProductTo(a, b op, to mem) {
	sum := e.load(to)
	e.VFMADD231PS(a, b, sum)
	e.store(sum, to)
}

func (e *emitter) difference(a, b mem) op {
	v := e.load(a)
	e.VSUBPS(e.source(b), v, v)
	return v
}

func copyKernel(e *emitter) body {
	return func(at []mem) { e.store(e.load(at[1]), at[0]) }
}

func zeroKernel(e *emitter) body {
	value := e.zero()
	return func(at []mem) { e.store(value, at[0]) }
}

func add(e *emitter) body {
	floor := e.scalar(0)
	return func(at []mem) {
		sum := e.load(at[1])
		e.VADDPS(e.source(at[2]), sum, sum)
		e.raise(floor, sum)
		e.store(sum, at[0])
	}
}

func addScaled(e *emitter) body {
	factor := e.scalar(0)
	return func(at []mem) { e.addProductTo(e.source(at[1]), factor, at[0]) }
}

func gate(e *emitter) body {
	zero := e.zero()
	return func(at []mem) {
		v := e.load(at[1])
		e.keep(e.compare(zero, less, e.source(at[2])), v)
		e.store(v, at[0])
	}
}

func maximum(e *emitter) body {
	return func(at []mem) {
		best := e.load(at[0])
		e.raise(e.load(at[1]), best)
		e.store(best, at[0])
	}
}

func argMax(e *emitter) body {
	here := e.scalar(0)
	return func(at []mem) {
		best, place, x := e.load(at[0]), e.load(at[1]), e.load(at[2])
		e.replace(e.compare(best, less, x), here, place)
		e.raise(x, best)
		e.store(best, at[0])
		e.store(place, at[1])
	}
}

func route(e *emitter) body {
	here := e.scalar(0)
	return func(at []mem) {
		v := e.load(at[1])
		e.keep(e.compare(here, equal, e.source(at[2])), v)
		e.addTo(v, at[0])
	}
}

func moments(e *emitter) body {
	return func(at []mem) {
		d := e.difference(at[2], at[3])
		e.addProductTo(d, d, at[1])
		e.addTo(d, at[0])
	}
}

func correlate(e *emitter) body {
	return func(at []mem) {
		dy := e.load(at[4])
		e.addProductTo(e.difference(at[2], at[3]), dy, at[0])
		e.addTo(dy, at[1])
	}
}

// rescaled returns (x - mean) * scale + shift, from operands 1 to 4.
func (e *emitter) rescaled(at []mem) op {
	v := e.load(at[4])
	e.VFMADD231PS(e.source(at[3]), e.difference(at[1], at[2]), v)
	return v
}

func normalise(e *emitter) body {
	floor := e.scalar(0)
	return func(at []mem) {
		y := e.rescaled(at)
		e.raise(floor, y)
		e.store(y, at[0])
	}
}

func normaliseGrad(e *emitter) body {
	return func(at []mem) {
		dx := e.rescaled(at)
		e.VFMADD231PS(e.source(at[6]), e.load(at[5]), dx)
		e.store(dx, at[0])
	}
}

func dropout(e *emitter) body {
	gain, threshold, keyA, keyB, index := e.scalar(0), e.scalar(1), e.scalar(2), e.scalar(3), e.scalar(4)
	multiplier1, multiplier2 := e.constant(rng.Multiplier1), e.constant(rng.Multiplier2)
	lanes := e.constant(uint32(e.lanes))
	e.VPADDD(e.laneTable, index, index)
	bits, shifted := e.vector(), e.vector()
	fold := func(shift operand.U8) {
		e.VPSRLD(shift, bits, shifted)
		e.VXORPS(shifted, bits, bits)
	}
	mix := func() { // as rng.Mix
		fold(16)
		e.VPMULLD(multiplier1, bits, bits)
		fold(15)
		e.VPMULLD(multiplier2, bits, bits)
		fold(16)
	}
	return func(at []mem) {
		e.VXORPS(keyA, index, bits)
		mix()
		e.VPADDD(keyB, bits, bits)
		mix()
		y := e.vector()
		e.VMULPS(e.source(at[1]), gain, y)
		e.keep(e.atLeastUnsigned(bits, threshold), y)
		e.store(y, at[0])
		e.VPADDD(lanes, index, index)
	}
}
