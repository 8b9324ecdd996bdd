//go:build asmgen

package main

import (
	"slices"
	"unsafe"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"gpubench-tui/engine/internal/cpu/kernel"
)

// Streams are prefetched 1<<aheadShift rows ahead.
const aheadShift = 4

func (e *x86) operand(i int) (data, stride mem) {
	dataField, strideField := operandFields(i)
	return e.field(dataField), e.field(strideField)
}

func (e *x86) walker(i int) func(start op, count int, visit func(int, op)) {
	step := e.bytes(e.field(unsafe.Offsetof(block.Steps)).Offset(i * wordBytes))
	return func(start op, count int, visit func(int, op)) {
		at := e.GP64()
		e.LEAQ(start, at)
		for i := range count {
			visit(i, mem{Base: at})
			e.ADDQ(step, at)
		}
	}
}

func (e *x86) scalar(i int) op {
	return e.broadcast(e.field(unsafe.Offsetof(block.Scalars)).Offset(i * floatBytes))
}

// block emits the loops around an elementwise kernel, and returns its name.
func (e *x86) block(k blockKernel) string {
	name := e.begin("block"+k.name, "Block")
	startRow := k.prepare(e)
	cols := e.field(unsafe.Offsetof(block.Cols))
	e.setTail(cols)
	whole, col, rows := e.word(cols), e.GP64(), e.word(e.field(unsafe.Offsetof(block.Rows)))
	e.ANDQ(operand.I8(-e.lanes), whole)
	at, places := make([]mem, k.operands), make([]op, k.operands)
	for i := range at {
		data, _ := e.operand(i)
		at[i] = element(e.word(data), col)
		places[i] = at[i]
	}
	var ahead []mem
	for _, i := range k.streams {
		_, stride := e.operand(i)
		base := e.bytes(stride)
		e.SHLQ(operand.U8(aheadShift), base)
		e.ADDQ(at[i].Base, base)
		ahead = append(ahead, element(base, col))
	}

	nextRow, tail, rowDone := e.here("row"), e.label("tail"), e.label("done")
	e.XORQ(col, col)
	emit, endRow := startRow(places)
	step := func() {
		for _, later := range ahead {
			e.PREFETCHT0(later)
		}
		e.scoped(func() { emit(places) })
	}
	e.TESTQ(whole, whole)
	e.JZ(tail)
	nextVector := e.here("vector")
	step()
	e.ADDQ(operand.U8(e.lanes), col)
	e.CMPQ(col, whole)
	e.JLT(nextVector)
	e.CMPQ(col, cols)
	e.JEQ(rowDone)
	e.place(tail)
	e.ragged = true
	step()
	if e.place(rowDone); endRow != nil {
		e.XORQ(col, col)
		endRow()
	}
	for i := range at {
		_, stride := e.operand(i)
		e.MOVQ(stride, col)
		e.LEAQ(at[i], at[i].Base)
		if stream := slices.Index(k.streams, i); stream >= 0 {
			e.LEAQ(ahead[stream], ahead[stream].Base)
		}
	}
	e.DECQ(rows)
	e.JNZ(nextRow)
	e.end()
	return name
}

// transpose emits the transposition of a block whose sides are multiples of eight.
func (e *x86) transpose() {
	const side = kernel.TransposeTile
	e.begin("transpose", "Block")
	toData, toElements := e.operand(0)
	fromData, fromElements := e.operand(1)
	toStride, fromStride := e.bytes(toElements), e.bytes(fromElements)
	toBand, fromBand := e.word(toData), e.word(fromData)
	rows := e.word(e.field(unsafe.Offsetof(block.Rows)))

	nextBand := e.here("band")
	to, from, cols := e.word(toBand), e.word(fromBand), e.word(e.field(unsafe.Offsetof(block.Cols)))
	nextSquare := e.here("square")
	var square, spare [side]reg.VecPhysical
	source := e.word(from)
	for i := range side {
		square[i], spare[i] = e.physical(), e.physical()
		e.VMOVUPS(mem{Base: source}, square[i])
		e.ADDQ(fromStride, source)
	}
	for i := 0; i < side; i += 2 { // interleave the elements of two rows
		e.VUNPCKLPS(square[i+1], square[i], spare[i])
		e.VUNPCKHPS(square[i+1], square[i], spare[i+1])
	}
	for i := 0; i < side; i += 2 { // then pairs, which gives half columns
		upper := i/4*4 + i%4/2
		e.VUNPCKLPD(spare[upper+2], spare[upper], square[i])
		e.VUNPCKHPD(spare[upper+2], spare[upper], square[i+1])
	}
	for i := range side { // then join the halves
		e.VPERM2F128(operand.U8(0x20+0x11*(i/4)), square[i%4+4], square[i%4], spare[i])
		e.VMOVUPS(spare[i], mem{Base: to})
		e.ADDQ(toStride, to)
	}
	e.ADDQ(operand.U8(side*floatBytes), from)
	e.SUBQ(operand.U8(side), cols)
	e.JNZ(nextSquare)

	e.ADDQ(operand.U8(side*floatBytes), toBand)
	e.LEAQ(mem{Base: fromBand, Index: fromStride, Scale: side}, fromBand)
	e.SUBQ(operand.U8(side), rows)
	e.JNZ(nextBand)
	e.end()
}
