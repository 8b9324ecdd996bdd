package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/plan"
)

// workspaceLen is the size of each worker's own memory. Winograd's deepest blocks need the most.
const workspaceLen = 2*runBufferLen + points*(maxBlockTiles*(maxWinogradChannels+maxRunChannels)+2*lineLen)

// lineLen is the number of elements in a cache line.
const lineLen = 16

// worker is what one thread needs to do tasks.
type worker struct {
	kernel.Unit
	machine      *machine
	holds        packing    // in the workspace, from its last task of a gemm
	index        int        // among the threads
	scalars      [2]float32 // for a kernel's operands of one value
	workspace    []float32
	aRows, cRows [max(maxBlockPixels, maxBlockFilters)]int
}

// runBuffer returns one of two small parts of the workspace, and free returns the rest.
func (w *worker) runBuffer(i int) []float32 { return w.workspace[i*runBufferLen : (i+1)*runBufferLen] }

func (w *worker) free() []float32 { return w.workspace[2*runBufferLen:] }

// plainProduct starts a product of one run, whose rows are evenly spaced in A and in C.
func (w *worker) plainProduct(rows, aStride, cStride int) *kernel.Product {
	for i := range rows {
		w.aRows[i], w.cRows[i] = i*aStride, i*cStride
	}
	w.Product = kernel.Product{ARows: w.aRows[:rows], CRows: w.cRows[:rows], Runs: 1}
	return &w.Product
}

// stopped says whether the step has been abandoned. Long tasks ask between their tiles.
func (w *worker) stopped() bool { return w.machine.ctx.Err() != nil }

// at returns a tensor's memory from an element on, or nil for no tensor.
func (w *worker) at(t *plan.Tensor, first int) []float32 {
	if t == nil {
		return nil
	}
	start := t.Offset / plan.WordBytes
	end := start + t.Dims.Len()
	return w.machine.spaces[t.Space][start+first : end : end]
}

// rows returns a tensor as a matrix that starts at an element.
func (w *worker) rows(t *plan.Tensor, first, stride int) kernel.Matrix {
	return matrix(w.at(t, first), stride)
}

// row returns a tensor, from an element on, as a row that every row of a block shares.
func (w *worker) row(t *plan.Tensor, first int) kernel.Matrix { return w.rows(t, first, 0) }

func matrix(data []float32, stride int) kernel.Matrix {
	return kernel.Matrix{Data: data, Stride: stride}
}

// below returns a matrix without its first rows.
func below(m kernel.Matrix, rows int) kernel.Matrix { return matrix(m.Data[rows*m.Stride:], m.Stride) }

// from returns a matrix from a row and a column on.
func from(m kernel.Matrix, row, col int) kernel.Matrix {
	return matrix(m.Data[row*m.Stride+col:], m.Stride)
}

// oddStride returns a stride of an odd number of cache lines, so that a column's
// elements do not compete for the same few sets of the cache.
func oddStride(cols int) int { return (ceilDiv(cols, lineLen) | 1) * lineLen }
