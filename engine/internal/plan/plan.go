// Package plan holds a pass over a model as a flat list of calls, and places
// their tensors in memory by lifetime.
//
// A back end takes a fresh Plan, rewrites its Calls as suits it (fusing them,
// adding scratch tensors), and then calls Place.
package plan

// Mode says what a pass computes.
type Mode int

// The modes.
const (
	// Train is forward and backward, with dropout and batch statistics.
	Train Mode = iota
	// Infer is forward alone, without dropout and with running statistics.
	Infer
)

// Pass is a mode at a batch size. Shapes are static, so each has its own Plan.
type Pass struct {
	Mode  Mode
	Batch int
}

// Space is one of the flat float32 buffers that all of a run's plans share.
type Space int

// The spaces.
const (
	Arena     Space = iota // activations, their gradients and scratch
	Params                 // the weights
	Grads                  // laid out as Params; gaps between tensors must stay zero in both
	Optimizer              // the optimizer's state, which no call touches
	Running                // batch norm's running statistics
	Stats                  // this batch's statistics, laid out as Running
	Input                  // the batch, NHWC
	Labels                 // a class number for each sample
	Step                   // an ops.Step
	Logits                 // the model's output
	Results                // ResultLoss and ResultCorrect
	SpaceCount
)

// The layout of Results.
const (
	ResultLoss = iota
	ResultCorrect
	ResultLen
)

// alignment, in elements, puts tensors on 128-byte boundaries.
const alignment = 32

// Align rounds a length up to where the next tensor may start.
func Align(elements int) int { return (elements + alignment - 1) / alignment * alignment }

// Sizes is the length of each space, in elements.
type Sizes [SpaceCount]int

// Cover grows s until it holds other too.
func (s *Sizes) Cover(other Sizes) {
	for space, size := range other {
		s[space] = max(s[space], size)
	}
}

// Bytes is the memory that all the spaces take.
func (s Sizes) Bytes() int64 {
	var total int64
	for _, size := range s {
		total += 4 * int64(size)
	}
	return total
}

// Tensor is a run of elements in a space. In the Arena, Place sets its Offset.
type Tensor struct {
	Space       Space
	Offset, Len int
}

// In returns the tensor's part of a buffer that is laid out as its space.
func (t Tensor) In(space []float32) []float32 { return space[t.Offset:][:t.Len] }

// Scratch returns a new tensor in the arena. As an output that no later call
// reads, it lives for its own call only.
func Scratch(elements int) *Tensor { return &Tensor{Space: Arena, Len: elements} }

// Call is one operation on tensors.
type Call struct {
	// Layer names the layer that the call belongs to.
	Layer string
	// Op is an ops.Op with one output, until a back end puts its own in.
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

// Readers returns, for each tensor, the indices of the calls that read it, in order.
func (p *Plan) Readers() map[*Tensor][]int {
	readers := make(map[*Tensor][]int)
	for i, call := range p.Calls {
		for _, tensor := range call.In {
			readers[tensor] = append(readers[tensor], i)
		}
	}
	return readers
}
