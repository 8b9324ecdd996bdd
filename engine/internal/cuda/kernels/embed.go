package kernels

import (
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
)

func init() {
	register(embedding)
	register(embedGrad)
}

func embedding(_ Target, c *Call, op ops.Embed) []Launch {
	p := packsOf(c.Out[0].Type, c.Out[0].Len(), op.Width)
	l := p.launch("embed", "embed", Tensors{c.Out[0], c.In[0], c.In[1], c.In[2], c.optionalIn(3)}, struct {
		packs              uint32
		rowPacks, length   divisor
		stride, vocabulary uint32
	}{uint32(p.count), divideBy(op.Width / p.width), divideBy(op.Length), uint32(op.Stride), uint32(op.Vocabulary)})
	l.Cost = byteFLOPs * 3 * float64(c.Out[0].Bytes()) // little of the table is read
	return []Launch{l}
}

// As in embed.cu. The work of sorting a piece is the square of its length.
const sortedPiece, sortingWarpTokens, sortedRun = 8192, 8, 16

func embedGrad(_ Target, c *Call, op ops.EmbedGrad) (launches []Launch) {
	table, dy, rows := c.Out[0], c.In[1], op.Rows()
	if !op.Onto {
		launches = append(launches, Zero(table))
	}
	sorted := c.NewScratch(dtype.I32, rows, 2)
	carries := c.NewScratch(dtype.F32, ceilDiv(min(rows, sortedPiece), sortedRun), op.Width)
	launches = append(launches, newLaunch(typed("embed", "embed_sort", dy.Type),
		ceilDiv(rows, sortingWarpTokens*blockThreads/warpThreads), Tensors{sorted, c.In[0]}, uint32(rows)))

	for first := 0; first < rows; first += sortedPiece {
		entries := min(sortedPiece, rows-first)
		p := packsOf(dy.Type, ceilDiv(entries, sortedRun)*op.Width, op.Width)
		for _, name := range []string{"embed_grad", "embed_carry"} {
			l := p.launch("embed", name, Tensors{table, carries, sorted.Rows(first, entries, 2), dy}, struct {
				entries    uint32
				rowPacks   divisor
				vocabulary uint32
			}{uint32(entries), divideBy(op.Width / p.width), uint32(op.Vocabulary)})
			l.Cost = byteFLOPs * sortedRun * float64(carries.Bytes())
			launches = append(launches, l)
		}
	}
	return launches
}
