package kernels

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"gpubench-tui/engine/internal/dtype"
)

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
