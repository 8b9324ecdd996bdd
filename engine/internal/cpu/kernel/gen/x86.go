//go:build asmgen

package main

import (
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
	lineBytes = 64
	maxLanes  = 16
	notLess   = operand.U8(0x05) // a predicate of VPCMPUD
)

// predicates are those of VCMPPS.
var predicates = [...]operand.U8{equal: 0x00, less: 0x11}

type mem = operand.Mem

// x86 writes instructions for one isa. As in Go's assembler, the destination comes last.
type x86 struct {
	*build.Context
	isa
	function
	maskTable, laneTable mem
	literals             map[uint32]mem

	args reg.GPVirtual
	tail op // the mask of the ragged lanes
}

func (e *x86) tables() {
	e.maskTable = e.table("masks", 2*avx2.lanes, func(i int) uint32 { return uint32(i/avx2.lanes) - 1 })
	e.laneTable = e.table("lanes", maxLanes, func(i int) uint32 { return uint32(i) })
}

func (e *x86) table(name string, length int, value func(int) uint32) mem {
	table := e.StaticGlobal(name)
	e.DataAttributes(attr.RODATA | attr.NOPTR)
	for i := range length {
		e.AppendDatum(operand.U32(value(i)))
	}
	return table
}

func (e *x86) address(c gotypes.Component) mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

func (e *x86) label(stem string) operand.LabelRef { return operand.LabelRef(e.newLabel(stem)) }

func (e *x86) place(label operand.LabelRef) { e.Label(string(label)) }

// here places a new label.
func (e *x86) here(stem string) operand.LabelRef {
	label := e.label(stem)
	e.place(label)
	return label
}

func (e *x86) field(offset uintptr) mem { return mem{Base: e.args, Disp: int(offset)} }

// word loads an integer or a pointer.
func (e *x86) word(from op) reg.GPVirtual {
	r := e.GP64()
	e.MOVQ(from, r)
	return r
}

// bytes loads a count of elements as a count of bytes.
func (e *x86) bytes(from op) reg.GPVirtual {
	r := e.word(from)
	e.SHLQ(operand.U8(2), r)
	return r
}

func element(base, index reg.Register) mem { return mem{Base: base, Index: index, Scale: floatBytes} }

func (e *x86) vector() op { return e.physical() }

func (e *x86) width() int { return e.lanes }

func (e *x86) laneNumbers() op { return e.laneTable }

func (e *x86) do(to, a op, o operation, b op) {
	[...]func(...op){
		plus: e.VADDPS, minus: e.VSUBPS, times: e.VMULPS, over: e.VDIVPS,
		addProduct: e.VFMADD231PS, subtractProduct: e.VFNMADD231PS,
		plusInteger: e.VPADDD, timesInteger: e.VPMULLD, xor: e.VXORPS, greater: e.VMAXPS,
	}[o](b, a, to)
}

func (e *x86) duplicate(v op) op {
	twin := e.vector()
	e.VMOVUPS(v, twin)
	return twin
}

func (e *x86) root(v op) { e.VSQRTPS(v, v) }

func (e *x86) shiftRight(to, v op, bits uint8) { e.VPSRLD(operand.U8(bits), v, to) }

// physical takes a free register.
func (e *x86) physical() reg.VecPhysical {
	return reg.Vector.Lookup(reg.Index(e.take(e.registers)), e.spec).(reg.VecPhysical)
}

func (e *x86) zero() op {
	v := e.vector()
	e.VXORPS(v, v, v)
	return v
}

func (e *x86) broadcast(from op) op {
	v := e.vector()
	e.VBROADCASTSS(from, v)
	return v
}

func (e *x86) constant(bits uint32) op {
	r, v := e.GP32(), e.physical()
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
func (e *x86) setTail(cols mem) {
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

func (e *x86) load(from op) op {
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

func (e *x86) source(from op) op {
	if e.ragged {
		return e.load(from)
	}
	return from
}

func (e *x86) store(v, to op) {
	switch {
	case !e.ragged:
		e.VMOVUPS(v, to)
	case e.opmasks:
		e.VMOVUPS(v, e.tail, to)
	default:
		e.VMASKMOVPS(v, e.tail, to)
	}
}

func (e *x86) condition() op {
	if e.opmasks {
		return reg.K2
	}
	return e.vector()
}

func (e *x86) compare(left op, r relation, right op) op {
	condition := e.condition()
	e.VCMPPS(predicates[r], right, left, condition)
	return condition
}

func (e *x86) atLeastUnsigned(left, right op) op {
	condition := e.condition()
	if e.opmasks {
		e.VPCMPUD(notLess, right, left, condition)
		return condition
	}
	e.VPMAXUD(right, left, condition)
	e.VPCMPEQD(condition, left, condition)
	return condition
}

func (e *x86) keep(condition, v op) {
	if e.opmasks {
		e.VMOVAPS_Z(v, condition, v)
	} else {
		e.VANDPS(condition, v, v)
	}
}

func (e *x86) replace(condition, with, v op) {
	if e.opmasks {
		e.VMOVAPS(with, condition, v)
	} else {
		e.VBLENDVPS(condition, with, v, v)
	}
}

func (e *x86) raise(floor, v op) { e.VMAXPS(v, floor, v) }
