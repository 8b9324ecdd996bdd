package cpu

import (
	"math"

	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
)

func init() {
	register((*compiler).reluGrad)
	register((*compiler).cast)
	register((*compiler).add)
	register((*compiler).dropout)
	register((*compiler).concat)
	register((*compiler).slice)
}

// taskLen is how many elements make a task of an op that only streams through memory.
const taskLen = 1 << 14

// floor returns the scalar that makes a kernel end with a ReLU, or not.
func floor(relu bool) kernel.Scalars {
	if relu {
		return kernel.Scalars{0}
	}
	return kernel.Scalars{float32(math.Inf(-1))}
}

// perElement adds a phase that fills the output, perhaps over an input, and then applies the call's gate.
func (c *compiler) perElement(input *plan.Tensor, do func(w *worker, out kernel.Matrix, first, length int)) {
	out, gate := c.out, c.gate
	c.overwrite(input)
	c.over(cut{out.Len(), taskLen}, func(w *worker, first, length int) {
		part := w.row(out, first)
		do(w, part, first, length)
		if gate != nil {
			w.Run(kernel.Gate, 1, length, part, part, w.row(gate, first))
		}
	})
}

func (c *compiler) reluGrad(_ ops.ReLUGrad, in []*plan.Tensor) {
	dy, y := in[0], in[1]
	c.perElement(dy, func(w *worker, dx kernel.Matrix, first, length int) {
		w.Run(kernel.Gate, 1, length, dx, w.row(dy, first), w.row(y, first))
	})
}

func (c *compiler) cast(_ ops.Cast, in []*plan.Tensor) {
	c.perElement(in[0], func(w *worker, to kernel.Matrix, first, length int) {
		w.Run(kernel.Copy, 1, length, to, w.row(in[0], first))
	})
}

func (c *compiler) add(op ops.Add, in []*plan.Tensor) {
	a, b := in[0], in[1]
	c.perElement(a, func(w *worker, sum kernel.Matrix, first, length int) {
		w.With(floor(op.ReLU)).Run(kernel.Add, 1, length, sum, w.row(a, first), w.row(b, first))
	})
}

// dropping returns the scalars of the kernel Dropout.
func dropping(mask ops.Mask, key rng.Key, firstIndex, indexStep uint32) kernel.Scalars {
	bits := math.Float32frombits
	return kernel.Scalars{mask.Gain(), bits(mask.Threshold()), bits(key.A), bits(key.B), bits(firstIndex), bits(indexStep)}
}

func (c *compiler) dropout(op ops.Dropout, in []*plan.Tensor) {
	x, stepWords := in[0], in[1]
	c.perElement(x, func(w *worker, y kernel.Matrix, first, length int) {
		step := ops.StepOf(w.at(stepWords, 0))
		w.With(dropping(op.Mask, op.Key.Sub(step.Number), step.First*uint32(op.Shape.SampleLen())+uint32(first), 1))
		w.Run(kernel.Dropout, 1, length, y, w.row(x, first))
	})
}

func (c *compiler) concat(op ops.Concat, in []*plan.Tensor) {
	y := c.out
	c.over(cut{op.Out.Pixels(), ceilDiv(taskLen, op.Out.C)}, func(w *worker, pixel, pixels int) {
		at := pixel * op.Out.C
		for i, channels := range op.Channels {
			w.Run(kernel.Copy, pixels, channels, w.rows(y, at, op.Out.C), w.rows(in[i], pixel*channels, channels))
			at += channels
		}
	})
}

func (c *compiler) slice(op ops.Slice, in []*plan.Tensor) {
	x := in[0]
	y, gate := c.out, c.gate
	c.over(cut{op.In.Pixels(), ceilDiv(taskLen, op.Channels)}, func(w *worker, pixel, pixels int) {
		to, from := w.rows(y, pixel*op.Channels, op.Channels), w.rows(x, pixel*op.In.C+op.First, op.In.C)
		if gate == nil {
			w.Run(kernel.Copy, pixels, op.Channels, to, from)
		} else {
			w.Run(kernel.Gate, pixels, op.Channels, to, from, w.rows(gate, pixel*op.Channels, op.Channels))
		}
	})
}
