// Package cudatest has the small programs and the spy that the tests of the CUDA layers share.
package cudatest

import (
	"context"
	"strings"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/presets"
)

// T is a test, a benchmark or a property check.
type T interface {
	Helper()
	Fatal(...any)
	Errorf(string, ...any)
}

// Must ends a test at an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantWords checks that an error has all these words.
func WantWords(t T, err error, words ...string) {
	t.Helper()
	for _, want := range words {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

// Noise returns values between -1 and 1.
func Noise(elements int, seed uint64) []float32 {
	values, key := make([]float32, elements), rng.New(seed, rng.Samples)
	for i := range values {
		values[i] = key.Uniform(uint32(i))
	}
	return values
}

// Training returns a program with one training pass, over a batch of this shape.
func Training(t T, input ops.Shape, define graph.Definition) backend.Program {
	model, err := graph.NewModel(input, define)
	Must(t, err)
	return backend.Program{
		Model: model, Optimizer: optim.Config{Kind: optim.SGD}, Passes: []plan.Pass{{Mode: plan.Train, Batch: input.N}},
	}
}

// SmallBatch is that of Small and Dropout.
const SmallBatch = 4

// Small trains a convolution, a batch norm and a dense layer.
func Small(t T) backend.Program {
	return Training(t, ops.Shape{N: SmallBatch, H: 6, W: 6, C: 1}, func(b *graph.Builder, x graph.Value) graph.Value {
		x = b.BatchNorm("norm", b.Conv("conv", x, ops.Square(3, 1, 0), graph.Linear{Outputs: 4}), 1e-3, true)
		return b.Dense("head", x, graph.Linear{Outputs: 3, Bias: true})
	})
}

// Dropout trains with dropout and Adam, which both depend on the step's number. It has a pass for a short batch too.
func Dropout(t T) backend.Program {
	program := Training(t, ops.Shape{N: SmallBatch, H: 1, W: 1, C: 8}, func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Dense("head", b.Dropout("drop", x, 0.3), graph.Linear{Outputs: 3, Bias: true})
	})
	program.Optimizer = optim.Config{Kind: optim.Adam, Momentum: 0.9, Decay: 0.999, Epsilon: 1e-8}
	program.Passes = append(program.Passes, plan.Pass{Mode: plan.Train, Batch: SmallBatch - 1})
	return program
}

// Preset trains a built-in preset.
func Preset(t T, name string, batch int) backend.Program {
	preset, err := presets.Load(name)
	Must(t, err)
	model, err := models.New(preset, models.Sample(preset), preset.Data.Classes)
	Must(t, err)
	return backend.Program{Model: model, Optimizer: models.Optimizer(preset, model), Passes: []plan.Pass{{Mode: plan.Train, Batch: batch}}}
}

// Step returns a training step on noise.
func Step(program backend.Program, batch int) backend.Work {
	return backend.Work{
		Input: Noise(batch*program.Model.Input.SampleLen(), 1), Samples: batch, Labels: make([]int32, batch),
		Step: ops.Step{Scale: 1 / float32(batch)}, Rates: optim.Rates{Step: 0.1},
	}
}

// After returns the start of a space as it is after one step from random weights, and closes the back end.
func After(t T, b backend.Backend, program backend.Program, work backend.Work, space plan.Space, elements int) []float32 {
	params := Noise(program.Model.Sizes.Len(plan.Params), 2)
	for i := range params {
		params[i] /= 4
	}
	Must(t, b.Write(plan.Params, params))
	_, err := backend.Do(context.Background(), b, work)
	Must(t, err)
	values := make([]float32, elements)
	Must(t, b.Read(space, values))
	Must(t, b.Close())
	return values
}
