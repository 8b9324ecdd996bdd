package kernels

import (
	"math"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

func init() { register(cachedAttention) }

// cachedAttention needs the old cache and the new one to be the same memory.
func cachedAttention(t Target, c *Call, op ops.CachedAttention) []Launch {
	if op.Length == 1 {
		return t.decode(c, op)
	}
	prompt := t.attend(c, ops.Attention{Heads: op.Heads}, nil, nil)
	if prompt == nil {
		return nil
	}
	return append(prompt, fillCache(c, op))
}

func fillCache(c *Call, op ops.CachedAttention) Launch {
	p := packsOf(c.In[0].Type, op.QKV().Rows()*2*op.Keys*op.HeadWidth, op.HeadWidth)
	return p.launch("attention_cache", "cache_fill", Tensors{c.Out[1], c.In[0]}, struct {
		packs                    uint32
		headPacks, heads, length divisor
		queries, capacity        uint32
	}{uint32(p.count), divideBy(op.HeadWidth / p.width), divideBy(2 * op.Keys), divideBy(op.Length), uint32(op.Queries), uint32(op.Capacity)})
}

const (
	// As in attention_cache.cu: the positions that a thread loads at once, and the query heads that share them in decode_grouped.
	decodeInFlight, decodeSharers = 4, 4
	// decodeResident blocks on each multiprocessor have enough loads in flight to keep the memory busy.
	decodeResident = 4
	// mostDecodeSplits keeps the join short.
	mostDecodeSplits = 64
)

// decode is the pass of one token. The launches suit every position, which the kernels read from the step.
func (t Target) decode(c *Call, op ops.CachedAttention) []Launch {
	element := c.In[0].Type
	p := packsOf(element, op.HeadWidth)
	kernel, blocks := p.kernel("attention_cache", "decode"), op.Batch*op.Queries
	if p.wide() && op.Group() > 1 {
		kernel, blocks = typed("attention_cache", "decode_grouped", element), op.Batch*op.Keys*ceilDiv(op.Group(), decodeSharers)
	}
	lanes := 1
	for lanes*packBytes < op.HeadWidth*element.Bytes() {
		lanes *= 2
	}
	round := attentionThreads / lanes * decodeInFlight
	splits := min(ceilDiv(decodeResident*t.Multiprocessors, blocks), ceilDiv(op.Capacity, round), mostDecodeSplits)

	var partials *plan.Tensor
	if splits > 1 {
		partials = c.NewScratch(dtype.F32, op.Batch, op.Queries, splits, op.HeadWidth+2)
	}
	l := newLaunch(kernel, blocks, Tensors{c.Out[0], c.Out[1], c.In[0], c.In[2], partials}, struct {
		queries, keys, width, capacity uint32
		lanes, round, splits           uint32
		scale                          float32
	}{
		uint32(op.Queries), uint32(op.Keys), uint32(op.HeadWidth), uint32(op.Capacity),
		uint32(lanes), uint32(round), uint32(splits), float32(op.Scale() * math.Log2E),
	})
	l.Grid[1], l.Threads = splits, attentionThreads
	if splits == 1 {
		return []Launch{l}
	}
	join := l
	join.Kernel, join.Grid = typed("attention_cache", "decode_join", element), [3]int{op.Batch * op.Queries, 1, 1}
	join.Cost = byteFLOPs * float64(partials.Bytes())
	return []Launch{l, join}
}
