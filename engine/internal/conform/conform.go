// Package conform holds the one table of op cases, and checks a device against
// the reference on them. Both the tests and the selftest command run it.
package conform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/presets"
)

// Tolerance is the most that an element may differ from the reference in
// float32, as a share of the largest element of its tensor.
var Tolerance = dtype.Full.Tolerance()

// Case is a small network built around the op that it tests.
type Case struct {
	Name string
	Setting

	input     ops.Shape
	define    graph.Definition
	optimizer optim.Config
	// fixedBatch is set where the input is learnt, and so has one size.
	fixedBatch bool
	// A learnt input is drawn from shift ± scale, and with ties it is rounded to whole numbers.
	scale, shift float32
	ties         bool
	// stored has a GPU make the batch from a dataset that it holds.
	stored storeKind
	// overflows starts from a loss scale that fp16 gradients cannot hold.
	overflows bool
	// transformer takes the place of define. With a generation, the case generates and does not train.
	transformer *presets.Transformer
	generation  graph.Generation
	lossTokens  int
}

// Setting is how a case is computed. The zero value is float32 on the built-in kernels.
type Setting struct {
	Precision dtype.Precision
	Libraries backend.Libraries
	Pin       backend.Pin
}

// In returns the case in another setting.
func (c Case) In(setting Setting) Case { c.Setting = setting; return c }

func (c Case) coarse() Case               { c.ties = true; return c }
func (c Case) scaled(scale float32) Case  { c.scale = scale; return c }
func (c Case) shifted(shift float32) Case { c.shift = shift; return c }
func (c Case) from(kind storeKind) Case   { c.stored = kind; return c }
func (c Case) overflowing() Case          { c.overflows = true; return c }

// Check runs the case on a device and on the reference: a training step, an inference, and another
// training step over the same memory, at a smaller batch if it can be. A case that generates does so
// three times instead. Check returns the largest error seen, and fails at the first beyond the
// precision's tolerance. A device that has had to drop a kernel, or do without a library, fails too.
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

	last := program.Passes[0]
	if !c.fixedBatch {
		last.Batch--
	}
	for round, pass := range []plan.Pass{program.Passes[0], program.Passes[1], last} {
		distance, err := c.checkPass(ctx, subject, program, pass, uint64(round))
		if err != nil {
			return worst, fmt.Errorf("pass %d: %w", round+1, err)
		}
		worst = max(worst, distance)
	}
	if chooser, ok := device.(backend.Chooser); ok {
		choice, err := chooser.Choice(program)
		if problem := cmp.Or(choice.KernelProblem, choice.LibraryProblem); err == nil && problem != "" {
			err = errors.New(problem)
		}
		return worst, err
	}
	return worst, nil
}

// draws is how many sets of random numbers a pass may be tried on, below float32. There, two right
// back ends now and then round one activation differently. If that opens a ReLU or moves a maximum,
// some gradients differ wholly, and so does all that follows another token. A wrong kernel differs on every draw.
const draws = 24

// ErrDiffers marks a result that is not the reference's. Its text ends the sentence that says by how much.
var ErrDiffers = errors.New("of its scale")

func (c Case) checkPass(ctx context.Context, subject backend.Backend, program backend.Program, pass plan.Pass, seed uint64) (worst float64, err error) {
	for draw := range uint64(draws) {
		worst, err = c.scenario(program, pass, rng.New(draw<<8|seed, rng.Samples)).compare(ctx, subject)
		if c.Precision == dtype.Full || !errors.Is(err, ErrDiffers) {
			break
		}
	}
	return worst, err
}

func (s scenario) compare(ctx context.Context, subject backend.Backend) (worst float64, err error) {
	want, err := s.observe(ctx, reference.Open(s.program))
	if err != nil {
		return 0, err
	}
	got, err := s.observe(ctx, subject)
	if err != nil {
		return 0, err
	}
	for i := range want {
		distance := Distance(got[i].values, want[i].values)
		if distance > s.program.Precision.Tolerance() {
			return 0, fmt.Errorf("%s is off by %.2g %w", want[i].name, distance, ErrDiffers)
		}
		worst = max(worst, distance)
	}
	return worst, nil
}

func (c Case) program() (backend.Program, error) {
	model, err := c.model()
	if err != nil {
		return backend.Program{}, err
	}
	program := backend.Program{
		Model: model, Seed: 7, Optimizer: c.optimizer, Precision: c.Precision, Libraries: c.Libraries, Pin: c.Pin,
		Passes: []plan.Pass{{Mode: plan.Train, Batch: c.input.N}, {Mode: plan.Infer, Batch: c.input.N}},
	}
	program.Optimizer.Decayed, program.Pin.LossTokens = model.MatrixBytes/plan.WordBytes, c.lossTokens
	if c.generates() {
		program.Model = model.Generating(c.generation)
		program.Passes = []plan.Pass{
			{Mode: plan.Generate, Batch: c.input.N, Tokens: c.generation.Capacity - generatedTokens}, {Mode: plan.Generate, Batch: c.input.N, Tokens: 1},
		}
	}
	return program, nil
}

func (c Case) model() (*graph.Model, error) {
	if c.transformer != nil {
		return models.NewTransformer(*c.transformer)
	}
	return graph.NewModel(c.input, c.define)
}

func (c Case) generates() bool { return c.generation.Capacity > 0 }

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
