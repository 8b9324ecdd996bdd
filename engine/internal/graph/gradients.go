package graph

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"gpubench-tui/engine/internal/ops"
)

// DiffWRT says which inputs a gradient flows back to.
func (n *nodeOp) DiffWRT(inputs int) []bool {
	flows := make([]bool, inputs)
	switch n.op.(type) {
	case ops.Conv, ops.Add, ops.Concat:
		for i := range flows {
			flows[i] = true
		}
	case ops.MaxPool, ops.AvgPool, ops.Dropout, ops.Loss:
		flows[0] = true
	case ops.BatchNorm: // the path through the statistics is part of x's gradient
		flows[0], flows[2] = true, true
	}
	return flows
}

// SymDiff adds the nodes that turn dy, the gradient of this op's output y,
// into those of its inputs. Weights' gradients come first, so that the input
// gradient can be the last reader of dy.
func (n *nodeOp) SymDiff(in gorgonia.Nodes, y, dy *gorgonia.Node) (gorgonia.Nodes, error) {
	var err error
	add := func(op ops.Op, inputs ...*gorgonia.Node) (node *gorgonia.Node) {
		if err == nil {
			node, err = apply(n.layer, op, inputs...)
		}
		return node
	}
	throughReLU := func(relu bool) {
		if relu {
			dy = add(ops.ReLUGrad{Elements: n.op.Len()}, dy, y)
		}
	}

	grads := make(gorgonia.Nodes, len(in))
	switch op := n.op.(type) {
	case ops.Conv:
		throughReLU(op.ReLU)
		if op.Bias {
			grads[2] = add(ops.BiasGrad{Shape: op.Out}, dy)
		}
		grads[1] = add(ops.ConvFilterGrad{Geometry: op.Geometry}, in[0], dy)
		grads[0] = add(ops.ConvInputGrad{Geometry: op.Geometry}, dy, in[1])
	case ops.BatchNorm:
		throughReLU(op.ReLU)
		grads[2] = add(ops.BatchNormAffineGrad{Norm: op.Norm}, in[0], in[1], dy)
		grads[0] = add(ops.BatchNormInputGrad{Norm: op.Norm}, dy, in[0], in[1], in[2], grads[2])
	case ops.Add:
		throughReLU(op.ReLU)
		grads[0], grads[1] = dy, dy
	case ops.Concat:
		first := 0
		for i, channels := range op.Channels {
			grads[i] = add(ops.Slice{In: op.Out, First: first, Channels: channels}, dy)
			first += channels
		}
	case ops.MaxPool:
		grads[0] = add(ops.MaxPoolGrad(op), in[0], dy)
	case ops.AvgPool:
		grads[0] = add(ops.AvgPoolGrad(op), dy)
	case ops.Dropout:
		grads[0] = add(op, dy, in[1])
	case ops.Loss: // the root of the graph, so dy is the constant 1
		grads[0] = add(ops.LossGrad(op), in...)
	default:
		err = fmt.Errorf("%T has no gradient", op)
	}
	return grads, err
}
