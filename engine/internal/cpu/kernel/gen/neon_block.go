//go:build asmgen

package main

import "unsafe"

func (e *neon) block(k blockKernel) string {
	name := e.begin("block"+k.name, "Block", unsafe.Offsetof(block.Cols))
	startRow := k.prepare(e)
	whole, col, rows := e.bytes(unsafe.Offsetof(block.Cols)), e.general(), e.word(unsafe.Offsetof(block.Rows))
	e.emit("AND $%d, %v", -neonBytes, whole)
	at := make([]op, k.operands)
	for i := range at {
		data, _ := operandFields(i)
		at[i] = address{base: e.word(data), index: col}
	}

	nextRow, tail, rowDone := e.here("row"), e.newLabel("tail"), e.newLabel("done")
	emit, endRow := startRow(at)
	e.emit("MOVD ZR, %v; CBZ %v, %s", col, whole, tail)
	nextVector := e.here("vector")
	e.scoped(func() { emit(at) })
	e.emit("ADD $%d, %v; CMP %v, %[2]v; BLT %[4]s", neonBytes, col, whole, nextVector)
	e.emit("TST $%d, %v; BEQ %s", neonLanes-1, neonCols, rowDone)
	e.place(tail)
	e.ragged = true
	e.scoped(func() { emit(at) })
	if e.place(rowDone); endRow != nil {
		e.emit("MOVD ZR, %v", col)
		endRow()
	}
	for i := range at {
		_, stride := operandFields(i)
		e.advance(stride, at[i].(address).base)
	}
	e.countDown(rows, 1, nextRow)
	e.emit("RET")
	return name
}

// advance moves pointers on by a field's count of elements.
func (e *neon) advance(field uintptr, pointers ...general) {
	e.emit("MOVD %d(%v), %v", field, neonArgs, neonTemporary)
	for _, pointer := range pointers {
		e.emit("ADD %v<<2, %v", neonTemporary, pointer)
	}
}

// countDown ends a loop that goes on until its count is zero.
func (e *neon) countDown(count general, by int, loop string) {
	e.emit("SUBS $%d, %v; BNE %s", by, count, loop)
}

// transpose emits the transposition of a block whose sides are multiples of four.
func (e *neon) transpose() string {
	name := e.begin("transpose", "Block", unsafe.Offsetof(block.Cols))
	toData, toElements := operandFields(0)
	fromData, fromElements := operandFields(1)
	toStride, fromStride := e.bytes(toElements), e.bytes(fromElements)
	toBand, fromBand, rows := e.word(toData), e.word(fromData), e.word(unsafe.Offsetof(block.Rows))
	to, from, cols := e.general(), e.general(), e.general()

	nextBand := e.here("band")
	e.emit("MOVD %v, %v; MOVD %v, %v; MOVD %v, %v", toBand, to, fromBand, from, neonCols, cols)
	nextSquare := e.here("square")
	e.emit("MOVD %v, %v", from, neonTemporary)
	for i := range neonLanes {
		e.emit("VLD1.P (%v)(%v), [V%d.S4]", neonTemporary, fromStride, i)
	}
	for i := range neonLanes { // interleave the elements of two rows
		e.emit("VTRN%d V%d.S4, V%d.S4, V%d.S4", i%2+1, i/2*2+1, i/2*2, neonLanes+i)
	}
	for i := range neonLanes { // then pairs, which gives columns
		e.emit("VTRN%d V%d.D2, V%d.D2, V%d.D2", i/2+1, neonLanes+i%2+2, neonLanes+i%2, i)
		e.emit("VST1.P [V%d.S4], (%v)(%v)", i, to, toStride)
	}
	e.emit("ADD $%d, %v", neonBytes, from)
	e.countDown(cols, neonLanes, nextSquare)
	e.emit("ADD $%d, %v; ADD %v<<2, %v", neonBytes, toBand, fromStride, fromBand)
	e.countDown(rows, neonLanes, nextBand)
	e.emit("RET")
	return name
}
