// Package conform holds the one table of op cases, and checks a device against
// the reference on them. Both the tests and the selftest command run it.
package conform

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/engine/internal/rng"
)

// Tolerance is the most that an element may differ from the reference, as a
// share of the largest element of its tensor.
const Tolerance = 1e-4

// Case is a small network built around the op that it tests.
type Case struct {
	Name      string
	input     ops.Shape
	define    graph.Definition
	optimizer optim.Config
	// fixedBatch is set where the input is learnt, and so has one size.
	fixedBatch bool
	// A learnt input is drawn from shift ± scale, and with ties it is rounded to whole numbers.
	scale, shift float32
	ties         bool
}

func (c Case) coarse() Case               { c.ties = true; return c }
func (c Case) scaled(scale float32) Case  { c.scale = scale; return c }
func (c Case) shifted(shift float32) Case { c.shift = shift; return c }

// Check runs the case on a device and on the reference: a training step, an
// inference, and another training step over the same memory, at a smaller
// batch if it can be. It returns the largest error seen, or the first beyond Tolerance.
func (c Case) Check(ctx context.Context, device backend.Device) (worst float64, err error) {
	program, err := c.program()
	if err != nil {
		return 0, err
	}
	subject, err := device.Open(ctx, program)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, subject.Close()) }()

	last := plan.Pass{Mode: plan.Train, Batch: c.input.N}
	if !c.fixedBatch {
		last.Batch--
	}
	for round, pass := range []plan.Pass{program.Passes[0], program.Passes[1], last} {
		t := c.trial(program, pass, rng.New(uint64(round), rng.Samples))
		want, err := t.observe(ctx, reference.Open(program))
		if err != nil {
			return worst, err
		}
		got, err := t.observe(ctx, subject)
		if err != nil {
			return worst, err
		}
		for i := range want {
			distance := Distance(got[i].values, want[i].values)
			if distance > Tolerance {
				return worst, fmt.Errorf("pass %d: %s is off by %.2g of its scale", round+1, want[i].name, distance)
			}
			worst = max(worst, distance)
		}
	}
	return worst, nil
}

func (c Case) program() (backend.Program, error) {
	model, err := graph.NewModel(c.input, c.define)
	passes := []plan.Pass{{Mode: plan.Train, Batch: c.input.N}, {Mode: plan.Infer, Batch: c.input.N}}
	return backend.Program{Model: model, Seed: 7, Optimizer: c.optimizer, Passes: passes}, err
}

// Distance is the largest difference between two tensors, as a share of the
// largest element of want. It is infinite if either holds a NaN or an infinity.
func Distance(got, want []float32) float64 {
	var difference, scale float64
	for i, w := range want {
		difference = max(difference, math.Abs(float64(got[i])-float64(w)))
		scale = max(scale, math.Abs(float64(w)))
	}
	if math.IsNaN(difference) || math.IsInf(difference, 0) {
		return math.Inf(1)
	}
	return difference / max(scale, 1e-30)
}
