//go:build asmgen

package main

import (
	"math"

	"gpubench-tui/engine/internal/cpu/kernel"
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
	{name: "Scale", operands: 2, setup: scale},
	{name: "Pool", operands: 7, setup: pool},
	{name: "Pick", operands: 3, setup: pick, streams: []int{1, 2}},
	{name: "Dropout", operands: 2, setup: dropout},
	{name: "GELU", operands: 2, setup: gelu},
	{name: "GELUGrad", operands: 3, setup: geluGrad, streams: []int{2}},
	{name: "SwiGLU", operands: 3, setup: swiGLU},
	{name: "SwiGLUGrad", operands: 5, setup: swiGLUGrad},
	{name: "Rotate", operands: 6, setup: rotate},
	{name: "ExpColumns", operands: 3, setup: expColumns},
	{name: "ScoreGrad", operands: 4, setup: scoreGrad},
	{name: "ExpRows", operands: 4, rows: expRows},
	{name: "RowMax", operands: 2, rows: rowMax},
	{name: "RowMoments", operands: 3, rows: rowMoments},
	{name: "ScaleRows", operands: 3, rows: scaleRows, streams: []int{1}},
	{name: "Dot", operands: 3, rows: dot},
	{name: "dots", operands: 3, rows: dots},
	{name: "LayerNorm", operands: 5, rows: layerNorm},
	{name: "LayerNormSums", operands: 7, rows: layerNormSums},
	{name: "LayerNormGrad", operands: 7, rows: layerNormGrad},
	{name: "SGD", operands: 3, setup: sgd},
	{name: "RMSprop", operands: 3, setup: rmsprop},
	{name: "Adadelta", operands: 4, setup: adadelta},
	{name: "Adam", operands: 4, setup: adam},
	transform("SpreadInput", kernel.SpreadInput),
	transform("SpreadFilter", kernel.SpreadFilter),
	transform("SpreadGrad", kernel.SpreadGrad),
	transform("GatherOutput", kernel.GatherOutput),
	transform("GatherFilter", kernel.GatherFilter),
}

// addTo adds v, which it spoils, to memory.
func addTo(e unit, v op, to op) {
	e.do(v, v, plus, e.source(to))
	e.store(v, to)
}

// addProductTo adds a times b to memory.
func addProductTo(e unit, a, b op, to op) {
	sum := e.load(to)
	e.do(sum, b, addProduct, a)
	e.store(sum, to)
}

func difference(e unit, a, b op) op {
	v := e.load(a)
	e.do(v, v, minus, e.source(b))
	return v
}

func copyKernel(e unit) body {
	return func(at []op) { e.store(e.load(at[1]), at[0]) }
}

func zeroKernel(e unit) body {
	value := e.zero()
	return func(at []op) { e.store(value, at[0]) }
}

func add(e unit) body {
	floor := e.scalar(0)
	return func(at []op) {
		sum := e.load(at[1])
		e.do(sum, sum, plus, e.source(at[2]))
		e.raise(floor, sum)
		e.store(sum, at[0])
	}
}

func addScaled(e unit) body {
	factor := e.scalar(0)
	return func(at []op) { addProductTo(e, e.source(at[1]), factor, at[0]) }
}

func gate(e unit) body {
	zero := e.zero()
	return func(at []op) {
		v := e.load(at[1])
		e.keep(e.compare(zero, less, e.source(at[2])), v)
		e.store(v, at[0])
	}
}

func maximum(e unit) body {
	return func(at []op) {
		best := e.load(at[0])
		e.raise(e.load(at[1]), best)
		e.store(best, at[0])
	}
}

func argMax(e unit) body {
	here := e.scalar(0)
	return func(at []op) {
		best, place, x := e.load(at[0]), e.load(at[1]), e.load(at[2])
		e.replace(e.compare(best, less, x), here, place)
		e.raise(x, best)
		e.store(best, at[0])
		e.store(place, at[1])
	}
}

// picked returns operand 1 where operand 2 is here, and elsewhere zero.
func picked(e unit, here op, at []op) op {
	v := e.load(at[1])
	e.keep(e.compare(here, equal, e.source(at[2])), v)
	return v
}

func route(e unit) body {
	here := e.scalar(0)
	return func(at []op) { addTo(e, picked(e, here, at), at[0]) }
}

func pick(e unit) body {
	here := e.scalar(0)
	return func(at []op) { e.store(picked(e, here, at), at[0]) }
}

func scale(e unit) body {
	return func(at []op) {
		v := e.load(at[0])
		e.do(v, v, times, e.source(at[1]))
		e.store(v, at[0])
	}
}

func pool(e unit) body {
	floor := e.scalar(0)
	var later [3]op
	for i := range later {
		later[i] = e.constant(math.Float32bits(float32(i + 1)))
	}
	return func(at []op) {
		best, place := e.load(at[2]), e.zero()
		for i, here := range later {
			x := e.load(at[3+i])
			e.replace(e.compare(best, less, x), here, place)
			e.raise(x, best)
		}
		e.do(best, best, plus, e.source(at[6]))
		e.raise(floor, best)
		e.store(best, at[0])
		e.store(place, at[1])
	}
}

func moments(e unit) body {
	return func(at []op) {
		d := difference(e, at[2], at[3])
		addProductTo(e, d, d, at[1])
		addTo(e, d, at[0])
	}
}

func correlate(e unit) body {
	return func(at []op) {
		dy := e.load(at[4])
		addProductTo(e, difference(e, at[2], at[3]), dy, at[0])
		addTo(e, dy, at[1])
	}
}

// rescaled returns (x - mean) * scale + shift, from operands 1 to 4.
func rescaled(e unit, at []op) op {
	v := e.load(at[4])
	e.do(v, difference(e, at[1], at[2]), addProduct, e.source(at[3]))
	return v
}

func normalise(e unit) body {
	floor := e.scalar(0)
	return func(at []op) {
		y := rescaled(e, at)
		e.raise(floor, y)
		e.store(y, at[0])
	}
}

func normaliseGrad(e unit) body {
	return func(at []op) {
		dx := rescaled(e, at)
		e.do(dx, e.load(at[5]), addProduct, e.source(at[6]))
		e.store(dx, at[0])
	}
}

func dropout(e unit) body {
	gain, threshold, keyA, keyB, index := e.scalar(0), e.scalar(1), e.scalar(2), e.scalar(3), e.scalar(4)
	multiplier1, multiplier2 := e.constant(rng.Multiplier1), e.constant(rng.Multiplier2)
	lanes, bits, shifted := e.scalar(5), e.vector(), e.vector()
	e.scoped(func() {
		e.do(bits, lanes, timesInteger, e.laneNumbers())
		e.do(index, index, plusInteger, bits)
		e.do(lanes, lanes, timesInteger, e.constant(uint32(e.width())))
	})
	fold := func(shift uint8) {
		e.shiftRight(shifted, bits, shift)
		e.do(bits, bits, xor, shifted)
	}
	mix := func() { // as package rng does
		fold(16)
		e.do(bits, bits, timesInteger, multiplier1)
		fold(15)
		e.do(bits, bits, timesInteger, multiplier2)
		fold(16)
	}
	return func(at []op) {
		e.do(bits, index, xor, keyA)
		mix()
		e.do(bits, bits, plusInteger, keyB)
		mix()
		y := e.vector()
		e.do(y, gain, times, e.source(at[1]))
		e.keep(e.atLeastUnsigned(bits, threshold), y)
		e.store(y, at[0])
		e.do(index, index, plusInteger, lanes)
	}
}
