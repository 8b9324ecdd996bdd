package graph

import (
	"fmt"
	"hash/crc32"

	"gorgonia.org/gorgonia"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
)

// Linear is the settings that convolutions and dense layers share.
type Linear struct {
	Outputs    int // filters or units
	Bias, ReLU bool
}

// Conv adds a convolution.
func (b *Builder) Conv(name string, x Value, window ops.Window, linear Linear) Value {
	g := window.Slide(x.Shape, linear.Outputs)
	if !b.begin(name, "conv", g.Out) || !b.check(checkWindow(g)) {
		return Value{}
	}
	return b.linear(x, g, Filters, ops.Shape{N: linear.Outputs, H: window.Height, W: window.Width, C: x.Shape.C}, linear)
}

// Dense adds a fully connected layer, which flattens its input.
func (b *Builder) Dense(name string, x Value, linear Linear) Value {
	g := ops.Square(1, 1, 0).Slide(ops.Shape{N: x.Shape.N, H: 1, W: 1, C: x.Shape.SampleLen()}, linear.Outputs)
	if !b.begin(name, "dense", g.Out) {
		return Value{}
	}
	weights := x.Shape
	weights.N = linear.Outputs
	return b.linear(x, g, DenseWeights, weights, linear)
}

func (b *Builder) linear(x Value, g ops.Geometry, role Role, weights ops.Shape, linear Linear) Value {
	if !b.check(checkSize("weight tensor", weights)) {
		return Value{}
	}
	products := int64(3)    // for the output, the weights' gradient and the input's
	if len(b.params) == 0 { // nothing before it learns, so its input needs no gradient
		products = 2
	}
	inputs := gorgonia.Nodes{x.node, b.parameter(role, weights, weights.Dims())}
	if linear.Bias {
		inputs = append(inputs, b.parameter(Bias, weights, ops.Dims{weights.N}))
	}
	layer := b.layer()
	layer.ForwardFLOPs = 2 * int64(g.Out.SampleLen()) * int64(g.FilterLen())
	layer.TrainFLOPs = products * layer.ForwardFLOPs
	return b.output(ops.Conv{Geometry: g, Bias: linear.Bias, ReLU: linear.ReLU}, inputs...)
}

// MaxPool adds a max pool.
func (b *Builder) MaxPool(name string, x Value, window ops.Window) Value {
	g := window.Slide(x.Shape, x.Shape.C)
	return b.pool(name, "maxpool", x, g, ops.MaxPool{Geometry: g})
}

// AvgPool adds an average pool.
func (b *Builder) AvgPool(name string, x Value, window ops.Window) Value {
	g := window.Slide(x.Shape, x.Shape.C)
	return b.pool(name, "avgpool", x, g, ops.AvgPool{Geometry: g})
}

// GlobalPool adds the average of each channel.
func (b *Builder) GlobalPool(name string, x Value) Value {
	return b.AvgPool(name, x, ops.Window{Height: x.Shape.H, Width: x.Shape.W, StrideH: 1, StrideW: 1})
}

func (b *Builder) pool(name, kind string, x Value, g ops.Geometry, op ops.Op) Value {
	if !b.begin(name, kind, g.Out) || !b.check(checkWindow(g)) {
		return Value{}
	}
	if 2*g.PadH > g.Height || 2*g.PadW > g.Width {
		b.check(fmt.Errorf("its padding of %d x %d is more than half of its size, %d x %d; use less padding",
			g.PadH, g.PadW, g.Height, g.Width))
	}
	return b.output(op, x.node)
}

// BatchNorm adds batch normalisation, with an optional ReLU.
func (b *Builder) BatchNorm(name string, x Value, epsilon float32, relu bool) Value {
	if !b.begin(name, "batchnorm", x.Shape) {
		return Value{}
	}
	channels := ops.Shape{N: x.Shape.C, H: 1, W: 1, C: 1}
	affine := b.parameter(Affine, channels, ops.Dims{2, x.Shape.C})
	place := b.store(RunningStats, channels, ops.Dims{2, x.Shape.C}).Tensor
	norm := ops.Norm{Shape: x.Shape, Epsilon: epsilon, VarianceScale: 1}

	var stats *gorgonia.Node
	if b.pass.Mode == plan.Train {
		stats = b.add(ops.BatchStats{Shape: x.Shape}, x.node)
		place.Space = plan.Stats
		b.sink(stats, place)
		norm.VarianceScale = float32(1 - 1/float64(x.Shape.Pixels()))
	} else {
		stats = b.source(name+"/running", place)
	}
	return b.output(ops.BatchNorm{Norm: norm, ReLU: relu}, x.node, stats, affine)
}

// Dropout adds dropout, which acts in training alone.
func (b *Builder) Dropout(name string, x Value, rate float64) Value {
	mask := b.mask(name, rate)
	if !b.begin(name, "dropout", x.Shape) || mask.Rate == 0 {
		return x
	}
	return b.output(ops.Dropout{Shape: x.Shape, Mask: mask}, x.node, b.step)
}

func (b *Builder) mask(name string, rate float64) ops.Mask {
	if b.pass.Mode != plan.Train || rate == 0 {
		return ops.Mask{}
	}
	return ops.Mask{Rate: rate, Key: rng.New(b.seed, rng.Dropout).Sub(crc32.ChecksumIEEE([]byte(name)))}
}

// Add joins two branches of one shape, with an optional ReLU.
func (b *Builder) Add(name string, x, y Value, relu bool) Value {
	if !b.begin(name, "add", x.Shape) {
		return Value{}
	}
	if x.Shape != y.Shape {
		b.check(fmt.Errorf("its branches have shapes %v and %v", x.Shape, y.Shape))
	}
	return b.output(ops.Add{Dims: x.Shape.Dims(), ReLU: relu}, x.node, y.node)
}

// Concat joins branches of one height and width along their channels.
func (b *Builder) Concat(name string, branches ...Value) Value {
	op := ops.Concat{Out: branches[0].Shape}
	op.Out.C = 0
	for _, branch := range branches {
		op.Out.C += branch.Shape.C
		op.Channels = append(op.Channels, branch.Shape.C)
	}
	joined := b.Apply(name, "concat", op, branches...)[0]
	for _, branch := range branches {
		if branch.Shape.H != op.Out.H || branch.Shape.W != op.Out.W {
			b.check(fmt.Errorf("its branches have shapes %v and %v", branches[0].Shape, branch.Shape))
		}
	}
	return joined
}

// Variable adds an activation that is itself a parameter. Putting one before
// an op brings that op's input gradient out where it can be checked.
func (b *Builder) Variable(name string, shape ops.Shape) Value {
	if !b.begin(name, "variable", shape) {
		return Value{}
	}
	return Value{Shape: shape, node: b.parameter(Free, shape, shape.Dims())}
}

// Apply adds a layer of any op that has no parameters, and returns each of its outputs, which must be NHWC.
func (b *Builder) Apply(name, kind string, op ops.Op, inputs ...Value) []Value {
	outputs := op.Signature().Out
	values := make([]Value, len(outputs))
	for i, out := range outputs {
		values[i].Shape = ops.Shape{N: out.Dims[0], H: out.Dims[1], W: out.Dims[2], C: out.Dims[3]}
	}
	if !b.begin(name, kind, values[0].Shape) {
		return values
	}
	var in gorgonia.Nodes
	for _, input := range inputs {
		in = append(in, input.node)
	}
	if nodes, err := b.apply(name, op, in...); b.check(err) {
		for i, node := range nodes {
			values[i].node = node
		}
	}
	return values
}

// output applies the op that ends the current layer.
func (b *Builder) output(op ops.Op, inputs ...*gorgonia.Node) Value {
	return Value{Shape: b.layer().Out, node: b.add(op, inputs...)}
}

func checkWindow(g ops.Geometry) error {
	if g.Height > g.In.H+2*g.PadH || g.Width > g.In.W+2*g.PadW {
		return fmt.Errorf("its %d x %d kernel is larger than its %d x %d input; "+
			"use a smaller one, padding, or a larger model input", g.Height, g.Width, g.In.H, g.In.W)
	}
	return nil
}
