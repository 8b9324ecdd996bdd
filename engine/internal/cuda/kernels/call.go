package kernels

import (
	"errors"
	"fmt"
	"math"
	"reflect"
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

// Target is what launches are made for.
type Target struct {
	Compute         int // the compute capability: 86 for 8.6
	Multiprocessors int
	Precision       dtype.Precision
	Dropped         Dropped
	// Tile, if set, is the one of Tiles that every product takes if it can. Each wave of blocks is then a launch of its own.
	Tile string
}

// launchers has the function that launches each type of op. Each file enters its own ops.
// A launcher may give the call scratch and let it work in place. It returns nil if the target has no kernel for the call.
var launchers = make(map[reflect.Type]func(Target, *Call) []Launch)

func register[Op any](launcher func(Target, *Call, Op) []Launch) {
	launchers[reflect.TypeFor[Op]()] = func(t Target, c *Call) []Launch { return launcher(t, c, c.Op.(Op)) }
}

// Launches returns the launches of a call. They are those of Plain if the target lacks a kernel that it needs.
func (t Target) Launches(c *Call) ([]Launch, error) {
	launcher := launchers[reflect.TypeOf(c.Op)]
	if launcher == nil {
		return nil, fmt.Errorf("there is no CUDA kernel for %T", c.Op)
	}
	if windowed, ok := c.Op.(interface{ Reach() int }); ok && windowed.Reach() > math.MaxInt32 {
		return nil, errors.New("its stride or padded input is beyond 2^31; use a smaller stride or less padding")
	}
	launches := launcher(t, c)
	if launches == nil || slices.ContainsFunc(launches, func(l Launch) bool { return t.Dropped.Has(l.Kernel) }) {
		return t.Plain(c), nil
	}
	return launches, nil
}

// Plain does a call without any fast kernel: it widens half-precision inputs, runs
// the float32 kernels, and rounds the results. Launches must have accepted the call.
func (t Target) Plain(c *Call) []Launch {
	var before, after []Launch
	in, out := slices.Clone(c.In), slices.Clone(c.Out)
	for i, half := range c.In {
		if half.Type.IsHalf() {
			in[i] = c.NewScratch(dtype.F32, half.Dims...)
			before = append(before, Cast(in[i], half))
		}
	}
	for i, half := range c.Out {
		if half.Type.IsHalf() {
			if updated := c.Updates(half); updated >= 0 {
				out[i] = in[updated]
			} else {
				out[i] = c.NewScratch(dtype.F32, half.Dims...)
			}
			after = append(after, Cast(half, out[i]))
		}
	}
	plain := c.With(in, out)
	t.Precision = dtype.Full
	launches := launchers[reflect.TypeOf(c.Op)](t, plain)
	c.Scratch = append(c.Scratch, plain.Scratch...)
	return slices.Concat(before, launches, after)
}
