package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// A language model's dense layers, which hold nearly all of its weights and its work.

const (
	// Up to maxDotTokens, as in generation, a layer is bound by reading its weights, which dot products do in place.
	maxDotTokens = 6
	// dotLen is how many weights are multiplied by each token in turn, from the cache.
	dotLen = 1 << 16
	// Up to maxStreamedTokens, it is the tokens that are packed.
	maxStreamedTokens = 64
)

func (c *compiler) project(op ops.Conv, in []*plan.Tensor) {
	x, weights, addend, y, activated := in[0], in[1], c.addend, c.out, c.activated
	tokens, inputs, outputs := op.In.N, op.In.C, op.Out.C
	var bias *plan.Tensor
	if op.Bias {
		bias = in[2]
	}
	if addend != nil && addend != x {
		c.overwrite(addend)
	}
	g := gemm{rows: tokens, cols: outputs, depth: inputs, transposedB: true, operands: func(w *worker) operands {
		return operands{a: w.rows(x, 0, inputs), b: w.rows(weights, 0, inputs), c: w.rows(y, 0, outputs), addend: w.at(addend, 0), bias: w.at(bias, 0)}
	}}
	if activated != nil {
		g.finish = func(w *worker, block kernel.Matrix, firstRow, rows, firstCol, cols int) {
			w.Run(kernel.GELU, rows, cols, w.rows(activated, firstRow*outputs+firstCol, outputs), block)
		}
	}
	switch {
	case tokens <= maxDotTokens:
		c.dots(g)
	case tokens <= maxStreamedTokens:
		c.streamed(g)
	default:
		c.gemm(g)
	}
}

// dots does a gemm of a few rows by a transposed B.
func (c *compiler) dots(g gemm) {
	c.over(evenly(g.cols, roundUp(ceilDiv(dotLen, g.depth), lineLen), lineLen), func(w *worker, firstCol, cols int) {
		o, sums := g.operands(w), matrix(w.workspace, cols)
		for row := range g.rows {
			w.Dots(cols, g.depth, below(sums, row).Data, below(o.b, firstCol), below(o.a, row).Data)
		}
		g.store(w, o, sums, firstCol, cols)
	})
}

// streamed does a gemm of some rows by a transposed B as its transpose, which reads B in place.
func (c *compiler) streamed(g gemm) {
	stride := roundUp(g.rows, lineLen)
	packed := c.scratch(g.depth * stride)
	c.over(cut{g.depth, packDepth}, func(w *worker, firstTerm, terms int) {
		w.Transpose(g.rows, terms, w.rows(packed, firstTerm*stride, stride), from(g.operands(w).a, 0, firstTerm))
	})
	c.over(cut{g.cols, 8 * tileRows}, func(w *worker, firstCol, cols int) {
		o, turned, sums := g.operands(w), matrix(w.runBuffer(0), stride), matrix(w.runBuffer(1), cols)
		w.multiply(cols, g.rows, g.depth, turned, rowsOf(below(o.b, firstCol)), w.rows(packed, 0, stride), false)
		w.Transpose(cols, g.rows, sums, turned)
		g.store(w, o, sums, firstCol, cols)
	})
}

// store ends some columns of a gemm whose sums were made in another way.
func (g *gemm) store(w *worker, o operands, sums kernel.Matrix, firstCol, cols int) {
	to := from(o.c, 0, firstCol)
	if w.With(floor(false)); o.bias != nil {
		w.Run(kernel.Add, g.rows, cols, sums, sums, matrix(o.bias[firstCol:], 0))
	}
	if o.addend != nil {
		w.Run(kernel.Add, g.rows, cols, to, sums, matrix(o.addend[firstCol:], to.Stride))
	} else {
		w.Run(kernel.Copy, g.rows, cols, to, sums)
	}
	if g.finish != nil {
		g.finish(w, to, 0, g.rows, firstCol, cols)
	}
}

func (c *compiler) projectInputGrad(op ops.ConvInputGrad, in []*plan.Tensor) {
	dy, weights, addend, dx, activated := in[0], in[1], c.addend, c.out, c.activated
	inputs, outputs := op.In.C, op.Out.C
	g := gemm{rows: op.In.N, cols: inputs, depth: outputs, operands: func(w *worker) operands {
		return operands{a: w.rows(dy, 0, outputs), b: w.rows(weights, 0, inputs), c: w.rows(dx, 0, inputs), addend: w.at(addend, 0)}
	}}
	if activated != nil {
		g.finish = func(w *worker, block kernel.Matrix, firstRow, rows, firstCol, cols int) {
			w.Run(kernel.GELUGrad, rows, cols, block, block, w.rows(activated, firstRow*inputs+firstCol, inputs))
		}
	}
	c.gemm(g)
}

func (c *compiler) projectWeightGrad(op ops.ConvFilterGrad, in []*plan.Tensor) {
	x, dy, dw, db, inputs, outputs := in[0], in[1], c.out, c.biasSums, op.In.C, op.Out.C
	c.gemm(gemm{rows: outputs, cols: inputs, depth: op.In.N, transposedA: true, operands: func(w *worker) operands {
		return operands{a: w.rows(dy, 0, outputs), b: w.rows(x, 0, inputs), c: w.rows(dw, 0, inputs), sums: w.at(db, 0)}
	}})
}
