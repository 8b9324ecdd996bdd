// Package graph builds models as Gorgonia graphs of the ops in package ops,
// lets Gorgonia derive their gradients, and lowers the result to a plan.
package graph

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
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
)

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
	ForwardFLOPs, TrainFLOPs int64
}

// Layout is what all of a model's passes have in common.
type Layout struct {
	Layers []Layer
	Stored []Stored
	// Sizes holds those of Params and Running.
	Sizes plan.Sizes
}

// Model is a network of any batch size.
type Model struct {
	Layout
	// Input is the shape of a batch of the least size; Logits counts each sample's outputs.
	Input  ops.Shape
	Logits int
	define Definition
}

// NewModel checks a definition, for an input of input.N samples, and lays out its weights.
func NewModel(input ops.Shape, define Definition) (*Model, error) {
	b := newBuilder(plan.Pass{Mode: plan.Infer, Batch: input.N}, 0)
	logits := define(b, b.input(input))
	if b.err != nil {
		return nil, b.err
	}
	return &Model{Layout: b.layout, Input: input, Logits: logits.Shape.SampleLen(), define: define}, nil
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

// Graph builds one pass. The seed keys its dropout.
func (m *Model) Graph(pass plan.Pass, seed uint64) (*Graph, error) {
	b := newBuilder(pass, seed)
	input := m.Input
	input.N = pass.Batch
	loss := b.score(m.define(b, b.input(input)))
	if b.err != nil {
		return nil, b.err
	}
	b.sizes.Cover(m.Sizes)
	if pass.Mode == plan.Infer {
		return b.Graph, nil
	}

	grads, err := gorgonia.Grad(loss, b.params...)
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
