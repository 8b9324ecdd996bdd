package cpu

import (
	"math"
	"slices"

	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() {
	register((*compiler).cachedAttention)
	register((*compiler).sample)
}

func (c *compiler) cachedAttention(op ops.CachedAttention, in []*plan.Tensor) {
	qkv, cache, step, y, width := in[0], new(*in[1]), in[2], c.out, op.HeadWidth
	cache.Dims = ops.Dims{cache.Len() + lineLen} // a product reads the last value's whole vector, and the space has room for that
	// remember adds a pass's keys and values to the cache of one head of them, and returns all that it then holds.
	remember := func(w *worker, head int) (keys, values kernel.Matrix, count int) {
		keys, values = w.rows(cache, 2*head*op.Capacity*width, width), w.rows(cache, (2*head+1)*op.Capacity*width, width)
		first, row := int(ops.StepOf(w.at(step, 0)).Position), op.QKV().Width
		_, key, value := op.Columns(head % op.Keys * op.Group())
		w.Run(kernel.Copy, op.Length, width, below(keys, first), w.rows(qkv, head/op.Keys*op.Length*row+key, row))
		w.Run(kernel.Copy, op.Length, width, below(values, first), w.rows(qkv, head/op.Keys*op.Length*row+value, row))
		return keys, values, first + op.Length
	}
	if op.Length > 1 {
		c.phase(op.Batch*op.Keys, func(w *worker, head int) { remember(w, head) })
		c.attend(ops.Attention{Heads: op.Heads}, qkv, step, nil)
		return
	}

	stride := roundUp(op.Capacity, lineLen)
	scores := c.scratch(c.threads * stride)
	c.phase(op.Batch*op.Keys, func(w *worker, task int) {
		keys, values, count := remember(w, task)
		weights := w.at(scores, w.index*stride)[:count]
		for head := task * op.Group(); head < (task+1)*op.Group(); head++ {
			query := w.at(qkv, head/op.Queries*op.QKV().Width+head%op.Queries*width)
			w.Dots(count, width, weights, keys, query)
			_, sum := w.exponentials(weights, weights, float32(op.Scale()))
			to := w.row(y, head*width)
			w.multiply(1, width, count, to, rowsOf(matrix(weights, 0)), values, false)
			w.scale(1, width, to, to, 1/sum)
		}
	})
}

// sampleLen is how many chances are added up at a time in the search for the one that is drawn.
const sampleLen = 256

func (c *compiler) sample(op ops.Sample, in []*plan.Tensor) {
	streams, total, stride := c.out, c.call.Out[1], ops.PaddedVocabulary(op.Vocabulary)
	scratch, losses := c.scratch(c.threads*stride), c.scratch(op.Streams)
	c.phase(op.Streams, func(w *worker, stream int) {
		step := ops.StepOf(w.at(in[2], 0))
		logits, chances := w.at(in[0], stream*stride)[:op.Vocabulary], w.at(scratch, w.index*stride)[:op.Vocabulary]
		largest, sum := w.exponentials(chances, logits, 1)
		token := -1
		if op.Temperature > 0 {
			_, all := w.exponentials(chances, logits, min(1/op.Temperature, math.MaxFloat32))
			token = w.passing(chances, float64(op.Draw(step, stream))*float64(all))
		}
		if token < 0 {
			token = max(slices.Index(logits, largest), 0)
		}
		ops.Ints(w.at(streams, stream*op.Capacity))[int(step.Position)+op.Ahead] = int32(token)
		w.at(losses, stream)[0] = lossOf(logits[token], largest, sum)
	})
	c.phase(1, func(w *worker, _ int) {
		w.at(total, 0)[0] = float32(sumOf(w.at(losses, 0))) * ops.StepOf(w.at(in[2], 0)).Scale
	})
}

// passing returns the first index at which the sum of the values passes a mark, or -1.
func (w *worker) passing(values []float32, mark float64) int {
	origin, sums, first := matrix(noBias[:], 0), matrix(w.workspace, 0), 0
	for ; first+sampleLen < len(values); first += sampleLen {
		w.Run(kernel.RowMoments, 1, sampleLen, origin, matrix(values[first:], 0), sums)
		if float64(sums.Data[0]) > mark {
			break
		}
		mark -= float64(sums.Data[0])
	}
	for i, value := range values[first:] {
		if mark -= float64(value); mark < 0 {
			return first + i
		}
	}
	return -1
}
