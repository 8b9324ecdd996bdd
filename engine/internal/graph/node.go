package graph

import (
	"fmt"
	"hash"
	"hash/fnv"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"gpubench-tui/engine/internal/ops"
)

// nodeOp presents an ops.Op to Gorgonia.
type nodeOp struct {
	op    ops.Op
	layer string
	arity int
}

var _ gorgonia.SDOp = (*nodeOp)(nil)

func apply(layer string, op ops.Op, inputs ...*gorgonia.Node) (*gorgonia.Node, error) {
	return gorgonia.ApplyOp(&nodeOp{op: op, layer: layer, arity: len(inputs)}, inputs...)
}

// scalar says whether this is the loss, which gorgonia.Grad wants as a scalar.
func (n *nodeOp) scalar() bool {
	_, isLoss := n.op.(ops.Loss)
	return isLoss
}

func (n *nodeOp) Arity() int { return n.arity }

func (n *nodeOp) Type() hm.Type {
	types := make([]hm.Type, n.arity+1)
	for i := range types {
		types[i] = gorgonia.TensorType{Dims: 1, Of: tensor.Float32}
	}
	if n.scalar() {
		types[n.arity] = tensor.Float32
	}
	return hm.NewFnType(types...)
}

func (n *nodeOp) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	if n.scalar() {
		return tensor.ScalarShape(), nil
	}
	return tensor.Shape{n.op.Len()}, nil
}

func (n *nodeOp) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	inputs := make([][]float32, len(values))
	for i, value := range values {
		inputs[i] = Floats(value)
	}
	out := make([]float32, n.op.Len())
	n.op.Do(out, inputs...)
	if n.scalar() {
		return gorgonia.NewF32(out[0]), nil
	}
	return Vector(out), nil
}

func (n *nodeOp) ReturnsPtr() bool     { return false }
func (n *nodeOp) CallsExtern() bool    { return false }
func (n *nodeOp) OverwritesInput() int { return -1 }

// String holds all that tells ops apart: Gorgonia merges nodes whose ops hash
// alike and whose inputs are the same.
func (n *nodeOp) String() string { return fmt.Sprintf("%s %T%v", n.layer, n.op, n.op) }

func (n *nodeOp) WriteHash(h hash.Hash) { fmt.Fprint(h, n.String()) }

func (n *nodeOp) Hashcode() uint32 {
	h := fnv.New32a()
	n.WriteHash(h)
	return h.Sum32()
}

// Vector wraps elements as a Gorgonia value, without copying them.
func Vector(elements []float32) gorgonia.Value {
	return tensor.New(tensor.WithShape(len(elements)), tensor.WithBacking(elements))
}

// Floats returns the elements of a Gorgonia value.
func Floats(value gorgonia.Value) []float32 {
	if scalar, ok := value.Data().(float32); ok {
		return []float32{scalar}
	}
	return value.Data().([]float32)
}
