// Package graph builds models as Gorgonia graphs of the ops in package ops,
// lets Gorgonia derive their gradients, and lowers the result to a plan.
package graph

import (
	"cmp"
	"fmt"

	"gorgonia.org/gorgonia"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/presets"
)

// Definition adds a model's layers to a builder, from its input to its logits.
type Definition func(b *Builder, x Value) Value

// Role says what a stored tensor is for.
type Role int

// The roles.
const (
	Filters      Role = iota // of a convolution: OHWI
	DenseWeights             // units by the HWC input that is flattened
	Bias
	Affine       // of batch norm: C scales, then C shifts
	RunningStats // of batch norm: C means, then C variances
	Free         // an activation that is learnt directly
	Embedding    // a row for each token or position. Its Dims count the rows of padding, and its Shape does not
	Gain         // of a layer norm
)

func (r Role) isMatrix() bool { return r == Filters || r == DenseWeights || r == Embedding }

// Stored is a tensor that lasts from step to step.
type Stored struct {
	plan.Tensor // in Params or Running
	Layer       string
	Role        Role
	// Shape is that of the layer's weights, for a Bias too; N counts output channels.
	Shape ops.Shape
}

// Layer describes one layer, for one sample.
type Layer struct {
	Name, Kind string
	Out        ops.Shape
	Parameters int
	// ForwardFLOPs and TrainFLOPs count the multiplications and additions of
	// convolutions and dense layers: forward alone, and with the gradients.
	// A language model's add up to nanoGPT's formula instead.
	ForwardFLOPs, TrainFLOPs int64
}

// Layout is what all of a model's passes have in common.
type Layout struct {
	Layers []Layer
	Stored []Stored
	// Sizes holds those of Params and Running.
	Sizes plan.Sizes
	// MatrixBytes is the start of Params that holds the filters and matrices, which are all that weight decay shrinks.
	MatrixBytes int
}

// Model is a network of any batch size.
type Model struct {
	Layout
	// Input is the shape of a batch of the least size; Logits counts each sample's outputs.
	Input  ops.Shape
	Logits int
	// Transformer is the settings of a language model, with its vocabulary. It is nil for a classifier.
	Transformer *presets.Transformer

	define     Definition
	generation Generation
}

// Generation is what the Generate passes of a model have in common.
type Generation struct {
	// Capacity is the length of each stream, the prompt included. It is at most the model's context.
	Capacity    int
	Temperature float32
}

// NewModel checks a definition, for an input of input.N samples, and lays out its weights.
func NewModel(input ops.Shape, define Definition) (*Model, error) {
	return (&Model{Input: input, define: define}).layOut()
}

// NewLanguageModel is NewModel for a definition that takes tokens and ends with a Head.
// Only its Generate passes leave logits: those of each stream's last token.
func NewLanguageModel(settings presets.Transformer, define Definition) (*Model, error) {
	return (&Model{
		Input: ops.Shape{N: 1, H: 1, W: settings.Context, C: 1}, Logits: ops.PaddedVocabulary(settings.Vocabulary),
		Transformer: &settings, define: define,
	}).layOut()
}

func (m *Model) layOut() (*Model, error) {
	b := m.newBuilder(plan.Pass{Mode: plan.Infer, Batch: m.Input.N}, 0)
	out := m.build(b)
	if b.err != nil {
		return nil, b.err
	}
	m.Layout, m.Logits = b.layout, cmp.Or(m.Logits, out.Shape.SampleLen())
	for i, stored := range m.Stored { // only now is it known where the matrices end
		if stored.Space == plan.Params && !stored.Role.isMatrix() {
			m.Stored[i].Offset += m.MatrixBytes
		}
	}
	return m, nil
}

// build returns a classifier's logits, or a language model's loss.
func (m *Model) build(b *Builder) Value {
	input := m.Input
	if input.N = b.pass.Batch; m.Transformer != nil {
		return m.define(b, b.tokenInput(input, m.Logits))
	}
	return m.define(b, b.input(input, dtype.F32))
}

// Generating returns the same language model, able to take Generate passes too.
func (m Model) Generating(generation Generation) *Model {
	m.generation = generation
	return &m
}

// Labels is the number of labels in one sample.
func (m *Model) Labels() int {
	if m.Transformer != nil {
		return m.Transformer.Context
	}
	return 1
}

// Parameters counts the model's trainable values.
func (m *Model) Parameters() int {
	total := 0
	for _, layer := range m.Layers {
		total += layer.Parameters
	}
	return total
}

// Graph is one pass over a model, with its gradients if it trains.
type Graph struct {
	Expr *gorgonia.ExprGraph
	// Sources are the nodes that a pass is given, and Sinks those that it
	// must produce, each with its place in memory.
	Sources map[*gorgonia.Node]plan.Tensor
	Sinks   map[*gorgonia.Node][]plan.Tensor
	// Precision is that of the plan that Lower makes, and where the nodes round if the graph itself is run.
	Precision dtype.Precision
	pass      plan.Pass
	sizes     plan.Sizes
}

// Graph builds one pass. The seed keys its dropout and its sampling.
func (m *Model) Graph(pass plan.Pass, seed uint64) (*Graph, error) {
	b := m.newBuilder(pass, seed)
	out := m.build(b)
	loss := out.node
	if m.Transformer == nil {
		loss = b.score(out)
	}
	if b.err != nil {
		return nil, b.err
	}
	b.sizes.Cover(m.Sizes)
	if pass.Mode != plan.Train {
		return b.Graph, nil
	}

	// gorgonia.Grad would start from a constant that all graphs share, and that it writes to.
	one := gorgonia.NewScalar(b.Expr, gorgonia.Float32, gorgonia.WithName("one"), gorgonia.WithValue(float32(1)))
	grads, err := gorgonia.Backpropagate(gorgonia.Nodes{loss}, gorgonia.Nodes{one}, b.params)
	if err != nil {
		return nil, fmt.Errorf("deriving the gradients: %w", err)
	}
	for i, grad := range grads {
		place := b.Sources[b.params[i]]
		place.Space = plan.Grads
		b.sink(grad, place)
	}
	b.sizes[plan.Grads], b.sizes[plan.Stats] = m.Sizes[plan.Params], m.Sizes[plan.Running]
	return b.Graph, nil
}
