//go:build asmgen

package main

import "unsafe"

// tileRows is the heights of the product's tiles. The first does the bulk of the work.
var tileRows = []int{6, 4, 2, 1}

func zeroSums(e unit, rows, vectors int) [][]op {
	sums := make([][]op, rows)
	for i := range rows * vectors {
		sums[i/vectors] = append(sums[i/vectors], e.zero())
	}
	return sums
}

// output is the memory around a tile of the product.
type output interface {
	unit
	// with emits code that runs if a slice is not nil. That is laid out as C, or else is one row.
	with(field uintptr, byRow bool, emit func(at func(row, vector int) op))
	ifTrue(field uintptr, emit func())
}

// epilogue finishes a tile's sums and stores them.
func epilogue(o output, sums [][]op, ragged bool) {
	each := func(field uintptr, emit func(sum, at op)) {
		o.with(field, field != unsafe.Offsetof(product.Bias), func(at func(row, vector int) op) {
			for i, row := range sums {
				for j, sum := range row {
					o.setRagged(ragged && j == len(row)-1)
					o.scoped(func() { emit(sum, at(i, j)) })
				}
			}
			o.setRagged(false)
		})
	}
	add := func(sum, at op) { o.do(sum, sum, plus, o.source(at)) }
	each(unsafe.Offsetof(product.Addend), add)
	each(unsafe.Offsetof(product.Bias), add)
	o.scoped(func() {
		zero := o.zero()
		o.ifTrue(unsafe.Offsetof(product.ReLU), func() {
			for _, row := range sums {
				for _, sum := range row {
					o.raise(zero, sum)
				}
			}
		})
		each(unsafe.Offsetof(product.Gate), func(sum, at op) { o.keep(o.compare(zero, less, o.source(at)), sum) })
	})
	each(unsafe.Offsetof(product.C), o.store)
}
