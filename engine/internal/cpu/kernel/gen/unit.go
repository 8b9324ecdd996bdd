//go:build asmgen

package main

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/mmcloughlin/avo/operand"

	"gpubench-tui/engine/internal/cpu/kernel"
)

const (
	floatBytes = 4
	wordBytes  = 8
)

// These lend their layouts to the generator.
var (
	block   kernel.Block
	product kernel.Product
)

// op is a register or a place in memory, of whichever instruction set.
type op = operand.Op

type operation int

const (
	plus operation = iota
	minus
	times
	over
	addProduct // to += a * b
	subtractProduct
	plusInteger
	timesInteger
	xor
	greater // the greater of the two. What a NaN gives differs between instruction sets
)

type relation int

const (
	equal relation = iota
	less
)

// unit is the vector instructions in which the kernels are described. A method
// that returns a vector takes a free register for it.
type unit interface {
	width() int // in lanes
	vector() op
	// scoped frees the registers that emit takes.
	scoped(emit func())
	// setRagged says whether memory is touched only in the lanes that a row leaves over.
	setRagged(bool)

	zero() op
	constant(bits uint32) op
	// literal is a constant that can only be duplicated, or be the last operand of do or timesPlus.
	literal(bits uint32) op
	scalar(index int) op
	// splat fills a vector with one of the values that a row starts with.
	splat(row op, index int) op
	laneNumbers() op
	duplicate(v op) op
	load(from op) op
	// source returns memory in a form that can be the last operand of do or compare.
	source(from op) op
	store(v, to op)
	fetchAhead(at op, aheadBytes int)
	// walker returns code that visits places which are one of the block's Steps apart.
	walker(step int) func(start op, count int, visit func(i int, at op))

	do(to, a op, o operation, b op)
	// timesPlus sets v to v * factor + term.
	timesPlus(v, factor, term op)
	// combine takes v into a total, in the lanes that are within the row.
	combine(total op, o operation, v op)
	// storeTotal combines the lanes of v, which it spoils, into one of the values that a row starts with.
	storeTotal(v op, o operation, row op, index int)
	root(v op)
	shiftLeft(to, v op, bits uint8)
	shiftRight(to, v op, bits uint8)
	// raise sets v to floor where that is greater, so a NaN in v stays.
	raise(floor, v op)
	lower(ceiling, v op)

	// compare returns the lanes where left stands so to right, as a condition.
	compare(left op, r relation, right op) op
	atLeastUnsigned(left, right op) op
	// keep zeroes v outside a condition, and replace sets it within one.
	keep(condition, v op)
	replace(condition, with, v op)
}

// function is what every instruction set tracks while it emits one.
type function struct {
	stubs        strings.Builder // of all functions so far
	labels, used int
	ragged       bool
}

func (f *function) start(name, signature string) {
	fmt.Fprintf(&f.stubs, "\n//go:noescape\nfunc %s%s\n", name, signature)
	f.labels, f.used, f.ragged = 0, 0, false
}

func (f *function) newLabel(stem string) string {
	f.labels++
	return fmt.Sprint(stem, f.labels)
}

// take returns the number of a free vector register.
func (f *function) take(registers int) int {
	if f.used == registers {
		panic("out of vector registers")
	}
	f.used++
	return f.used - 1
}

func (f *function) scoped(emit func()) {
	before := f.used
	emit()
	f.used = before
}

func (f *function) setRagged(ragged bool) { f.ragged = ragged }

// body emits a kernel's work on one vector, given where that lies in each operand.
type body func(at []op)

// rowKernel emits what precedes a row, given where that starts in each operand.
// It returns the row's body, and what follows the row or nil.
type rowKernel func(first []op) (body, func())

// blockKernel is an elementwise kernel. Its setup, or else its rows, emits what precedes the loops.
type blockKernel struct {
	name     string
	operands int
	setup    func(unit) body
	rows     func(unit) rowKernel
	// streams are the operands that come from far memory in rows with gaps,
	// which x86's prefetchers follow poorly.
	streams []int
}

// prepare emits what precedes the loops.
func (k blockKernel) prepare(e unit) rowKernel {
	if k.rows != nil {
		return k.rows(e)
	}
	each := k.setup(e)
	return func([]op) (body, func()) { return each, nil }
}

// operandFields returns where a Block holds an operand.
func operandFields(i int) (data, stride uintptr) {
	matrix := unsafe.Offsetof(block.Operands) + uintptr(i)*unsafe.Sizeof(block.Operands[0])
	return matrix, matrix + unsafe.Offsetof(block.Operands[0].Stride)
}
