//go:build asmgen

package main

import (
	"fmt"
	"unsafe"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tile is the sums that are kept in registers: rows by vectors.
type tile struct {
	*x86
	firstRow reg.GPVirtual
	sums     [][]op
}

// product emits the matrix product for a width in vectors, and returns its name.
func (e *x86) product(vectors int) string {
	name := e.begin(fmt.Sprint("multiply", vectors), "Product")
	row := e.GP64()
	e.XORQ(row, row)
	for _, rows := range tileRows {
		again, tooFew := e.here("tile"), e.label("fewer")
		end := e.GP64()
		e.LEAQ(mem{Base: row, Disp: rows}, end)
		e.CMPQ(end, e.field(unsafe.Offsetof(product.ARows)+wordBytes))
		e.JGT(tooFew)
		e.scoped(func() {
			t := tile{x86: e, firstRow: row, sums: zeroSums(e, rows, vectors)}
			t.prefetch()
			e.scoped(t.accumulate)
			t.finish()
		})
		e.ADDQ(operand.U8(rows), row)
		e.JMP(again)
		e.place(tooFew)
	}
	e.end()
	return name
}

// rowOffsets loads the tile's entries of ARows or CRows.
func (t tile) rowOffsets(field uintptr) []reg.GPVirtual {
	table := t.word(t.field(field))
	offsets := make([]reg.GPVirtual, len(t.sums))
	for i := range offsets {
		offsets[i] = t.word(mem{Base: table, Index: t.firstRow, Scale: wordBytes, Disp: i * wordBytes})
	}
	return offsets
}

// ifSet emits code that runs if a slice is not nil.
func (t tile) ifSet(field uintptr, emit func(base reg.GPVirtual)) {
	base, unset := t.word(t.field(field)), t.label("unset")
	t.TESTQ(base, base)
	t.JZ(unset)
	t.scoped(func() { emit(base) })
	t.place(unset)
}

// prefetch asks for the memory that finish will touch.
func (t tile) prefetch() {
	offsets := t.rowOffsets(unsafe.Offsetof(product.CRows))
	for _, field := range []uintptr{unsafe.Offsetof(product.C), unsafe.Offsetof(product.Addend), unsafe.Offsetof(product.Gate)} {
		t.ifSet(field, func(base reg.GPVirtual) {
			for _, offset := range offsets {
				for at := 0; at < len(t.sums[0])*t.lanes*floatBytes; at += lineBytes {
					t.PREFETCHT0(element(base, offset).Offset(at))
				}
			}
		})
	}
}

// accumulate emits the loops over runs and depth. The rows of A are addressed
// from their ends, by an index that climbs to zero.
func (t tile) accumulate() {
	done := t.label("summed")
	runs := t.word(t.field(unsafe.Offsetof(product.Runs)))
	t.TESTQ(runs, runs)
	t.JZ(done)

	rows := t.rowOffsets(unsafe.Offsetof(product.ARows))
	aStep, end := t.bytes(t.field(unsafe.Offsetof(product.AStep))), t.GP64()
	depth := t.field(unsafe.Offsetof(product.Depth))
	t.MOVQ(aStep, end)
	t.IMULQ(depth, end)
	t.ADDQ(t.field(unsafe.Offsetof(product.A)), end)
	for _, row := range rows {
		t.LEAQ(element(end, row), row)
	}
	b, bStep := t.word(t.field(unsafe.Offsetof(product.B))), t.bytes(t.field(unsafe.Offsetof(product.BStep)))

	nextRun := t.here("run")
	index := t.word(aStep)
	t.IMULQ(depth, index)
	t.NEGQ(index)
	// Left to where the linker puts it, this loop's speed differs by a tenth from one build to the next.
	t.Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []operand.Op{operand.U8(lineBytes)}})
	nextStep := t.here("step")
	t.outerProduct(rows, index, b)
	t.ADDQ(bStep, b)
	t.ADDQ(aStep, index)
	t.JNZ(nextStep)
	t.DECQ(runs)
	t.JZ(done)

	t.MOVQ(bStep, index)
	t.IMULQ(depth, index)
	t.SUBQ(index, b)
	t.MOVQ(t.field(unsafe.Offsetof(product.BRun)), index)
	t.LEAQ(element(b, index), b)
	t.MOVQ(t.field(unsafe.Offsetof(product.ARun)), index)
	for _, row := range rows {
		t.LEAQ(element(row, index), row)
	}
	t.JMP(nextRun)
	t.place(done)
}

func (t tile) outerProduct(rows []reg.GPVirtual, index, b reg.GPVirtual) {
	columns := make([]op, len(t.sums[0]))
	for j := range columns {
		columns[j] = t.load(mem{Base: b, Disp: j * t.lanes * floatBytes})
	}
	for i, row := range rows {
		t.scoped(func() {
			a := t.broadcast(mem{Base: row, Index: index, Scale: 1})
			for j, column := range columns {
				t.VFMADD231PS(column, a, t.sums[i][j])
			}
		})
	}
}

// finish writes the tile out. It masks only where it must: AVX2's masked stores are slow.
func (t tile) finish() {
	ragged, done := t.label("ragged"), t.label("stored")
	cols := t.field(unsafe.Offsetof(product.Cols))
	output := x86Output{t, t.rowOffsets(unsafe.Offsetof(product.CRows))}
	t.TESTQ(operand.U32(t.lanes-1), cols)
	t.JNZ(ragged)
	epilogue(output, t.sums, false)
	t.JMP(done)
	t.place(ragged)
	t.setTail(cols)
	epilogue(output, t.sums, true)
	t.place(done)
}

// x86Output is a tile, with its entries of CRows.
type x86Output struct {
	tile
	offsets []reg.GPVirtual
}

func (o x86Output) with(field uintptr, byRow bool, emit func(at func(row, vector int) op)) {
	o.ifSet(field, func(base reg.GPVirtual) {
		emit(func(row, vector int) op {
			at := mem{Base: base}
			if byRow {
				at = element(base, o.offsets[row])
			}
			return at.Offset(vector * o.lanes * floatBytes)
		})
	})
}

func (o x86Output) ifTrue(field uintptr, emit func()) {
	skip := o.label("false")
	o.CMPB(o.field(field), operand.U8(0))
	o.JEQ(skip)
	emit()
	o.place(skip)
}
