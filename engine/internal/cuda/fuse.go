package cuda

import (
	"slices"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// node is a call of a plan, with what has been fused into it.
type node struct {
	plan.Call
	// gate is the output of a ReLU that the node's result goes back through. On
	// a max pool it is the input, and the pool's gradient is the one that does.
	gate *plan.Tensor
	// norm, on a gradient of batch norm, is the forward node; rectified says
	// that the gradient has yet to go back through its ReLU. On a sum, it is
	// the batch norm that the sum applies to its first input.
	norm      *node
	rectified bool
	// chosen is where a max pool notes its maxima for its gradient.
	chosen *plan.Tensor
	// pool, on that gradient, is the forward node.
	pool *node
	// correct and gradient, on the loss, are the outputs of ops.Correct and ops.LossGrad.
	correct, gradient *plan.Tensor
	// biasGrad, on the gradient of a layer's filters, is the output of its ops.BiasGrad.
	biasGrad *plan.Tensor
	// work is the scratch that the node's launches take turns with.
	work *plan.Tensor
	// absorbed is set once another node does this one's work.
	absorbed bool
}

// fuse returns a plan's calls, less those that a neighbour's kernel can do on its way.
func fuse(p *plan.Plan) []*node {
	type pooling struct {
		x *plan.Tensor
		ops.Geometry
	}
	var (
		nodes   = make([]*node, len(p.Calls))
		readers = p.Readers()
		maker   = make(map[*plan.Tensor]*node)
		norms   = make(map[*plan.Tensor]*node) // by their statistics
		pools   = make(map[pooling]*node)
		loss    *node
	)
	for i, call := range p.Calls {
		nodes[i] = &node{Call: call}
	}
	for _, n := range nodes {
		maker[n.Out[0]] = n
		switch op := n.Op.(type) {
		case ops.BatchNorm:
			norms[n.In[1]] = n
		case ops.BatchNormAffineGrad:
			n.norm = norms[n.In[1]]
		case ops.BatchNormInputGrad:
			n.norm = norms[n.In[2]]
		case ops.Add:
			for i, term := range n.In {
				if source := maker[term]; source.isPlainNorm() && len(readers[term]) == 1 && term.Space == plan.Arena {
					n.norm, source.absorbed = source, true
					n.In = tensors{source.In[0], n.In[1-i], source.In[1], source.In[2]}
					break
				}
			}
		case ops.MaxPool:
			pools[pooling{n.In[0], op.Geometry}] = n
		case ops.MaxPoolGrad:
			pool := pools[pooling{n.In[0], op.Geometry}]
			if pool.chosen == nil {
				pool.chosen = pool.scratch(op.Out.Len())
			}
			n.In, n.pool = tensors{n.In[1], pool.chosen}, pool
		case ops.Loss:
			loss = n
		case ops.Correct:
			loss.correct = loss.absorb(n)
		case ops.LossGrad:
			loss.gradient = loss.absorb(n)
		case ops.ReLUGrad:
			dy, y := n.In[0], n.In[1]
			if _, normalised := maker[y].Op.(ops.BatchNorm); normalised {
				for _, reader := range readers[n.Out[0]] { // the two gradients of that batch norm
					nodes[reader].readUnrectified(n)
				}
			} else if source := maker[dy]; source.takesGate() && len(readers[dy]) == 1 && dy.Space == plan.Arena {
				source.setGate(y)
				source.Out[0], n.absorbed = n.Out[0], true
				maker[n.Out[0]] = source
			}
		}
	}
	fuseBiasGrads(nodes, readers)
	return slices.DeleteFunc(nodes, func(n *node) bool { return n.absorbed })
}

// fuseBiasGrads leaves each bias gradient to the filter gradient that reads the same values.
func fuseBiasGrads(nodes []*node, readers map[*plan.Tensor][]int) {
	for _, n := range nodes {
		op, isBiasGrad := n.Op.(ops.BiasGrad)
		if !isBiasGrad || len(readers[n.Out[0]]) > 0 {
			continue
		}
		for _, reader := range readers[n.In[0]] {
			other := nodes[reader]
			filters, isFilterGrad := other.Op.(ops.ConvFilterGrad)
			if isFilterGrad && other.In[1] == n.In[0] && filters.Out == op.Shape && other.biasGrad == nil {
				other.biasGrad = other.absorb(n)
				break
			}
		}
	}
}

func (n *node) isPlainNorm() bool {
	if n == nil {
		return false
	}
	op, isNorm := n.Op.(ops.BatchNorm)
	return isNorm && !op.ReLU
}

// workspace returns the node's work, grown to hold this many elements.
func (n *node) workspace(elements int) *plan.Tensor {
	if n.work == nil {
		n.work = n.scratch(0)
	}
	n.work.Len = max(n.work.Len, elements)
	return n.work
}

// scratch gives the node one more output, in the arena.
func (n *node) scratch(elements int) *plan.Tensor {
	tensor := plan.Scratch(elements)
	n.Out = append(n.Out, tensor)
	return tensor
}

// absorb takes over another node's output.
func (n *node) absorb(other *node) *plan.Tensor {
	other.absorbed = true
	n.Out = append(n.Out, other.Out[0])
	return other.Out[0]
}

// readUnrectified makes a gradient of batch norm read what a ReLUGrad does, in place of its result.
func (n *node) readUnrectified(reluGrad *node) {
	n.In[slices.Index(n.In, reluGrad.Out[0])] = reluGrad.In[0]
	n.rectified, reluGrad.absorbed = true, true
}

// setGate spares the gradient of a max pool the reading of the pool's whole input, which can then be freed.
func (n *node) setGate(y *plan.Tensor) {
	if n.pool != nil && n.pool.In[0] == y {
		n.pool.gate = y
		return
	}
	n.gate, n.In = y, append(n.In, y)
}

func (n *node) takesGate() bool {
	switch n.Op.(type) {
	case ops.ConvInputGrad, ops.MaxPoolGrad, ops.AvgPoolGrad, ops.Dropout, ops.Add:
		return n.gate == nil && n.norm == nil
	}
	return false
}
