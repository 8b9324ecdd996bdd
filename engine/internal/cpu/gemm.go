package cpu

import (
	"math"
	"os"
	"strconv"

	"gpubench-tui/engine/internal/cpu/kernel"
)

func knob(name string, value int) int {
	if n, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return n
	}
	return value
}

var (
	gemmDepth = knob("KC", 384)
	gemmCols  = knob("NC", 384)
	gemmRows  = knob("MC", 48)
	gemmRowsT = knob("MT", 96)
	copyA     = knob("CA", 0)
	ahead     = knob("AH", 1)
)

// gemm is the product C = A B of large matrices, of which A or B may be stored transposed. Each task
// packs its own part of B just before it uses it, so no second copy of a model's weights is kept.
type gemm struct {
	rows, cols, depth        int
	transposedA, transposedB bool
	// operands is asked in each task, since memory is placed after a call is compiled.
	operands func(w *worker) operands
	// finish, unless nil, is given each block of C once it is whole, and still in cache.
	finish func(w *worker, block kernel.Matrix, firstRow, rows, firstCol, cols int)

	blocks, groups cut // of C's rows and columns
}

// operands are a gemm's. The addend, which is laid out as C, and the bias may be nil.
type operands struct {
	a, b, c      kernel.Matrix
	addend, bias []float32
}

// divide chooses the tasks with which the slowest thread ends soonest, and returns their number.
// Packing B costs a task as much as some more rows would, and fetching A as much as some more columns.
func (g *gemm) divide(threads, panelCols int) int {
	const packRows, fetchCols = 32, 24
	least := math.MaxInt
	for cols := min(gemmCols, roundUp(g.cols, panelCols)); cols > 0; cols -= panelCols {
		groups := evenly(g.cols, cols, panelCols)
		for count := 1; count <= threads; count++ {
			blocks := cut{g.rows, roundUp(ceilDiv(g.rows, count), tileRows)}
			waves := ceilDiv(blocks.pieces()*groups.pieces(), threads)
			if cost := waves * (blocks.size + packRows) * (groups.size + fetchCols); cost < least {
				least, g.blocks, g.groups = cost, blocks, groups
			}
		}
	}
	return g.blocks.pieces() * g.groups.pieces()
}

func (c *compiler) gemm(g gemm) { c.phase(g.divide(c.threads, c.kernels.MaxCols()), g.do) }

// from returns a matrix from a row and a column on.
func from(m kernel.Matrix, row, col int) kernel.Matrix {
	return matrix(m.Data[row*m.Stride+col:], m.Stride)
}

func (g *gemm) do(w *worker, task int) {
	o := g.operands(w)
	firstRow, rows := g.blocks.piece(task / g.groups.pieces())
	firstCol, cols := g.groups.piece(task % g.groups.pieces())
	parts, panels, bands := evenly(g.depth, gemmDepth, lineLen), cut{cols, w.MaxCols()}, cut{rows, gemmRows}
	if g.transposedA {
		bands.size = gemmRowsT
	}
	for part := range parts.pieces() {
		firstTerm, terms := parts.piece(part)
		last := part == parts.pieces()-1
		g.pack(w, o.b, firstTerm, terms, firstCol, panels)
		for band := 0; band < bands.pieces() && !w.stopped(); band++ {
			row, height := bands.piece(band)
			row += firstRow
			p := g.start(w, o, row, height, firstTerm, terms)
			for panel := range panels.pieces() {
				col, width := panels.piece(panel)
				at := row*o.c.Stride + firstCol + col
				p.B, p.BStep, p.C, p.Cols = w.workspace[col*terms:], panels.size, o.c.Data[at:], width
				if part > 0 {
					p.Addend = p.C
				} else if o.addend != nil {
					p.Addend = o.addend[at:]
				}
				if last && o.bias != nil {
					p.Bias = o.bias[firstCol+col:]
				}
				if ahead > 0 && !g.transposedA && panel < tileRows {
					p.Ahead = (height + panel) * o.a.Stride
				}
				w.Multiply()
			}
			if last && g.finish != nil {
				g.finish(w, from(o.c, row, firstCol), row, height, firstCol, cols)
			}
		}
	}
}

// pack copies some of B's rows to the start of the workspace, panel by panel.
func (g *gemm) pack(w *worker, b kernel.Matrix, firstTerm, terms, firstCol int, panels cut) {
	for panel := range panels.pieces() {
		col, width := panels.piece(panel)
		if to := matrix(w.workspace[col*terms:], panels.size); g.transposedB {
			w.Transpose(width, terms, to, from(b, firstCol+col, firstTerm))
		} else {
			w.Run(kernel.Copy, terms, width, to, from(b, firstTerm, firstCol+col))
		}
	}
}

// start gives the worker's product a band of A's rows.
func (g *gemm) start(w *worker, o operands, row, rows, firstTerm, terms int) *kernel.Product {
	if !g.transposedA {
		a := from(o.a, row, firstTerm)
		if copyA > 0 {
			band := matrix(w.workspace[gemmDepth*gemmCols:], oddStride(terms))
			w.Run(kernel.Copy, rows, terms, band, a)
			a = band
		}
		p := w.plainProduct(rows, a.Stride, o.c.Stride)
		p.A, p.AStep, p.Depth = a.Data, 1, terms
		return p
	}
	if copyA > 0 {
		band := matrix(w.workspace[gemmDepth*gemmCols:], oddStride(terms))
		w.Transpose(terms, rows, band, from(o.a, firstTerm, row))
		p := w.plainProduct(rows, band.Stride, o.c.Stride)
		p.A, p.AStep, p.Depth = band.Data, 1, terms
		return p
	}
	band := matrix(w.workspace[gemmDepth*gemmCols:], oddStride(rows))
	w.Run(kernel.Copy, terms, rows, band, from(o.a, firstTerm, row))
	p := w.plainProduct(rows, 1, o.c.Stride)
	p.A, p.AStep, p.Depth = band.Data, band.Stride, terms
	return p
}
