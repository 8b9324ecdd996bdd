package graph

import (
	"cmp"
	"maps"
	"slices"

	"gorgonia.org/gorgonia"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// Lower turns the graph into a plan, without the nodes that no sink needs.
func (g *Graph) Lower() *plan.Plan {
	p := &plan.Plan{Pass: g.pass, Sizes: g.sizes}
	tensors := make(map[*gorgonia.Node]*plan.Tensor)
	for _, node := range g.needed() {
		if place, isSource := g.Sources[node]; isSource {
			tensors[node] = &place
			continue
		}
		layer, op := opOf(node)
		tensors[node] = plan.Scratch(op.Len())
		if place, isSink := g.Sinks[node]; isSink {
			tensors[node] = &place
		}
		call := plan.Call{Layer: layer, Op: op, Out: []*plan.Tensor{tensors[node]}}
		for _, input := range g.inputs(node) {
			call.In = append(call.In, tensors[input])
		}
		p.Calls = append(p.Calls, call)
	}
	return p
}

// needed returns the sinks and all that they depend on, in the order in which
// they were made: the layers forward, and then their gradients backward.
func (g *Graph) needed() gorgonia.Nodes {
	seen := make(map[*gorgonia.Node]bool)
	pending := slices.Collect(maps.Keys(g.Sinks))
	for len(pending) > 0 {
		node := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if !seen[node] {
			seen[node] = true
			pending = append(pending, g.inputs(node)...)
		}
	}
	return slices.SortedFunc(maps.Keys(seen), func(a, b *gorgonia.Node) int { return cmp.Compare(a.ID(), b.ID()) })
}

func (g *Graph) inputs(node *gorgonia.Node) gorgonia.Nodes {
	var inputs gorgonia.Nodes
	for children := g.Expr.From(node.ID()); children.Next(); {
		inputs = append(inputs, children.Node().(*gorgonia.Node))
	}
	return inputs
}

// opOf returns a node's op. The only one that is not ours is the addition
// that Gorgonia puts in where gradients meet.
func opOf(node *gorgonia.Node) (layer string, op ops.Op) {
	if ours, ok := node.Op().(*nodeOp); ok {
		return ours.layer, ours.op
	}
	return "fan-out", ops.Add{Elements: node.Shape().TotalSize()}
}
