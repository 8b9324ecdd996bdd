package plan

import (
	"cmp"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
)

// Space is one of the buffers that all of a run's plans share.
type Space int

// The spaces.
const (
	Arena      Space = iota // activations, their gradients and scratch
	Params                  // the weights, in float32
	HalfParams              // their copy in half precision, at half the offsets
	Grads                   // laid out as Params; gaps between tensors must stay zero in both
	Optimizer               // the optimizer's state, which no call touches
	Scaler                  // the state of loss scaling, as package optim lays it out
	Running                 // batch norm's running statistics
	Stats                   // this batch's statistics, laid out as Running
	Input                   // the batch: NHWC, or tokens
	Labels                  // a class number for each sample, or for each token
	Step                    // an ops.Step
	Logits                  // the model's output
	Results                 // what comes back from each pass
	Streams                 // the tokens of each stream in generation: the prompt, and then those that were added
	Cache                   // the streams' keys and values, in the type of activations
	SpaceCount
)

// The layout of Results, in float32 values.
const (
	ResultLoss = iota
	ResultCorrect
	ResultSkipped // 1 if loss scaling skipped the last update
	ResultLen
)

// WordBytes is the size of a float32 or an int32, which is all that the spaces hold but for Arena, HalfParams and Cache.
const WordBytes = 4

// Alignment is what the offset of a tensor in the arena, or of a weight, is a multiple of.
const Alignment = 128

// Align rounds a size up to where the next tensor may start.
func Align(bytes int) int { return (bytes + Alignment - 1) / Alignment * Alignment }

// AlignHalves is Align for float32 values that may be held in half precision, at half the offsets.
func AlignHalves(bytes int) int { return 2 * Align(bytes/2) }

// Sizes is the size of each space, in bytes.
type Sizes [SpaceCount]int

// Len is the number of words in a space.
func (s Sizes) Len(space Space) int { return s[space] / WordBytes }

// Whole returns a space as one tensor of float32.
func (s Sizes) Whole(space Space) *Tensor { return &Tensor{Space: space, Dims: ops.Dims{s.Len(space)}} }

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
		total += int64(size)
	}
	return total
}

// Tensor is a dense array in a space.
type Tensor struct {
	Space Space
	// Offset is in bytes. In the Arena, Place sets it.
	Offset int
	Type   dtype.Type
	Dims   ops.Dims

	whole *Tensor   // of a view
	views []*Tensor // which Place moves with the tensor
}

// Rows returns a view of some rows of a tensor that is not itself a view. A call that uses the view keeps the whole tensor alive.
func (t *Tensor) Rows(first, count, width int) *Tensor {
	view := &Tensor{Space: t.Space, Offset: t.Offset + first*width*t.Type.Bytes(), Type: t.Type, Dims: ops.Dims{count, width}, whole: t}
	t.views = append(t.views, view)
	return view
}

func (t *Tensor) orWhole() *Tensor { return cmp.Or(t.whole, t) }

// New returns a tensor in the arena. As an output that no later call reads, it lives for its own call only.
func New(t dtype.Type, dims ...int) *Tensor { return &Tensor{Space: Arena, Type: t, Dims: dims} }

// Scratch returns a new run of float32 in the arena.
func Scratch(elements int) *Tensor { return New(dtype.F32, elements) }

// Len is the number of elements.
func (t Tensor) Len() int { return t.Dims.Len() }

// Bytes is the memory that they take.
func (t Tensor) Bytes() int { return t.Len() * t.Type.Bytes() }

// In returns the tensor's part of a buffer of words that is laid out as its space.
func (t Tensor) In(space []float32) []float32 { return space[t.Offset/WordBytes:][:t.Len()] }

// HalfCopy returns where a weight is in HalfParams.
func (t Tensor) HalfCopy(half dtype.Type) *Tensor {
	return &Tensor{Space: HalfParams, Offset: t.Offset / 2, Type: half, Dims: t.Dims}
}
