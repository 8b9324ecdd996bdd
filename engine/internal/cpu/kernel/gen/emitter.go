package main

import (
	"fmt"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// isa is all that differs between the instruction sets, besides how they mask.
type isa struct {
	name        string
	lanes       int
	registers   int
	tileVectors int // the width of the product's tile
	spec        reg.Spec
	opmasks     bool
}

var (
	avx2   = isa{name: "AVX2", lanes: 8, registers: 16, tileVectors: 2, spec: reg.S256}
	avx512 = isa{name: "AVX512", lanes: 16, registers: 32, tileVectors: 4, spec: reg.S512, opmasks: true}
)

const (
	floatBytes = 4
	wordBytes  = 8
	lineBytes  = 64
	maxLanes   = 16
)

// The predicates of VCMPPS and VPCMPUD.
const (
	equal   = operand.U8(0x00)
	less    = operand.U8(0x11)
	notLess = operand.U8(0x05)
)

type (
	op  = operand.Op
	mem = operand.Mem
)

// emitter writes instructions for one isa. As in Go's assembler, the destination comes last.
type emitter struct {
	*build.Context
	isa
	stubs                strings.Builder
	maskTable, laneTable mem

	args   reg.GPVirtual
	labels int
	used   int // vector registers
	// While ragged is set, memory is touched only in the lanes of tail.
	ragged bool
	tail   op
}

func (e *emitter) tables() {
	e.maskTable = e.table("masks", 2*avx2.lanes, func(i int) uint32 { return uint32(i/avx2.lanes) - 1 })
	e.laneTable = e.table("lanes", maxLanes, func(i int) uint32 { return uint32(i) })
}

func (e *emitter) table(name string, length int, value func(int) uint32) mem {
	table := e.StaticGlobal(name)
	e.DataAttributes(attr.RODATA | attr.NOPTR)
	for i := range length {
		e.AppendDatum(operand.U32(value(i)))
	}
	return table
}

func (e *emitter) address(c gotypes.Component) mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

func (e *emitter) label(stem string) operand.LabelRef {
	e.labels++
	return operand.LabelRef(fmt.Sprint(stem, e.labels))
}

func (e *emitter) place(label operand.LabelRef) { e.Label(string(label)) }

// here places a new label.
func (e *emitter) here(stem string) operand.LabelRef {
	label := e.label(stem)
	e.place(label)
	return label
}

func (e *emitter) field(offset uintptr) mem { return mem{Base: e.args, Disp: int(offset)} }

// word loads an integer or a pointer.
func (e *emitter) word(from op) reg.GPVirtual {
	r := e.GP64()
	e.MOVQ(from, r)
	return r
}

// bytes loads a count of elements as a count of bytes.
func (e *emitter) bytes(from op) reg.GPVirtual {
	r := e.word(from)
	e.SHLQ(operand.U8(2), r)
	return r
}

func element(base, index reg.Register) mem { return mem{Base: base, Index: index, Scale: floatBytes} }

// vector takes a free register.
func (e *emitter) vector() reg.VecPhysical {
	if e.used == e.registers {
		panic("out of vector registers")
	}
	e.used++
	return reg.Vector.Lookup(reg.Index(e.used-1), e.spec).(reg.VecPhysical)
}

// scoped frees the registers that emit takes.
func (e *emitter) scoped(emit func()) {
	before := e.used
	emit()
	e.used = before
}

func (e *emitter) zero() op {
	v := e.vector()
	e.VXORPS(v, v, v)
	return v
}

func (e *emitter) broadcast(from op) op {
	v := e.vector()
	e.VBROADCASTSS(from, v)
	return v
}

func (e *emitter) constant(bits uint32) op {
	r, v := e.GP32(), e.vector()
	e.MOVL(operand.U32(bits), r)
	if e.opmasks {
		e.VPBROADCASTD(r, v)
		return v
	}
	e.VMOVD(r, v.AsX())
	e.VPBROADCASTD(v.AsX(), v)
	return v
}

// setTail makes the mask of the lanes that cols leaves over after its whole vectors.
func (e *emitter) setTail(cols mem) {
	count := e.word(cols)
	e.ANDQ(operand.U8(e.lanes-1), count)
	if e.opmasks {
		bits := e.GP64()
		e.XORQ(bits, bits)
		e.BTSQ(count, bits)
		e.DECQ(bits)
		e.KMOVW(bits.As32(), reg.K1)
		e.tail = reg.K1
		return
	}
	table := e.GP64()
	e.LEAQ(e.maskTable, table)
	e.NEGQ(count)
	e.tail = e.vector()
	e.VMOVUPS(element(table, count).Offset(e.lanes*floatBytes), e.tail)
}

func (e *emitter) load(from mem) op {
	v := e.vector()
	switch {
	case !e.ragged:
		e.VMOVUPS(from, v)
	case e.opmasks:
		e.VMOVUPS_Z(from, e.tail, v)
	default:
		e.VMASKMOVPS(from, e.tail, v)
	}
	return v
}

// source returns memory in a form that can be an instruction's first operand.
func (e *emitter) source(from mem) op {
	if e.ragged {
		return e.load(from)
	}
	return from
}

func (e *emitter) store(v op, to mem) {
	switch {
	case !e.ragged:
		e.VMOVUPS(v, to)
	case e.opmasks:
		e.VMOVUPS(v, e.tail, to)
	default:
		e.VMASKMOVPS(v, e.tail, to)
	}
}

func (e *emitter) condition() op {
	if e.opmasks {
		return reg.K2
	}
	return e.vector()
}

// compare returns the lanes where left, which is a register, stands so to right.
func (e *emitter) compare(left op, predicate operand.U8, right op) op {
	condition := e.condition()
	e.VCMPPS(predicate, right, left, condition)
	return condition
}

// atLeastUnsigned returns the lanes where left >= right as integers.
func (e *emitter) atLeastUnsigned(left, right op) op {
	condition := e.condition()
	if e.opmasks {
		e.VPCMPUD(notLess, right, left, condition)
		return condition
	}
	e.VPMAXUD(right, left, condition)
	e.VPCMPEQD(condition, left, condition)
	return condition
}

// keep zeroes v outside a condition.
func (e *emitter) keep(condition, v op) {
	if e.opmasks {
		e.VMOVAPS_Z(v, condition, v)
	} else {
		e.VANDPS(condition, v, v)
	}
}

// replace sets v to with, within a condition.
func (e *emitter) replace(condition, with, v op) {
	if e.opmasks {
		e.VMOVAPS(with, condition, v)
	} else {
		e.VBLENDVPS(condition, with, v, v)
	}
}

// raise sets v to floor where that is greater, so a NaN in v stays.
func (e *emitter) raise(floor, v op) { e.VMAXPS(v, floor, v) }
