package cpu

import "gpubench-tui/engine/internal/cpu/kernel"

// factor is the left side of a product. It is read an element at a time, so it may lie either way round.
type factor struct {
	data             []float32
	rowStep, sumStep int
}

func rowsOf(m kernel.Matrix) factor { return factor{m.Data, m.Stride, 1} }

func columnsOf(m kernel.Matrix) factor { return factor{m.Data, 1, m.Stride} }

// multiply sets c to a times b, or adds that to it. It suits small matrices, which need no packing.
func (w *worker) multiply(rows, cols, depth int, c kernel.Matrix, a factor, b kernel.Matrix, add bool) {
	for row := 0; row < rows; row += maxBlockPixels {
		p := w.plainProduct(min(maxBlockPixels, rows-row), a.rowStep, c.Stride)
		p.A, p.AStep, p.BStep, p.Depth = a.data[row*a.rowStep:], a.sumStep, b.Stride, depth
		for col := 0; col < cols; col += w.MaxCols() {
			if p.B, p.C, p.Cols = b.Data[col:], from(c, row, col).Data, min(w.MaxCols(), cols-col); add {
				p.Addend = p.C
			}
			w.Multiply()
		}
	}
}

// scale sets to to from times a factor.
func (w *worker) scale(rows, cols int, to, from kernel.Matrix, factor float32) {
	w.scalars[0] = factor
	w.Run(kernel.ScaleRows, rows, cols, to, from, matrix(w.scalars[:], 0))
}

// take returns a matrix from the start of free memory, which it moves on.
func take(free *[]float32, rows, stride int) kernel.Matrix {
	m := matrix(*free, stride)
	*free = (*free)[roundUp(rows*stride, lineLen):]
	return m
}
