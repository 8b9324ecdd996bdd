package graph

import (
	"errors"
	"fmt"

	"gorgonia.org/gorgonia"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/text"
)

// MaxElements bounds every image and filter, and all the weights together. Kernels that slide
// windows index with 32 bits, which is much faster on a GPU.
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
	layout Layout
	params gorgonia.Nodes
	step   *gorgonia.Node
	seed   uint64
	// vectorsOffset is where the parameters that are not matrices start.
	vectorsOffset int
	// context and generation are a language model's.
	context    int
	generation Generation
	err        error
}

func (m *Model) newBuilder(pass plan.Pass, seed uint64) *Builder {
	b := &Builder{seed: seed, vectorsOffset: m.MatrixBytes, context: m.Input.W, generation: m.generation, Graph: &Graph{
		Expr:    gorgonia.NewGraph(),
		Sources: make(map[*gorgonia.Node]plan.Tensor),
		Sinks:   make(map[*gorgonia.Node][]plan.Tensor),
		pass:    pass,
	}}
	b.step = b.source("step", b.whole(plan.Step, dtype.I32, ops.StepLen))
	return b
}

// whole returns a tensor that fills a space.
func (b *Builder) whole(space plan.Space, t dtype.Type, dims ...int) plan.Tensor {
	tensor := plan.Tensor{Space: space, Type: t, Dims: dims}
	b.sizes[space] = tensor.Bytes()
	return tensor
}

// source adds a node whose value comes from memory.
func (b *Builder) source(name string, place plan.Tensor) *gorgonia.Node {
	node := gorgonia.NewVector(b.Expr, elementType(place.Type), gorgonia.WithShape(place.Len()), gorgonia.WithName(name))
	b.Sources[node] = place
	return node
}

// sink has a pass leave a node's value in memory. A node may have several sinks:
// parameters that are added together share one gradient.
func (g *Graph) sink(node *gorgonia.Node, place plan.Tensor) {
	g.Sinks[node] = append(g.Sinks[node], place)
}

func (b *Builder) input(shape ops.Shape, t dtype.Type) Value {
	if b.err = checkSize("input", shape); b.err != nil {
		return Value{}
	}
	return Value{Shape: shape, node: b.source("input", b.whole(plan.Input, t, shape.Dims()...))}
}

// score adds the loss of a classifier's logits, and returns it.
func (b *Builder) score(logits Value) *gorgonia.Node {
	if b.err != nil {
		return nil
	}
	b.sink(logits.node, b.whole(plan.Logits, dtype.F32, logits.Shape.Dims()...))
	return b.loss(ops.Loss{Scores: ops.Scores{Samples: logits.Shape.N, Logits: logits.Shape.SampleLen()}}, logits.Shape.N, logits.node)
}

// loss adds an op whose last inputs and first outputs are those of ops.Loss, and returns the loss.
func (b *Builder) loss(op ops.Op, labels int, inputs ...*gorgonia.Node) *gorgonia.Node {
	results, err := b.apply("loss", op, append(inputs,
		b.source("labels", b.whole(plan.Labels, dtype.I32, labels)), b.step,
		b.source("loss scale", b.whole(plan.Scaler, dtype.F32, optim.ScalerLen)))...)
	if !b.check(err) {
		return nil
	}
	b.result(results[0], plan.ResultLoss)
	b.result(results[1], plan.ResultCorrect)
	return results[0]
}

func (b *Builder) result(node *gorgonia.Node, index int) {
	b.whole(plan.Results, dtype.F32, plan.ResultLen)
	b.sink(node, plan.Tensor{Space: plan.Results, Offset: index * plan.WordBytes, Dims: ops.Dims{1}})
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
func (b *Builder) store(role Role, shape ops.Shape, dims ops.Dims) Stored {
	space := plan.Params
	if role == RunningStats {
		space = plan.Running
	}
	stored := Stored{
		Tensor: plan.Tensor{Space: space, Offset: b.layout.Sizes[space], Dims: dims},
		Layer:  b.layer().Name, Role: role, Shape: shape,
	}
	bytes := plan.AlignHalves(stored.Bytes())
	if role.isMatrix() {
		stored.Offset = b.layout.MatrixBytes
		b.layout.MatrixBytes += bytes
	} else if space == plan.Params {
		stored.Offset += b.vectorsOffset - b.layout.MatrixBytes
	}
	b.layout.Stored = append(b.layout.Stored, stored)
	b.layout.Sizes[space] += bytes
	if b.layout.Sizes.Len(space) > MaxElements {
		b.check(fmt.Errorf("the model is %w: it has over %s parameters; use fewer or narrower layers",
			ErrTooLarge, text.Count(MaxElements)))
	}
	return stored
}

// parameter gives the current layer a trainable tensor.
func (b *Builder) parameter(role Role, shape ops.Shape, dims ops.Dims) *gorgonia.Node {
	stored := b.store(role, shape, dims)
	b.layer().Parameters += stored.Len()
	node := b.source(fmt.Sprintf("%s/%d", stored.Layer, len(b.params)), stored.Tensor)
	b.params = append(b.params, node)
	return node
}

// addAll applies an op in the current layer, and returns its outputs.
func (b *Builder) addAll(op ops.Op, inputs ...*gorgonia.Node) gorgonia.Nodes {
	if b.err == nil {
		if outputs, err := b.apply(b.layer().Name, op, inputs...); b.check(err) {
			return outputs
		}
	}
	return make(gorgonia.Nodes, len(op.Signature().Out))
}

// add is addAll for the first output.
func (b *Builder) add(op ops.Op, inputs ...*gorgonia.Node) *gorgonia.Node {
	return b.addAll(op, inputs...)[0]
}

// checkSize multiplies in floating point, where absurd sizes cannot overflow.
func checkSize(what string, s ops.Shape) error {
	if elements := float64(s.N) * float64(s.H) * float64(s.W) * float64(s.C); elements > MaxElements {
		return fmt.Errorf("its %s is %w: %d x %d x %d x %d is %s values, and the limit is %s; use a narrower layer, or a smaller input or context",
			what, ErrTooLarge, s.N, s.C, s.H, s.W, text.Figure(elements), text.Count(MaxElements))
	}
	return nil
}
