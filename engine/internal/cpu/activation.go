package cpu

import (
	"math"

	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).gelu)
	register((*compiler).geluGrad)
	register((*compiler).swiGLU)
	register((*compiler).swiGLUGrad)
	register((*compiler).rotary)
}

// tokenBlocks cuts tokens into tasks for an op that only streams through memory.
func tokenBlocks(t ops.Tokens) cut { return cut{t.Rows(), ceilDiv(taskLen, t.Width)} }

func (c *compiler) gelu(_ ops.GELU, in []*plan.Tensor) {
	c.perElement(in[0], func(w *worker, y kernel.Matrix, first, length int) {
		w.Run(kernel.GELU, 1, length, y, w.row(in[0], first))
	})
}

func (c *compiler) geluGrad(_ ops.GELUGrad, in []*plan.Tensor) {
	c.perElement(in[0], func(w *worker, dx kernel.Matrix, first, length int) {
		w.Run(kernel.GELUGrad, 1, length, dx, w.row(in[0], first), w.row(in[1], first))
	})
}

// halves returns the first and the second halves of a tensor's rows, from a row on.
func (w *worker) halves(t *plan.Tensor, row, halfWidth int) (first, second kernel.Matrix) {
	return w.rows(t, 2*row*halfWidth, 2*halfWidth), w.rows(t, (2*row+1)*halfWidth, 2*halfWidth)
}

func (c *compiler) swiGLU(op ops.SwiGLU, in []*plan.Tensor) {
	y := c.out
	c.over(tokenBlocks(op.Tokens), func(w *worker, row, rows int) {
		gate, up := w.halves(in[0], row, op.Width)
		w.Run(kernel.SwiGLU, rows, op.Width, w.rows(y, row*op.Width, op.Width), gate, up)
	})
}

func (c *compiler) swiGLUGrad(op ops.SwiGLUGrad, in []*plan.Tensor) {
	dy, x, dx := in[0], in[1], c.out
	c.overwrite(x)
	c.over(tokenBlocks(op.Tokens), func(w *worker, row, rows int) {
		gate, up := w.halves(x, row, op.Width)
		dGate, dUp := w.halves(dx, row, op.Width)
		w.Run(kernel.SwiGLUGrad, rows, op.Width, dGate, dUp, w.rows(dy, row*op.Width, op.Width), gate, up)
	})
}

// rotary takes a position in each task, so that its sines serve every head of every sequence.
func (c *compiler) rotary(op ops.Rotary, in []*plan.Tensor) {
	x, step, y, width, half := in[0], in[1], c.out, op.QKV().Width, op.HeadWidth/2
	frequencies := make([]float64, half)
	for pair := range frequencies {
		frequencies[pair] = op.Frequency(pair)
	}
	c.overwrite(x)
	c.phase(op.Length, func(w *worker, token int) {
		cos, sin, position := w.runBuffer(0), w.runBuffer(1), int(ops.StepOf(w.at(step, 0)).Position)+token
		for pair, frequency := range frequencies {
			s, c := math.Sincos(float64(position) * frequency)
			sin[pair], cos[pair] = float32(s), float32(c)
		}
		for sequence := range op.Batch {
			firstHead, turned := (sequence*op.Length+token)*width/op.HeadWidth, op.Queries+op.Keys
			toA, toB := w.halves(y, firstHead, half)
			a, b := w.halves(x, firstHead, half)
			w.Run(kernel.Rotate, turned, half, toA, toB, a, b, matrix(cos, 0), matrix(sin, 0))
			w.Run(kernel.Copy, op.Keys, op.HeadWidth, below(toA, turned), below(a, turned))
		}
	})
}
