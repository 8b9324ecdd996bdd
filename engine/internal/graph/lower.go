package graph

import (
	"cmp"
	"maps"
	"slices"

	"gorgonia.org/gorgonia"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// Lower turns the graph into a plan, without the nodes that no sink needs.
func (g *Graph) Lower() *plan.Plan {
	p := &plan.Plan{Pass: g.pass, Sizes: g.sizes}
	tensors := make(map[*gorgonia.Node]*plan.Tensor)
	// A node's value is made in its first sink, and copied to any others.
	copyToSinks := func(layer string, node *gorgonia.Node, sinks []plan.Tensor) {
		for _, sink := range sinks {
			p.Calls = append(p.Calls, plan.Cast(layer, &sink, tensors[node]))
		}
	}
	for _, node := range g.needed() {
		if place, isSource := g.Sources[node]; isSource {
			tensors[node] = &place
			copyToSinks(node.Name(), node, g.Sinks[node])
			continue
		}
		call, outputs := plan.Call{}, gorgonia.Nodes{node}
		for _, input := range g.inputs(node) {
			call.In = append(call.In, tensors[input])
		}
		switch n := node.Op().(type) {
		case *outputNode: // its op's call has made it
			continue
		case *opNode:
			if call.Layer, call.Op = n.layer, n.op; n.outputs != nil {
				outputs = n.outputs
			}
		default: // the addition that Gorgonia puts in where gradients meet
			call.Layer, call.Op = "fan-out", ops.Add{Dims: call.In[0].Dims}
		}
		for i, out := range call.Op.(ops.Op).Signature().Out {
			tensors[outputs[i]] = plan.New(out.Kind.Type(dtype.Full), out.Dims...)
			if sinks := g.Sinks[outputs[i]]; len(sinks) > 0 {
				tensors[outputs[i]] = new(sinks[0])
			}
			call.Out = append(call.Out, tensors[outputs[i]])
		}
		p.Calls = append(p.Calls, call)
		for _, output := range outputs {
			if sinks := g.Sinks[output]; len(sinks) > 1 {
				copyToSinks(call.Layer, output, sinks[1:])
			}
		}
	}
	tieGradients(p)
	p.Autocast(g.Precision)
	return p
}

// tieGradients has an embedding add its gradient to that of a tied head, where the sum
// belongs. Otherwise the model's largest gradient would be held three times.
func tieGradients(p *plan.Plan) {
	at := slices.IndexFunc(p.Calls, func(call plan.Call) bool { _, found := call.Op.(ops.EmbedGrad); return found })
	if at < 0 || p.Calls[at].Out[0].Space == plan.Grads {
		return
	}
	call := &p.Calls[at]
	sumAt := p.Readers()[call.Out[0]][0]
	sum, op := p.Calls[sumAt], call.Op.(ops.EmbedGrad)
	fromHead := sum.In[1-slices.Index(sum.In, call.Out[0])]
	*fromHead, op.Onto = *sum.Out[0], true
	call.Op, call.In, call.Out = op, append(call.In, fromHead), sum.Out
	p.Calls = slices.Delete(p.Calls, sumAt, sumAt+1)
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
