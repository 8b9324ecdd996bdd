package cpu

import (
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).embed)
	register((*compiler).embedGrad)
}

func (c *compiler) embed(op ops.Embed, in []*plan.Tensor) {
	y := c.out
	c.over(tokenBlocks(op.Tokens), func(w *worker, row, rows int) {
		tokens, first := ops.Ints(w.at(in[0], 0)), int(ops.StepOf(w.at(in[1], 0)).Position)
		w.With(floor(false))
		for i := row; i < row+rows; i++ {
			position := first + i%op.Length
			to, token := w.row(y, i*op.Width), w.row(in[2], int(tokens[i/op.Length*op.Stride+position])*op.Width)
			if op.Positions {
				w.Run(kernel.Add, 1, op.Width, to, token, w.row(in[3], position*op.Width))
			} else {
				w.Run(kernel.Copy, 1, op.Width, to, token)
			}
		}
	})
}

// embedGrad gives each task its own rows of the table, to which it adds the tokens in their order.
func (c *compiler) embedGrad(op ops.EmbedGrad, in []*plan.Tensor) {
	table := c.out
	c.over(evenly(op.Vocabulary, ceilDiv(op.Vocabulary, c.threads), 1), func(w *worker, first, rows int) {
		if !op.Onto {
			w.Run(kernel.Zero, 1, rows*op.Width, w.row(table, first*op.Width))
		}
		w.With(kernel.Scalars{1})
		for i, token := range ops.Ints(w.at(in[0], 0)) {
			if row := int(token); row >= first && row < first+rows {
				w.Run(kernel.AddScaled, 1, op.Width, w.row(table, row*op.Width), w.row(in[1], i*op.Width))
			}
		}
	})
}
