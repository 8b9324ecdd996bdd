package ops

import (
	"math"

	"gpubench-tui/engine/internal/rng"
)

// MaxHeadWidth is the widest head that the kernels take. It is that of the largest Llama.
const MaxHeadWidth = 128

// Heads is the size of an attention. A token's row of its input, qkv, holds the Queries
// heads of queries, then the Keys heads of keys, and then as many of values.
type Heads struct {
	Batch, Length int
	// Keys divides Queries: a run of query heads shares each head of keys and values.
	Queries, Keys, HeadWidth int
}

// QKV is the size of the input.
func (h Heads) QKV() Tokens { return Tokens{h.Batch, h.Length, (h.Queries + 2*h.Keys) * h.HeadWidth} }

// Out is the size of the output.
func (h Heads) Out() Tokens { return Tokens{h.Batch, h.Length, h.Queries * h.HeadWidth} }

// Group is the number of query heads that share a head of keys.
func (h Heads) Group() int { return h.Queries / h.Keys }

// Scale multiplies the products of queries and keys.
func (h Heads) Scale() float64 { return 1 / math.Sqrt(float64(h.HeadWidth)) }

// Columns returns where in a row of qkv a query head starts, and the key and the value that go with it.
func (h Heads) Columns(head int) (query, key, value int) {
	key = (h.Queries + head/h.Group()) * h.HeadWidth
	return head * h.HeadWidth, key, key + h.Keys*h.HeadWidth
}

// headView returns one head of one sequence's token at a position.
type headView func(position int) []float32

// view returns the head that starts at a column of a tensor's rows.
func (h Heads) view(tensor []float32, size Tokens, sequence, column int) headView {
	return func(position int) []float32 {
		return row(tensor, sequence*h.Length+position, size.Width)[column:][:h.HeadWidth]
	}
}

func (h Heads) views(qkv []float32, sequence, head int) (queries, keys, values headView) {
	query, key, value := h.Columns(head)
	return h.view(qkv, h.QKV(), sequence, query), h.view(qkv, h.QKV(), sequence, key), h.view(qkv, h.QKV(), sequence, value)
}

// weigh returns the softmax of a query's scores for the first keys, and the log of its denominator.
func (h Heads) weigh(query []float32, keys headView, count int) (weights []float64, logSum float64) {
	weights = make([]float64, count)
	for j := range weights {
		weights[j] = dot(query, keys(j)) * h.Scale()
	}
	return weights, softmax(weights)
}

// softmax works in place, and returns the log of its denominator.
func softmax(values []float64) (logSum float64) {
	largest, sum := math.Inf(-1), 0.0
	for _, value := range values {
		largest = max(largest, value)
	}
	for _, value := range values {
		sum += math.Exp(value - largest)
	}
	logSum = largest + math.Log(sum)
	for i, value := range values {
		values[i] = math.Exp(value - logSum)
	}
	return logSum
}

func dot(a, b []float32) (sum float64) {
	for i, value := range a {
		sum += float64(value) * float64(b[i])
	}
	return sum
}

func addScaled(to []float32, factor float64, from []float32) {
	for i, value := range from {
		to[i] += float32(factor * float64(value))
	}
}

// Attention is causal self-attention: qkv, step. Its second output, [Batch, Queries, Length], holds
// the log of each softmax's denominator, from which the gradient works the weights out again.
type Attention struct {
	Heads
	// Mask drops weights after the softmax, unless its Rate is 0.
	Mask
}

// HeadKey returns the stream that decides one head's mask. The weight of key j for query i has number i*Length + j.
func (op Attention) HeadKey(step Step, sequence, head int) rng.Key {
	return op.Key.Sub(step.Number).Sub((step.First+uint32(sequence))*uint32(op.Queries) + uint32(head))
}

func (op Attention) kept(key rng.Key, i, j int) float64 {
	if key.Bits(uint32(i*op.Length+j)) < op.Threshold() {
		return 0
	}
	return float64(op.Gain())
}

// Signature implements Op.
func (op Attention) Signature() Signature {
	return Signature{In: []Kind{Factor, Integer}, Out: []Output{{Activation, op.Out().Dims()}, {Float, Dims{op.Batch, op.Queries, op.Length}}}}
}

// Do implements Op.
func (op Attention) Do(out, in [][]float32) {
	for index := range op.Batch * op.Queries {
		sequence, head := index/op.Queries, index%op.Queries
		queries, keys, values := op.views(in[0], sequence, head)
		y, mask := op.view(out[0], op.Out(), sequence, head*op.HeadWidth), op.HeadKey(StepOf(in[1]), sequence, head)
		for i := range op.Length {
			weights, logSum := op.weigh(queries(i), keys, i+1)
			for j, weight := range weights {
				addScaled(y(i), weight*op.kept(mask, i, j), values(j))
			}
			out[1][index*op.Length+i] = float32(logSum)
		}
	}
}

// Gradient implements Differentiable.
func (op Attention) Gradient(b Backward) []Value {
	return []Value{b.Apply(AttentionGrad{op}, b.Grad[0], b.In[0], b.Out[0], b.Out[1], b.In[1])}
}

// AttentionGrad is the gradient of an Attention's qkv: dy, qkv, y, the logs of the denominators, step.
type AttentionGrad struct{ Of Attention }

// Signature implements Op.
func (op AttentionGrad) Signature() Signature {
	return signature(Activation, op.Of.QKV().Dims(), Factor, Factor, Activation, Float, Integer)
}

// Do implements Op.
func (op AttentionGrad) Do(out, in [][]float32) {
	a := op.Of
	for index := range a.Batch * a.Queries {
		sequence, head := index/a.Queries, index%a.Queries
		queries, keys, values := a.views(in[1], sequence, head)
		dQueries, dKeys, dValues := a.views(out[0], sequence, head)
		dy, y := a.view(in[0], a.Out(), sequence, head*a.HeadWidth), a.view(in[2], a.Out(), sequence, head*a.HeadWidth)
		mask := a.HeadKey(StepOf(in[4]), sequence, head)
		for i := range a.Length {
			logSum, mean := float64(in[3][index*a.Length+i]), dot(dy(i), y(i))
			for j := range i + 1 {
				weight, kept := math.Exp(dot(queries(i), keys(j))*a.Scale()-logSum), a.kept(mask, i, j)
				dScore := weight * (kept*dot(dy(i), values(j)) - mean) * a.Scale()
				addScaled(dValues(j), weight*kept, dy(i))
				addScaled(dQueries(i), dScore, keys(j))
				addScaled(dKeys(j), dScore, queries(i))
			}
		}
	}
}

// CachedAttention is Attention in generation: qkv, cache, step. It puts the keys and values in the cache from
// the step's Position on, and attends to all that the cache then holds. A pass of several tokens starts at
// position 0. The second output is the new cache, which in a plan is the same memory as the old one.
type CachedAttention struct {
	Heads
	// Capacity is the number of positions in the cache.
	Capacity int
}

// CacheDims are those of the cache: for each sequence and head of keys, all its keys and then all its values.
func (op CachedAttention) CacheDims() Dims {
	return Dims{op.Batch, op.Keys, 2, op.Capacity, op.HeadWidth}
}

// Signature implements Op.
func (op CachedAttention) Signature() Signature {
	return Signature{In: []Kind{Factor, Activation, Integer}, Out: []Output{{Activation, op.Out().Dims()}, {Activation, op.CacheDims()}}}
}

// Do implements Op.
func (op CachedAttention) Do(out, in [][]float32) {
	copy(out[1], in[1])
	first := int(StepOf(in[2]).Position)
	for index := range op.Batch * op.Queries {
		sequence, head := index/op.Queries, index%op.Queries
		cached := func(part int) headView {
			start := (index/op.Group()*2 + part) * op.Capacity
			return func(position int) []float32 { return row(out[1], start+position, op.HeadWidth) }
		}
		queries, keys, values := op.views(in[0], sequence, head)
		y := op.view(out[0], op.Out(), sequence, head*op.HeadWidth)
		for i := range op.Length {
			copy(cached(0)(first+i), keys(i))
			copy(cached(1)(first+i), values(i))
			weights, _ := op.weigh(queries(i), cached(0), first+i+1)
			for j, weight := range weights {
				addScaled(y(i), weight, cached(1)(j))
			}
		}
	}
}
