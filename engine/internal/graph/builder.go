package graph

import (
	"errors"
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/internal/text"
)

// MaxElements bounds every tensor, and all the weights together, so that
// kernels can index them with 32 bits and room to spare.
const MaxElements = 2_000_000_000

// ErrTooLarge is wrapped by the error of a tensor beyond MaxElements.
var ErrTooLarge = errors.New("too large")

// LayerError is a fault in one layer of a definition.
type LayerError struct {
	Index int // among the model's Layers
	Name  string
	Err   error
}

func (e *LayerError) Error() string { return fmt.Sprintf("layer %s: %v", e.Name, e.Err) }

func (e *LayerError) Unwrap() error { return e.Err }

// Value is an activation in a graph that is being built.
type Value struct {
	Shape ops.Shape
	node  *gorgonia.Node
}

// Builder adds layers to a graph. After an error its methods do nothing, so
// that a definition reads as a plain list of layers.
type Builder struct {
	*Graph
	layout  Layout
	params  gorgonia.Nodes
	step    *gorgonia.Node
	dropout rng.Key
	err     error
}

func newBuilder(pass plan.Pass, seed uint64) *Builder {
	b := &Builder{dropout: rng.New(seed, rng.Dropout), Graph: &Graph{
		Expr:    gorgonia.NewGraph(),
		Sources: make(map[*gorgonia.Node]plan.Tensor),
		Sinks:   make(map[*gorgonia.Node]plan.Tensor),
		pass:    pass,
	}}
	b.step = b.source("step", b.whole(plan.Step, ops.StepLen))
	return b
}

// whole returns a tensor that fills a space.
func (b *Builder) whole(space plan.Space, elements int) plan.Tensor {
	b.sizes[space] = elements
	return plan.Tensor{Space: space, Len: elements}
}

// source adds a node whose value comes from memory. To Gorgonia every tensor
// is a vector: the ops hold the shapes.
func (b *Builder) source(name string, place plan.Tensor) *gorgonia.Node {
	node := gorgonia.NewVector(b.Expr, tensor.Float32, gorgonia.WithShape(place.Len), gorgonia.WithName(name))
	b.Sources[node] = place
	return node
}

func (b *Builder) input(shape ops.Shape) Value {
	if b.err = checkSize("input", shape); b.err != nil {
		return Value{}
	}
	return Value{Shape: shape, node: b.source("input", b.whole(plan.Input, shape.Len()))}
}

// score adds the loss and the count of right answers, and returns the loss.
func (b *Builder) score(logits Value) *gorgonia.Node {
	if b.err != nil {
		return nil
	}
	scores := ops.Scores{Samples: logits.Shape.N, Logits: logits.Shape.SampleLen()}
	labels := b.source("labels", b.whole(plan.Labels, scores.Samples))
	loss := b.apply("loss", ops.Loss{Scores: scores}, logits.node, labels, b.step)
	correct := b.apply("loss", ops.Correct{Scores: scores}, logits.node, labels)
	b.sizes[plan.Results] = plan.ResultLen
	b.Sinks[logits.node] = b.whole(plan.Logits, logits.Shape.Len())
	b.Sinks[loss] = plan.Tensor{Space: plan.Results, Offset: plan.ResultLoss, Len: 1}
	b.Sinks[correct] = plan.Tensor{Space: plan.Results, Offset: plan.ResultCorrect, Len: 1}
	return loss
}

// begin records a layer with this output, and says whether building goes on.
func (b *Builder) begin(name, kind string, out ops.Shape) bool {
	if b.err != nil {
		return false
	}
	b.layout.Layers = append(b.layout.Layers, Layer{Name: name, Kind: kind, Out: out})
	return b.check(checkSize("output", out))
}

func (b *Builder) layer() *Layer { return &b.layout.Layers[len(b.layout.Layers)-1] }

// check charges an error to the current layer, and says whether building goes on.
func (b *Builder) check(err error) bool {
	if err != nil && b.err == nil {
		b.err = &LayerError{Index: len(b.layout.Layers) - 1, Name: b.layer().Name, Err: err}
	}
	return b.err == nil
}

// store gives the current layer a tensor in Params or Running.
func (b *Builder) store(role Role, shape ops.Shape, elements int) Stored {
	space := plan.Params
	if role == RunningStats {
		space = plan.Running
	}
	stored := Stored{
		Tensor: plan.Tensor{Space: space, Offset: b.layout.Sizes[space], Len: elements},
		Layer:  b.layer().Name, Role: role, Shape: shape,
	}
	b.layout.Stored = append(b.layout.Stored, stored)
	b.layout.Sizes[space] += plan.Align(elements)
	if b.layout.Sizes[space] > MaxElements {
		b.check(fmt.Errorf("the model is %w: it has over %s parameters; use fewer filters or units",
			ErrTooLarge, text.Count(MaxElements)))
	}
	return stored
}

// parameter gives the current layer a trainable tensor.
func (b *Builder) parameter(role Role, shape ops.Shape, elements int) *gorgonia.Node {
	stored := b.store(role, shape, elements)
	b.layer().Parameters += elements
	node := b.source(fmt.Sprintf("%s/%d", stored.Layer, stored.Offset), stored.Tensor)
	b.params = append(b.params, node)
	return node
}

func (b *Builder) apply(layer string, op ops.Op, inputs ...*gorgonia.Node) *gorgonia.Node {
	if b.err != nil {
		return nil
	}
	node, err := apply(layer, op, inputs...)
	b.check(err)
	return node
}

// checkSize multiplies in floating point, where absurd sizes cannot overflow.
func checkSize(what string, s ops.Shape) error {
	if elements := float64(s.N) * float64(s.H) * float64(s.W) * float64(s.C); elements > MaxElements {
		return fmt.Errorf("its %s is %w: %d x %d x %d x %d is %s values, and the limit is %s",
			what, ErrTooLarge, s.N, s.C, s.H, s.W, text.Figure(elements), text.Count(MaxElements))
	}
	return nil
}
