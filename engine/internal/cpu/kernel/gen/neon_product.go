//go:build asmgen

package main

import (
	"fmt"
	"strings"
	"unsafe"
)

// neonTile is the sums that are kept in registers, and where they go.
type neonTile struct {
	*neon
	firstRow general
	sums     [][]op
	offsets  []general // of the rows of C
}

func (e *neon) product(vectors int) string {
	name := e.begin(fmt.Sprint("multiply", vectors), "Product", unsafe.Offsetof(product.Cols))
	row, end := e.general(), e.word(unsafe.Offsetof(product.ARows)+wordBytes)
	e.emit("MOVD ZR, %v", row)
	for _, rows := range tileRows {
		again, tooFew := e.here("tile"), e.newLabel("fewer")
		e.emit("ADD $%d, %v, %v; CMP %v, %[3]v; BGT %[5]s", rows, row, neonTemporary, end, tooFew)
		e.scoped(func() {
			t := neonTile{neon: e, firstRow: row, sums: zeroSums(e, rows, vectors)}
			e.scoped(t.accumulate)
			t.finish()
		})
		e.emit("ADD $%d, %v; B %s", rows, row, again)
		e.place(tooFew)
	}
	e.emit("RET")
	return name
}

// rowOffsets loads the tile's entries of ARows or CRows, in bytes.
func (t neonTile) rowOffsets(field uintptr) []general {
	t.emit("MOVD %d(%v), %v; ADD %v<<3, %[3]v", field, neonArgs, neonTemporary, t.firstRow)
	offsets := make([]general, len(t.sums))
	for i := range offsets {
		offsets[i] = t.general()
		t.emit("MOVD %d(%v), %v; LSL $2, %[3]v", i*wordBytes, neonTemporary, offsets[i])
	}
	return offsets
}

// accumulate emits the loops over runs and depth.
func (t neonTile) accumulate() {
	done, runs := t.newLabel("summed"), t.word(unsafe.Offsetof(product.Runs))
	t.emit("CBZ %v, %s", runs, done)
	rows := t.rowOffsets(unsafe.Offsetof(product.ARows))
	t.emit("MOVD %d(%v), %v", unsafe.Offsetof(product.A), neonArgs, neonTemporary)
	for _, row := range rows {
		t.emit("ADD %v, %v", neonTemporary, row)
	}
	aStep, bStep := t.bytes(unsafe.Offsetof(product.AStep)), t.bytes(unsafe.Offsetof(product.BStep))
	b, depth := t.word(unsafe.Offsetof(product.B)), t.word(unsafe.Offsetof(product.Depth))

	nextRun, left := t.here("run"), t.general()
	t.emit("MOVD %v, %v", depth, left)
	nextStep := t.here("step")
	t.outerProduct(rows, aStep, b, bStep)
	t.countDown(left, 1, nextStep)
	rewind := func(step general, pointers ...general) {
		for _, pointer := range pointers {
			t.emit("MSUB %v, %v, %v, %[2]v", step, pointer, depth)
		}
	}
	rewind(aStep, rows...)
	rewind(bStep, b)
	t.advance(unsafe.Offsetof(product.ARun), rows...)
	t.advance(unsafe.Offsetof(product.BRun), b)
	t.countDown(runs, 1, nextRun)
	t.place(done)
}

func (t neonTile) outerProduct(rows []general, aStep, b, bStep general) {
	columns, names := make([]op, len(t.sums[0])), make([]string, len(t.sums[0]))
	for j := range columns {
		columns[j] = t.vector()
		names[j] = columns[j].Asm() + ".S4"
	}
	t.emit("VLD1.P (%v)(%v), [%s]", b, bStep, strings.Join(names, ", "))
	a := []op{t.vector(), t.vector(), t.vector()} // in turn, for cores that do not rename registers
	for i, row := range rows {
		t.emit("VLD1R.P (%v)(%v), [%v.S4]", row, aStep, a[i%len(a)])
		for j, column := range columns {
			t.do(t.sums[i][j], a[i%len(a)], addProduct, column)
		}
	}
}

func (t neonTile) finish() {
	ragged, done := t.newLabel("ragged"), t.newLabel("stored")
	t.offsets = t.rowOffsets(unsafe.Offsetof(product.CRows))
	t.emit("TST $%d, %v; BNE %s", neonLanes-1, neonCols, ragged)
	epilogue(t, t.sums, false)
	t.emit("B %s", done)
	t.place(ragged)
	epilogue(t, t.sums, true)
	t.place(done)
}

func (t neonTile) with(field uintptr, byRow bool, emit func(at func(row, vector int) op)) {
	t.scoped(func() {
		base, unset := t.word(field), t.newLabel("unset")
		t.emit("CBZ %v, %s", base, unset)
		emit(func(row, vector int) op {
			at := address{base: base, offset: vector * neonBytes}
			if byRow {
				at.index = t.offsets[row]
			}
			return at
		})
		t.place(unset)
	})
}

func (t neonTile) ifTrue(field uintptr, emit func()) {
	skip := t.newLabel("false")
	t.emit("MOVBU %d(%v), %v; CBZ %[3]v, %s", field, neonArgs, neonTemporary, skip)
	emit()
	t.place(skip)
}
