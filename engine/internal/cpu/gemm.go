package cpu

import (
	"math"

	"gpubench-tui/engine/internal/cpu/kernel"
)

const (
	// A thread packs at most packedLen values of B, which stay in the second-level cache while bands of A go by.
	gemmDepth, gemmCols = 256, 384
	packedLen           = gemmDepth * gemmCols
	bandRows            = 8 * tileRows
)

// gemm is the product C = A B of large matrices, of which A or B may be stored transposed. Each thread
// packs its part of B just before it uses it, so no second copy of a model's weights is kept.
type gemm struct {
	rows, cols, depth        int
	transposedA, transposedB bool
	// operands is asked in each task, since memory is placed after a call is compiled.
	operands func(w *worker) operands
	// finish, unless nil, is given each block of C once it is whole, and still in cache.
	finish func(w *worker, block kernel.Matrix, firstRow, rows, firstCol, cols int)

	blocks, groups cut // of C's rows and columns
	// keeps says that all of a group's part of B is packed at once, and serves the thread's next task too.
	keeps bool
}

// operands are a gemm's. The last three may be nil.
type operands struct {
	a, b, c kernel.Matrix
	addend  []float32 // laid out as C
	bias    []float32
	sums    []float32 // is given the sum of each row of a transposed A
}

// packing names what is in a worker's workspace.
type packing struct{ run, group int }

// divide chooses the tasks, and returns their number. If each has to pack B, they are as few as keep
// the threads evenly busy: packing costs as much as some more rows, and fetching A as some more columns.
func (g *gemm) divide(threads, panelCols int) int {
	const packRows, fetchCols, leastKeptCols = 32, 24, 128
	if cols := packedLen / g.depth / panelCols * panelCols; cols >= min(g.cols, leastKeptCols) {
		g.keeps, g.blocks, g.groups = true, cut{g.rows, bandRows}, evenly(g.cols, cols, panelCols)
		if tasks := g.blocks.pieces() * g.groups.pieces(); tasks >= threads {
			return tasks
		}
	}
	g.keeps = false
	least := math.MaxInt
	for cols := gemmCols; cols > 0; cols -= panelCols {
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

func (g *gemm) do(w *worker, task int) {
	o, holds := g.operands(w), packing{w.machine.runs, task / g.blocks.pieces()}
	firstRow, rows := g.blocks.piece(task % g.blocks.pieces())
	firstCol, cols := g.groups.piece(holds.group)
	parts, panels, bands := evenly(g.depth, gemmDepth, lineLen), cut{cols, w.MaxCols()}, cut{rows, bandRows}
	for part := range parts.pieces() {
		firstTerm, terms := parts.piece(part)
		packed, last := w.workspace, part == parts.pieces()-1
		if g.keeps {
			packed = packed[firstTerm*g.groups.size:]
		}
		if !g.keeps || w.holds != holds {
			g.pack(w, packed, o.b, firstTerm, terms, firstCol, panels)
		}
		for band := 0; band < bands.pieces() && !w.stopped(); band++ {
			row, height := bands.piece(band)
			row += firstRow
			p := g.start(w, o, row, height, firstTerm, terms)
			if o.sums != nil && firstCol == 0 {
				if part == 0 {
					clear(o.sums[row:][:height])
				}
				w.With(kernel.Scalars{1}).Run(kernel.AddScaled, terms, height, matrix(o.sums[row:], 0), matrix(p.A, p.AStep))
			}
			for panel := range panels.pieces() {
				col, width := panels.piece(panel)
				at := row*o.c.Stride + firstCol + col
				p.B, p.BStep, p.C, p.Cols = packed[col*terms:], panels.size, o.c.Data[at:], width
				if part > 0 {
					p.Addend = p.C
				} else if o.addend != nil {
					p.Addend = o.addend[at:]
				}
				if last && o.bias != nil {
					p.Bias = o.bias[firstCol+col:]
				}
				w.Multiply()
			}
			if last && g.finish != nil {
				g.finish(w, from(o.c, row, firstCol), row, height, firstCol, cols)
			}
		}
	}
	w.holds = holds
}

// pack copies some of B's rows, panel by panel.
func (g *gemm) pack(w *worker, packed []float32, b kernel.Matrix, firstTerm, terms, firstCol int, panels cut) {
	for panel := range panels.pieces() {
		col, width := panels.piece(panel)
		if to := matrix(packed[col*terms:], panels.size); g.transposedB {
			w.Transpose(width, terms, to, from(b, firstCol+col, firstTerm))
		} else {
			w.Run(kernel.Copy, terms, width, to, from(b, firstTerm, firstCol+col))
		}
	}
}

// start gives the worker's product a band of A's rows. Those of a transposed A lie far apart, and are copied.
func (g *gemm) start(w *worker, o operands, row, rows, firstTerm, terms int) *kernel.Product {
	var a factor
	if g.transposedA {
		band := matrix(w.workspace[packedLen:], bandRows)
		w.Run(kernel.Copy, terms, rows, band, from(o.a, firstTerm, row))
		a = columnsOf(band)
	} else {
		a = rowsOf(from(o.a, row, firstTerm))
	}
	p := w.plainProduct(rows, a.rowStep, o.c.Stride)
	p.A, p.AStep, p.Depth = a.data, a.sumStep, terms
	return p
}
