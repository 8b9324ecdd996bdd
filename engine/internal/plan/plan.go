// Package plan holds a pass over a model as a flat list of calls, and places
// their tensors in memory by lifetime.
//
// A back end takes a fresh Plan, rewrites its Calls as suits it (fusing them,
// adding scratch tensors), and then calls Place.
package plan

import "gpubench-tui/engine/internal/ops"

// Mode says what a pass computes.
type Mode int

// The modes.
const (
	// Train is forward and backward, with dropout and batch statistics.
	Train Mode = iota
	// Infer is forward alone, without dropout and with running statistics.
	Infer
	// Generate runs a language model over the next tokens of some streams, with a key-value cache, and adds one to each.
	Generate
)

// Pass is a mode at a batch size. Shapes are static, so each has its own Plan.
type Pass struct {
	Mode  Mode
	Batch int
	// Tokens is how many of each stream Generate takes: the whole prompt at first, and then 1.
	Tokens int
}

// Call is one operation on tensors.
type Call struct {
	// Layer names the layer that the call belongs to.
	Layer string
	// Op is an ops.Op, until a back end puts its own in.
	Op      any
	In, Out []*Tensor
	// InPlace lets Out[0] take the memory of In[0] if nothing reads that
	// later. A back end sets it where its kernel allows.
	InPlace bool
}

// Plan is a pass as calls in an order that can be run.
type Plan struct {
	Pass  Pass
	Calls []Call
	// Sizes has no Arena until Place has run.
	Sizes Sizes
}

// Cast returns the call that copies one tensor to another.
func Cast(layer string, to, from *Tensor) Call {
	return Call{Layer: layer, Op: ops.Cast{Dims: to.Dims}, In: []*Tensor{from}, Out: []*Tensor{to}}
}

// Readers returns, for each tensor, the indices of the calls that read it or a view of it, in order.
func (p *Plan) Readers() map[*Tensor][]int {
	readers := make(map[*Tensor][]int)
	for i, call := range p.Calls {
		for _, tensor := range call.In {
			readers[tensor.orWhole()] = append(readers[tensor.orWhole()], i)
		}
	}
	return readers
}
