package graph

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/internal/text"
)

// The layers of a language model. Its activations are images of one line: N sequences of W tokens.

func (v Value) tokens() ops.Tokens {
	return ops.Tokens{Batch: v.Shape.N, Length: v.Shape.W, Width: v.Shape.C}
}

func (v Value) widened(width int) ops.Shape {
	v.Shape.C = width
	return v.Shape
}

// countFLOPs sets the current layer's FLOPs by nanoGPT's formula: for each token,
// two forward and four backward for each of the values that it is multiplied by.
func (b *Builder) countFLOPs(values int) {
	layer := b.layer()
	layer.ForwardFLOPs = 2 * int64(values) * int64(layer.Out.W)
	layer.TrainFLOPs = 3 * layer.ForwardFLOPs
}

// Table is a row of weights for each token of a vocabulary.
type Table struct {
	vocabulary int
	node       *gorgonia.Node
}

func (b *Builder) table(vocabulary, width int) Table {
	shape := ops.Shape{N: vocabulary, H: 1, W: 1, C: width}
	node := b.parameter(Embedding, shape, ops.Dims{ops.PaddedVocabulary(vocabulary), width})
	b.layer().Parameters = shape.Len()
	b.countFLOPs(shape.Len())
	return Table{vocabulary, node}
}

// Embed turns tokens into activations. With a name for them, it adds learnt positions.
func (b *Builder) Embed(name, positions string, tokens Value, vocabulary, width int) (Value, Table) {
	if !b.begin(name, "embedding", tokens.widened(width)) {
		return Value{}, Table{}
	}
	table := b.table(vocabulary, width)
	op := ops.Embed{Tokens: tokens.tokens(), Vocabulary: vocabulary, Stride: b.context, Positions: positions != ""}
	op.Width = width
	if b.pass.Mode == plan.Generate {
		op.Stride = b.generation.Capacity
	}
	inputs := gorgonia.Nodes{tokens.node, b.step, table.node}
	if op.Positions && b.begin(positions, "positions", op.Shape()) {
		inputs = append(inputs, b.parameter(Embedding, ops.Shape{N: b.context, H: 1, W: 1, C: width}, ops.Dims{b.context, width}))
	}
	return b.output(op, inputs...), table
}

// Project adds a dense layer that takes each token on its own.
func (b *Builder) Project(name string, x Value, linear Linear) Value {
	if !b.begin(name, "dense", x.widened(linear.Outputs)) {
		return Value{}
	}
	y := b.linear(x, perToken(x, linear.Outputs), DenseWeights, ops.Shape{N: linear.Outputs, H: 1, W: 1, C: x.Shape.C}, linear)
	b.countFLOPs(b.layer().Parameters)
	return y
}

func perToken(x Value, outputs int) ops.Geometry {
	return ops.Square(1, 1, 0).Slide(ops.Shape{N: x.tokens().Rows(), H: 1, W: 1, C: x.Shape.C}, outputs)
}

// LayerNorm adds a norm with the op's settings.
func (b *Builder) LayerNorm(name string, x Value, op ops.LayerNorm) Value {
	if !b.begin(name, map[bool]string{false: "layernorm", true: "rmsnorm"}[op.RMS], x.Shape) {
		return Value{}
	}
	op.Tokens = x.tokens()
	shape := ops.Shape{N: op.Width, H: 1, W: 1, C: 1}
	inputs := gorgonia.Nodes{x.node, b.parameter(Gain, shape, ops.Dims{op.Width})}
	if op.Bias {
		inputs = append(inputs, b.parameter(Bias, shape, ops.Dims{op.Width}))
	}
	b.countFLOPs(b.layer().Parameters)
	return b.output(op, inputs...)
}

// GELU adds GPT-2's activation.
func (b *Builder) GELU(name string, x Value) Value {
	return b.Apply(name, "gelu", ops.GELU{Tokens: x.tokens()}, x)[0]
}

// SwiGLU adds Llama's activation, which halves the width.
func (b *Builder) SwiGLU(name string, x Value) Value {
	op := ops.SwiGLU{Tokens: x.tokens()}
	op.Width /= 2
	return b.Apply(name, "swiglu", op, x)[0]
}

// Attention is the settings of an attention layer.
type Attention struct {
	Heads, KeyHeads int
	// RotaryTheta is 0 for no rotary positions.
	RotaryTheta float64
	Dropout     float64
}

// Attend adds causal self-attention. Each row of qkv is laid out as ops.Heads says.
func (b *Builder) Attend(name string, qkv Value, a Attention) Value {
	heads := ops.Heads{
		Batch: qkv.Shape.N, Length: qkv.Shape.W, Queries: a.Heads, Keys: a.KeyHeads, HeadWidth: qkv.Shape.C / (a.Heads + 2*a.KeyHeads),
	}
	if !b.begin(name, "attention", heads.Out().Shape()) {
		return Value{}
	}
	b.countFLOPs(2 * heads.Length * heads.Out().Width)
	if a.RotaryTheta > 0 {
		qkv.node = b.add(ops.Rotary{Heads: heads, Theta: a.RotaryTheta}, qkv.node, b.step)
	}
	if b.pass.Mode != plan.Generate {
		return b.output(ops.Attention{Heads: heads, Mask: b.mask(name, a.Dropout)}, qkv.node, b.step)
	}

	op := ops.CachedAttention{Heads: heads, Capacity: b.generation.Capacity}
	if !b.check(checkSize("key-value cache", ops.Shape{N: op.Batch, H: op.Capacity, W: op.HeadWidth, C: 2 * op.Keys})) {
		return Value{}
	}
	cache := plan.Tensor{Space: plan.Cache, Offset: b.sizes[plan.Cache], Dims: op.CacheDims()}
	b.sizes[plan.Cache] += plan.AlignHalves(cache.Bytes())
	outputs := b.addAll(op, qkv.node, b.source(name+"/cache", cache), b.step)
	b.sink(outputs[1], cache)
	return Value{Shape: heads.Out().Shape(), node: outputs[0]}
}

// Last keeps only each sequence's last token in generation, where no other reaches the head.
func (b *Builder) Last(name string, x Value) Value {
	if b.pass.Mode != plan.Generate || x.Shape.W <= 1 {
		return x
	}
	in := ops.Shape{N: x.Shape.N, H: 1, W: 1, C: x.Shape.SampleLen()}
	return b.Apply(name, "slice", ops.Slice{In: in, First: in.C - x.Shape.C, Channels: x.Shape.C}, x)[0]
}

// Head ends a language model, with the embedding's weights if it is tied. It returns
// the loss of the labels or, in generation, adds a token to each of the streams.
func (b *Builder) Head(name string, x, streams Value, embedding Table, tied bool) Value {
	if !b.begin(name, "head", x.Shape) {
		return Value{}
	}
	b.layer().Out.C = embedding.vocabulary // no tensor of this size is made, so it has no limit
	weights, padded := embedding, ops.PaddedVocabulary(embedding.vocabulary)
	if !tied {
		weights = b.table(embedding.vocabulary, x.Shape.C)
	}
	if b.pass.Mode != plan.Generate {
		op := ops.HeadLoss{Tokens: x.tokens(), Vocabulary: weights.vocabulary, Grads: b.pass.Mode == plan.Train}
		return Value{node: b.loss(op, op.Rows(), x.node, weights.node)}
	}

	b.check(checkSize("output", x.widened(padded)))
	logits := b.add(ops.Conv{Geometry: perToken(x, padded)}, x.node, weights.node)
	b.sink(logits, b.whole(plan.Logits, dtype.F32, x.Shape.N, padded))
	outputs := b.addAll(ops.Sample{
		Streams: x.Shape.N, Vocabulary: weights.vocabulary, Capacity: b.generation.Capacity, Ahead: b.pass.Tokens,
		Temperature: b.generation.Temperature, Key: rng.New(b.seed, rng.Generate),
	}, logits, streams.node, b.step)
	b.sink(outputs[0], b.Sources[streams.node])
	b.result(outputs[1], plan.ResultLoss)
	return Value{}
}

// A plan grows with the pieces that its loss is taken in, so a batch's tokens and logits have limits.
const maxBatchTokens, maxBatchLogits = 1 << 22, 1 << 37

// tokenInput returns a batch of tokens or, in generation, the streams. Each token has so many logits.
func (b *Builder) tokenInput(shape ops.Shape, logits int) Value {
	if b.pass.Mode != plan.Generate {
		if most := min(maxBatchTokens, maxBatchLogits/logits); shape.Len() > most {
			b.err = fmt.Errorf("a batch of %s tokens is %w: with this vocabulary the limit is %s", text.Count(shape.Len()), ErrTooLarge, text.Count(most))
			return Value{}
		}
		return b.input(shape, dtype.I32)
	}
	shape.W = b.pass.Tokens
	return Value{Shape: shape, node: b.source("streams", b.whole(plan.Streams, dtype.I32, shape.N, b.generation.Capacity))}
}
