package graph

import (
	"fmt"
	"hash"
	"hash/fnv"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
)

// To Gorgonia every tensor is a vector, and every node has one. So the node of
// an op with several outputs holds them end to end, and an outputNode picks out each.

// pure is what our two kinds of Gorgonia op have in common.
type pure struct {
	// name holds all that tells ops apart: Gorgonia merges nodes whose ops hash alike and whose inputs are the same.
	name string
}

func (pure) ReturnsPtr() bool        { return false }
func (pure) CallsExtern() bool       { return false }
func (pure) OverwritesInput() int    { return -1 }
func (p pure) String() string        { return p.name }
func (p pure) WriteHash(h hash.Hash) { fmt.Fprint(h, p.name) }

func (p pure) Hashcode() uint32 {
	h := fnv.New32a()
	p.WriteHash(h)
	return h.Sum32()
}

// opNode presents an ops.Op to Gorgonia.
type opNode struct {
	pure
	graph     *Graph
	layer     string
	op        ops.Op
	signature ops.Signature
	// With several outputs, these are their nodes and, once they are known, their gradients.
	outputs, outputGrads gorgonia.Nodes
}

var _, _ gorgonia.SDOp = (*opNode)(nil), (*outputNode)(nil)

// apply adds an op to the graph, and returns a node for each of its outputs.
func (g *Graph) apply(layer string, op ops.Op, inputs ...*gorgonia.Node) (gorgonia.Nodes, error) {
	n := &opNode{pure: pure{fmt.Sprintf("%s %T%v", layer, op, op)}, graph: g, layer: layer, op: op, signature: op.Signature()}
	node, err := gorgonia.ApplyOp(n, inputs...)
	if err != nil || len(n.signature.Out) == 1 {
		return gorgonia.Nodes{node}, err
	}
	n = node.Op().(*opNode) // an equal one may have been there already
	first := 0
	for index, out := range n.signature.Out {
		if index == len(n.outputs) {
			output, err := gorgonia.ApplyOp(&outputNode{pure{fmt.Sprint("output ", index)}, n, index, first}, node)
			if err != nil {
				return nil, err
			}
			n.outputs, n.outputGrads = append(n.outputs, output), append(n.outputGrads, nil)
		}
		first += out.Dims.Len()
	}
	return n.outputs, nil
}

func vectorOf(kind ops.Kind) hm.Type {
	return gorgonia.TensorType{Dims: 1, Of: elementType(kind.Type(dtype.Full))}
}

func elementType(t dtype.Type) tensor.Dtype {
	if t == dtype.I32 {
		return tensor.Int32
	}
	return tensor.Float32
}

func (n *opNode) Arity() int { return len(n.signature.In) }

func (n *opNode) Type() hm.Type {
	var types []hm.Type
	for _, kind := range n.signature.In {
		types = append(types, vectorOf(kind))
	}
	return hm.NewFnType(append(types, vectorOf(ops.Float))...)
}

func (n *opNode) len() (elements int) {
	for _, out := range n.signature.Out {
		elements += out.Dims.Len()
	}
	return elements
}

func (n *opNode) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return tensor.Shape{n.len()}, nil
}

// Do runs the plain loop, and rounds each operand as a plan of the graph's precision stores it.
func (n *opNode) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	round := func(kind ops.Kind, to, from []float32) []float32 {
		for i, value := range from {
			to[i] = kind.Round(n.graph.Precision, value)
		}
		return to
	}
	var in, out [][]float32
	for i, value := range values {
		words := Words(value)
		in = append(in, round(n.signature.In[i], make([]float32, len(words)), words))
	}
	all := make([]float32, n.len())
	rest := all
	for _, output := range n.signature.Out {
		out, rest = append(out, rest[:output.Dims.Len()]), rest[output.Dims.Len():]
	}
	n.op.Do(out, in)
	for i, output := range n.signature.Out {
		round(output.Kind, out[i], out[i])
	}
	return Vector(dtype.F32, all), nil
}

// DiffWRT says which inputs a gradient flows back to, by deriving one from placeholders.
func (n *opNode) DiffWRT(inputs int) []bool {
	flows := make([]bool, inputs)
	op, differentiable := n.op.(ops.Differentiable)
	if !differentiable {
		return flows
	}
	placeholders := func(count int) (values []ops.Value) {
		for i := range count {
			values = append(values, i)
		}
		return values
	}
	outputs := placeholders(len(n.signature.Out))
	for i, grad := range op.Gradient(ops.Backward{
		In: placeholders(inputs), Out: outputs, Grad: outputs,
		ApplyAll: func(op ops.Op, _ ...ops.Value) []ops.Value { return placeholders(len(op.Signature().Out)) },
	}) {
		flows[i] = grad != nil
	}
	return flows
}

// SymDiff adds the nodes that turn dy, the gradient of this op's output y, into those of its inputs.
func (n *opNode) SymDiff(in gorgonia.Nodes, y, dy *gorgonia.Node) (gorgonia.Nodes, error) {
	outputs, outputGrads := gorgonia.Nodes{y}, gorgonia.Nodes{dy}
	if n.outputs != nil {
		outputs, outputGrads = n.outputs, n.outputGrads
	}
	var failure error
	grads := n.op.(ops.Differentiable).Gradient(ops.Backward{
		In: asValues(in), Out: asValues(outputs), Grad: asValues(outputGrads),
		ApplyAll: func(op ops.Op, in ...ops.Value) []ops.Value {
			if failure == nil {
				var nodes gorgonia.Nodes
				if nodes, failure = n.graph.apply(n.layer, op, asNodes(in, len(in))...); failure == nil {
					return asValues(nodes)
				}
			}
			return make([]ops.Value, len(op.Signature().Out))
		},
	})
	return asNodes(grads, len(in)), failure
}

func asValues(nodes gorgonia.Nodes) []ops.Value {
	values := make([]ops.Value, len(nodes))
	for i, node := range nodes {
		if node != nil {
			values[i] = node
		}
	}
	return values
}

func asNodes(values []ops.Value, count int) gorgonia.Nodes {
	nodes := make(gorgonia.Nodes, count)
	for i, value := range values {
		nodes[i], _ = value.(*gorgonia.Node)
	}
	return nodes
}

// Vector wraps words as a Gorgonia value of a type, without copying them.
func Vector(t dtype.Type, words []float32) gorgonia.Value {
	if t == dtype.I32 {
		return tensor.New(tensor.WithShape(len(words)), tensor.WithBacking(ops.Ints(words)))
	}
	return tensor.New(tensor.WithShape(len(words)), tensor.WithBacking(words))
}

// Words returns the elements of a Gorgonia value.
func Words(value gorgonia.Value) []float32 {
	switch data := value.Data().(type) {
	case float32:
		return []float32{data}
	case int32:
		return ops.Words([]int32{data})
	case []int32:
		return ops.Words(data)
	}
	return value.Data().([]float32)
}
