package cpu

import (
	"context"
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/engine/internal/weights"
)

func must(tb rapid.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func programOf(tb rapid.TB, input ops.Shape, define graph.Definition) backend.Program {
	model, err := graph.NewModel(input, define)
	must(tb, err)
	return backend.Program{
		Model: model, Optimizer: optim.Config{Kind: optim.SGD, Momentum: 0.9}, Passes: []plan.Pass{{Batch: input.N}},
	}
}

// prepare gives a back end seeded weights, and returns a seeded training step.
func prepare(tb rapid.TB, b backend.Backend, program backend.Program) backend.Work {
	must(tb, weights.Initial(program.Model, "he", 1).To(context.Background(), b))
	batch, key := program.Passes[0].Batch, rng.New(1, rng.Samples)
	work := backend.Work{
		Input: make([]float32, batch*program.Model.Input.SampleLen()), Samples: batch, Labels: make([]int32, batch*program.Model.Labels()),
		Step: ops.Step{Scale: 1 / float32(batch)}, Rates: program.Optimizer.At(1e-4, 0),
	}
	for i := range work.Input {
		work.Input[i] = key.Uniform(uint32(i))
	}
	for i := range work.Labels {
		work.Labels[i] = int32(i % 2)
	}
	if t := program.Model.Transformer; t != nil {
		for i := range work.Input {
			ops.Ints(work.Input)[i] = int32(key.Below(uint32(i), t.Vocabulary))
			work.Labels[i] %= int32(t.Vocabulary)
		}
	}
	return work
}

func openTraining(tb testing.TB, device *Device, program backend.Program) (*machine, backend.Work) {
	b, err := device.Open(tb.Context(), program)
	must(tb, err)
	tb.Cleanup(func() { must(tb, b.Close()) })
	return b.(*machine), prepare(tb, b, program)
}

// gradients returns those of one step, and closes the back end.
func gradients(tb rapid.TB, b backend.Backend, program backend.Program) []float32 {
	must(tb, b.Submit(context.Background(), prepare(tb, b, program)))
	grads := make([]float32, program.Model.Sizes.Len(plan.Params))
	must(tb, b.Read(plan.Grads, grads))
	must(tb, b.Close())
	return grads
}

func (d *Device) gradients(tb rapid.TB, program backend.Program) []float32 {
	b, err := d.Open(context.Background(), program)
	must(tb, err)
	return gradients(tb, b, program)
}

// checkLayers compares every set of kernels with the reference, on the gradients
// around some layers. Those of the head show the layers' output.
func checkLayers(tb rapid.TB, input ops.Shape, layers graph.Definition) {
	checkProgram(tb, programOf(tb, input, func(b *graph.Builder, x graph.Value) graph.Value {
		x = b.Add("input", x, b.Variable("offset", x.Shape), false)
		return b.Dense("head", layers(b, x), graph.Linear{Outputs: 8})
	}))
}

func checkProgram(tb rapid.TB, program backend.Program) {
	want := gradients(tb, reference.Open(program), program)
	// A layer is judged as a whole, since a lone bias's gradient may cancel to almost nothing.
	ofLayer := func(layer string, grads []float32) (part []float32) {
		for _, s := range program.Model.Stored {
			if s.Space == plan.Params && s.Layer == layer {
				part = append(part, s.In(grads)...)
			}
		}
		return part
	}
	for _, device := range All(2) {
		got := device.gradients(tb, program)
		for _, layer := range program.Model.Layers {
			if d := conform.Distance(ofLayer(layer.Name, got), ofLayer(layer.Name, want)); d > conform.Tolerance {
				tb.Errorf("%s: the gradient of %s is off by %.2g", device.Info().Kernels, layer.Name, d)
			}
		}
	}
}

func convLayer(window ops.Window, filters int) graph.Definition {
	return func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Conv("conv", x, window, graph.Linear{Outputs: filters, Bias: true, ReLU: true})
	}
}

func poolLayers(window ops.Window) graph.Definition {
	return func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Concat("pools", b.MaxPool("max", x, window), b.AvgPool("average", x, window))
	}
}

func normLayer(b *graph.Builder, x graph.Value) graph.Value {
	return b.BatchNorm("norm", x, 1e-3, false)
}

// residual has every fusion: the gradients of x meet, and then pass a ReLU.
func residual(b *graph.Builder, x graph.Value) graph.Value {
	x = b.BatchNorm("norm", x, 1e-3, true)
	return b.Add("sum", x, b.Conv("branch", x, ops.Square(3, 1, 1), graph.Linear{Outputs: x.Shape.C}), false)
}
