package kernels

import (
	"fmt"
	"slices"

	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/plan"
)

// Call is a call of a plan with what has been fused into it. The comment on each
// op's launcher says where its operands differ from the op's own.
type Call struct {
	plan.Call
	// Gated says that the last input is the output of a ReLU, which the result goes back through.
	Gated bool
	// Rectified, on a gradient of batch norm, says that dy has yet to go back through the norm's own ReLU.
	Rectified bool
	// Scratch is the tensors that the launches need only while they run.
	Scratch []*plan.Tensor

	workspace *plan.Tensor
}

// Key is the same for two calls that do the same work on different tensors.
func (c *Call) Key() string {
	return fmt.Sprintf("%T %v %d %v %v", c.Op, c.Op, len(c.Out), c.Gated, c.Rectified)
}

// With returns the same call on other tensors, without its scratch.
func (c *Call) With(in, out []*plan.Tensor) *Call {
	return &Call{Call: plan.Call{Layer: c.Layer, Op: c.Op, In: in, Out: out}, Gated: c.Gated, Rectified: c.Rectified}
}

// NewScratch adds a tensor to Scratch.
func (c *Call) NewScratch(t dtype.Type, dims ...int) *plan.Tensor {
	c.Scratch = append(c.Scratch, plan.New(t, dims...))
	return c.Scratch[len(c.Scratch)-1]
}

// Workspace returns the scratch that the call's launches take turns with, grown to hold this many words.
func (c *Call) Workspace(words int) *plan.Tensor {
	if c.workspace == nil {
		c.workspace = c.NewScratch(dtype.F32, 0)
	}
	c.workspace.Dims[0] = max(c.workspace.Dims[0], words)
	return c.workspace
}

func (c *Call) gate() *plan.Tensor {
	if !c.Gated {
		return nil
	}
	return c.In[len(c.In)-1]
}

// optionalOut returns an output that fusion may have added, or nil.
func (c *Call) optionalOut(index int) *plan.Tensor {
	if index >= len(c.Out) {
		return nil
	}
	return c.Out[index]
}

// optionalIn is optionalOut for an input.
func (c *Call) optionalIn(index int) *plan.Tensor {
	if index >= len(c.In) {
		return nil
	}
	return c.In[index]
}

// operands is a list of tensors from which some may be left out.
type operands Tensors

// next takes the first one, or returns nil for one that is left out.
func (o *operands) next(present bool) (t *plan.Tensor) {
	if present {
		t, *o = (*o)[0], (*o)[1:]
	}
	return t
}

// Updates returns the index of the input that is the same memory as an output, such as a cache, or -1.
func (c *Call) Updates(out *plan.Tensor) int {
	return slices.IndexFunc(c.In, func(in *plan.Tensor) bool {
		return in == out || in.Space != plan.Arena && in.Space == out.Space && in.Offset == out.Offset
	})
}
