package graph

import (
	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
)

// outputNode picks one output of an op that has several.
type outputNode struct {
	pure
	of           *opNode
	index, first int
}

func (n *outputNode) len() int { return n.of.signature.Out[n.index].Dims.Len() }

// scalar says whether this is the loss, which Gorgonia wants as a scalar.
func (n *outputNode) scalar() bool {
	switch n.of.op.(type) {
	case ops.Loss, ops.HeadLoss:
		return n.index == 0
	}
	return false
}

func (n *outputNode) Arity() int { return 1 }

func (n *outputNode) Type() hm.Type {
	if n.scalar() {
		return hm.NewFnType(vectorOf(ops.Float), tensor.Float32)
	}
	return hm.NewFnType(vectorOf(ops.Float), vectorOf(ops.Float))
}

func (n *outputNode) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	if n.scalar() {
		return tensor.ScalarShape(), nil
	}
	return tensor.Shape{n.len()}, nil
}

func (n *outputNode) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	part := append([]float32(nil), Words(values[0])[n.first:][:n.len()]...)
	if n.scalar() {
		return gorgonia.NewF32(part[0]), nil
	}
	return Vector(dtype.F32, part), nil
}

func (n *outputNode) DiffWRT(int) []bool { return []bool{true} }

// SymDiff hands dy to the op, whose turn comes after all its outputs'. Gorgonia
// wants a gradient of the op's own size in return. Nothing reads that, so the op's node stands in.
func (n *outputNode) SymDiff(in gorgonia.Nodes, _, dy *gorgonia.Node) (gorgonia.Nodes, error) {
	n.of.outputGrads[n.index] = dy
	return in, nil
}
