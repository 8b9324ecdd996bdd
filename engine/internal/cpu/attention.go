package cpu

import (
	"math"

	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).attention)
	register((*compiler).attentionGrad)
}

// Attention takes one block of a head's queries at a time. Its scores have a row for each key and
// a column for each query, so that the softmax runs down the columns, a vector of queries at once.
const (
	maxBlockQueries = 64
	// blockKeys is how many rows of scores the gradient works on while they stay in cache.
	blockKeys = 16 * tileRows
)

// future is added to the scores of a block's own keys. It hides those that come after the query.
var future = func() (mask [maxBlockQueries * maxBlockQueries]float32) {
	for i := range mask {
		if key, query := i/maxBlockQueries, i%maxBlockQueries; key > query {
			mask[i] = float32(math.Inf(-1))
		}
	}
	return mask
}()

// attention is what the passes have in common.
type attention struct {
	ops.Attention
	qkv, step *plan.Tensor
	queries   cut // into blocks
	// stride is that of a head's rows in the scratch, of which each thread has its own part.
	stride, perThread int
	scratch           *plan.Tensor
}

// newAttention sets aside scratch for so many values per key and thread.
func (c *compiler) newAttention(op ops.Attention, qkv, step *plan.Tensor, heads, scores int) *attention {
	a := &attention{Attention: op, qkv: qkv, step: step, stride: roundUp(op.HeadWidth, lineLen), queries: cut{op.Length, maxBlockQueries}}
	if op.Length <= 2*maxBlockQueries { // whole blocks would be largely hidden
		a.queries.size /= 2
	}
	a.perThread = op.Length * (heads*a.stride + scores)
	a.scratch = c.scratch(c.threads * a.perThread)
	return a
}

// head returns the part of a tensor's rows that starts at a column, from a sequence's token on.
func (a *attention) head(w *worker, t *plan.Tensor, sequence, token, column int) kernel.Matrix {
	width := t.Len() / (a.Batch * a.Length)
	return w.rows(t, (sequence*a.Length+token)*width+column, width)
}

// own returns one of the thread's matrices with a row for each key.
func (a *attention) own(w *worker, index int) kernel.Matrix {
	return w.rows(a.scratch, w.index*a.perThread+index*a.Length*a.stride, a.stride)
}

// gather copies a head's first keys, with the scale, and its values to where they lie close together.
func (a *attention) gather(w *worker, sequence, head, count int) (keys, values kernel.Matrix) {
	_, key, value := a.Columns(head)
	keys, values = a.own(w, 0), a.own(w, 1)
	w.scale(count, a.HeadWidth, keys, a.head(w, a.qkv, sequence, 0, key), float32(a.Scale()))
	w.Run(kernel.Copy, count, a.HeadWidth, values, a.head(w, a.qkv, sequence, 0, value))
	return keys, values
}

// block is some queries of one head.
type block struct{ sequence, head, first, queries int }

// score multiplies some keys by a block's transposed queries.
func (a *attention) score(w *worker, b block, firstKey, count int, scores, keys, queries kernel.Matrix) {
	w.multiply(count, b.queries, a.HeadWidth, scores, rowsOf(below(keys, firstKey)), queries, false)
	if own := max(firstKey, b.first); own < firstKey+count {
		hidden := below(scores, own-firstKey)
		w.With(floor(false))
		w.Run(kernel.Add, firstKey+count-own, b.queries, hidden, hidden, below(matrix(future[:], maxBlockQueries), own-b.first))
	}
}

// drop applies dropout to a block's rows for some keys.
func (a *attention) drop(w *worker, b block, firstKey, count int, weights kernel.Matrix) {
	if a.Rate == 0 {
		return
	}
	key := a.HeadKey(ops.StepOf(w.at(a.step, 0)), b.sequence, b.head)
	for i := range count {
		row := below(weights, i)
		w.With(dropping(a.Mask, key, uint32(b.first*a.Length+firstKey+i), uint32(a.Length))).Run(kernel.Dropout, 1, b.queries, row, row)
	}
}

func (c *compiler) attention(op ops.Attention, in []*plan.Tensor) {
	c.attend(op, in[0], in[1], c.call.Out[1])
}

// attend shares a head's blocks among several tasks if there are few heads. The logs of the denominators may be nil.
func (c *compiler) attend(op ops.Attention, qkv, step, logSums *plan.Tensor) {
	a, y := c.newAttention(op, qkv, step, 2, maxBlockQueries), c.out
	heads := op.Batch * op.Queries
	shares := min(ceilDiv(leastTasksPerThread*c.threads, heads), a.queries.pieces())
	c.phase(heads*shares, func(w *worker, task int) {
		b := block{sequence: task / shares / op.Queries, head: task / shares % op.Queries}
		keys, values := a.gather(w, b.sequence, b.head, op.Length)
		for i := task % shares; i < a.queries.pieces() && !w.stopped(); i += shares {
			b.first, b.queries = a.queries.piece(i)
			a.forward(w, b, keys, values, y, w.at(logSums, task/shares*op.Length+b.first))
		}
	})
}

func (a *attention) forward(w *worker, b block, keys, values kernel.Matrix, y *plan.Tensor, logSums []float32) {
	count, column, free := b.first+b.queries, b.head*a.HeadWidth, w.workspace
	queries, scores := take(&free, a.HeadWidth, a.queries.size), matrix(a.own(w, 2).Data, a.queries.size)
	largest, sums := matrix(take(&free, 1, maxBlockQueries).Data, 0), matrix(take(&free, 1, maxBlockQueries).Data, 0)
	w.Transpose(b.queries, a.HeadWidth, queries, a.head(w, a.qkv, b.sequence, b.first, column))
	a.score(w, b, 0, count, scores, keys, queries)

	w.Run(kernel.Copy, 1, b.queries, largest, scores)
	w.Run(kernel.Max, count, b.queries, largest, scores)
	w.Run(kernel.Zero, 1, b.queries, sums)
	w.Run(kernel.ExpColumns, count, b.queries, scores, largest, sums)
	a.drop(w, b, 0, count, scores)

	weighted := take(&free, b.queries, a.stride)
	for first := 0; first < count; first += blockKeys {
		w.multiply(b.queries, a.HeadWidth, min(blockKeys, count-first), weighted, columnsOf(below(scores, first)), below(values, first), first > 0)
	}
	for i, sum := range sums.Data[:b.queries] {
		if sums.Data[i] = 1 / sum; logSums != nil {
			logSums[i] = largest.Data[i] + float32(math.Log(float64(sum)))
		}
	}
	w.Run(kernel.ScaleRows, b.queries, a.HeadWidth, a.head(w, y, b.sequence, b.first, column), weighted, matrix(sums.Data, 1))
}

// attentionGrad takes a head of keys in each task, with all the heads of queries that share it.
func (c *compiler) attentionGrad(op ops.AttentionGrad, in []*plan.Tensor) {
	a := c.newAttention(op.Of, in[1], in[4], 4, 0)
	g := attentionGrad{attention: a, dy: in[0], y: in[2], logSums: in[3], dQKV: c.out}
	c.overwrite(a.qkv) // each part of it is copied before its gradient is written
	c.phase(a.Batch*a.Keys, func(w *worker, task int) {
		b, firstHead := block{sequence: task / a.Keys}, task%a.Keys*a.Group()
		a.gather(w, b.sequence, firstHead, a.Length)
		w.Run(kernel.Zero, 2*a.Length, a.stride, a.own(w, 2))
		for b.head = firstHead; b.head < firstHead+a.Group(); b.head++ {
			for i := 0; i < a.queries.pieces() && !w.stopped(); i++ {
				b.first, b.queries = a.queries.piece(i)
				g.backward(w, b)
			}
		}
		_, key, value := a.Columns(firstHead)
		w.scale(a.Length, a.HeadWidth, a.head(w, g.dQKV, b.sequence, 0, key), a.own(w, 2), float32(a.Scale()))
		w.Run(kernel.Copy, a.Length, a.HeadWidth, a.head(w, g.dQKV, b.sequence, 0, value), a.own(w, 3))
	})
}

type attentionGrad struct {
	*attention
	dy, y, logSums, dQKV *plan.Tensor
}

// backward writes the gradient of a block's queries, and adds to those of the keys and the values.
func (g *attentionGrad) backward(w *worker, b block) {
	free, width, size := w.workspace, g.HeadWidth, g.queries.size
	at := func(t *plan.Tensor) kernel.Matrix { return g.head(w, t, b.sequence, b.first, b.head*width) }
	bothWays := func(t *plan.Tensor) (rows, turned kernel.Matrix) {
		rows, turned = take(&free, size, g.stride), take(&free, width, size)
		w.Run(kernel.Copy, b.queries, width, rows, at(t))
		w.Transpose(b.queries, width, turned, rows)
		return rows, turned
	}
	queries, turnedQueries := bothWays(g.qkv)
	dy, turnedDy := bothWays(g.dy)
	means, dQueries := take(&free, size, 1), take(&free, size, g.stride)
	w.Run(kernel.Dot, b.queries, width, means, dy, at(g.y))

	keys, values, dKeys, dValues := g.own(w, 0), g.own(w, 1), g.own(w, 2), g.own(w, 3)
	weights, dScores := take(&free, blockKeys, size), take(&free, blockKeys, size)
	logSums := w.row(g.logSums, (b.sequence*g.Queries+b.head)*g.Length+b.first)
	for first := 0; first < b.first+b.queries; first += blockKeys {
		count := min(blockKeys, b.first+b.queries-first)
		g.score(w, b, first, count, weights, keys, turnedQueries)
		w.multiply(count, b.queries, width, dScores, rowsOf(below(values, first)), turnedDy, false)
		g.drop(w, b, first, count, dScores)
		w.Run(kernel.ScoreGrad, count, b.queries, weights, dScores, logSums, matrix(means.Data, 0))
		g.drop(w, b, first, count, weights)
		w.multiply(count, width, b.queries, below(dValues, first), rowsOf(weights), dy, true)
		w.multiply(count, width, b.queries, below(dKeys, first), rowsOf(dScores), queries, true)
		w.multiply(b.queries, width, count, dQueries, columnsOf(dScores), below(keys, first), first > 0)
	}
	w.Run(kernel.Copy, b.queries, width, at(g.dQKV), dQueries)
}
