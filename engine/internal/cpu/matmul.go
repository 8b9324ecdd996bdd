package cpu

import (
	"context"

	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/cpu/pool"
)

// matmulDepth is how much of the sum a block of A covers, which stays in the second-level cache.
const matmulDepth = 384

// Matmul is the product C = A B of square, row-major matrices, outside any model.
type Matmul struct {
	A, B, C []float32

	side           int
	panels, depths cut // of B's columns and rows
	blocks, groups cut // of rows and of panels, for one task
	memory, packed []float32
	workers        []*worker
	pool           *pool.Pool
}

// NewMatmul returns a product of zeroed matrices, for the caller to fill, run and close.
func (d *Device) NewMatmul(side int) (*Matmul, error) {
	m := &Matmul{
		side: side, panels: evenly(side, d.kernels.MaxCols(), d.kernels.Lanes),
		depths: evenly(side, matmulDepth, lineLen), blocks: evenly(side, maxBlockPixels, tileRows),
	}
	groups := ceilDiv(d.threads*tasksPerThread, m.blocks.pieces())
	m.groups = evenly(m.panels.pieces(), ceilDiv(m.panels.pieces(), groups), 1)

	matrixLen, blockLen := side*roundUp(side, lineLen), maxBlockPixels*oddStride(matmulDepth)
	var err error
	if m.memory, err = allocate(4*matrixLen + d.threads*blockLen); err != nil {
		return nil, err
	}
	part := func(i int) []float32 { return m.memory[i*matrixLen:][:matrixLen] }
	m.A, m.B, m.C, m.packed = part(0)[:side*side], part(1)[:side*side], part(2)[:side*side], part(3)
	for i := range d.threads {
		workspace := m.memory[4*matrixLen+i*blockLen:][:blockLen]
		m.workers = append(m.workers, &worker{Unit: kernel.Unit{Set: d.kernels}, workspace: workspace})
	}
	m.pool = pool.New(d.threads, kernel.Flushed)
	return m, nil
}

// Run computes C. It packs A and B anew each time, as a BLAS does.
func (m *Matmul) Run(ctx context.Context) error {
	m.pool.Run(m.depths.pieces()*m.groups.pieces(), func(worker, task int) {
		m.pack(m.workers[worker], task/m.groups.pieces(), task%m.groups.pieces())
	})
	m.pool.Run(m.blocks.pieces()*m.groups.pieces(), func(worker, task int) {
		for depth := 0; depth < m.depths.pieces() && ctx.Err() == nil; depth++ {
			m.multiply(m.workers[worker], task%m.blocks.pieces(), depth, task/m.blocks.pieces())
		}
	})
	return ctx.Err()
}

// Close frees the matrices.
func (m *Matmul) Close() error {
	m.pool.Close()
	return release(m.memory)
}

// panel returns some packed columns of B, from a row on.
func (m *Matmul) panel(w *worker, firstRow, firstCol, cols int) kernel.Matrix {
	stride := roundUp(cols, w.Lanes)
	return matrix(m.packed[firstCol*m.side+firstRow*stride:], stride)
}

// pack copies one piece of B's rows into one group of panels.
func (m *Matmul) pack(w *worker, depth, group int) {
	firstRow, rows := m.depths.piece(depth)
	firstPanel, panels := m.groups.piece(group)
	for i := range panels {
		col, cols := m.panels.piece(firstPanel + i)
		w.Run(kernel.Copy, rows, cols, m.panel(w, firstRow, col, cols), matrix(m.B[firstRow*m.side+col:], m.side))
	}
}

// multiply adds one piece of the sum to a block of C's rows, in one group of panels.
func (m *Matmul) multiply(w *worker, block, depth, group int) {
	firstRow, rows := m.blocks.piece(block)
	firstTerm, terms := m.depths.piece(depth)
	a := matrix(w.workspace, oddStride(terms))
	w.Run(kernel.Copy, rows, terms, a, matrix(m.A[firstRow*m.side+firstTerm:], m.side))

	p := w.plainProduct(rows, a.Stride, m.side)
	p.A, p.AStep, p.Depth = a.Data, 1, terms
	firstPanel, panels := m.groups.piece(group)
	for i := range panels {
		col, cols := m.panels.piece(firstPanel + i)
		b := m.panel(w, firstTerm, col, cols)
		p.B, p.BStep, p.C, p.Cols = b.Data, b.Stride, m.C[firstRow*m.side+col:], cols
		if depth > 0 {
			p.Addend = p.C
		}
		w.Multiply()
	}
}
