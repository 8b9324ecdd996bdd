package cuda

import (
	"context"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/presets"
)

func noise(elements int, seed uint64) []float32 {
	values, key := make([]float32, elements), rng.New(seed, rng.Samples)
	for i := range values {
		values[i] = key.Uniform(uint32(i))
	}
	return values
}

func training(t fataler, input ops.Shape, define graph.Definition) backend.Program {
	model, err := graph.NewModel(input, define)
	must(t, err)
	return backend.Program{
		Model: model, Optimizer: optim.Config{Kind: optim.SGD}, Passes: []plan.Pass{{Mode: plan.Train, Batch: input.N}},
	}
}

func step(program backend.Program, batch int) backend.Work {
	return backend.Work{
		Input: noise(batch*program.Model.Input.SampleLen(), 1), Labels: make([]float32, batch),
		Step: ops.Step{Scale: 1 / float32(batch)}, Rates: optim.Rates{Step: 0.1},
	}
}

// after returns a space as it is after one step from random weights, and closes the back end.
func after(t fataler, b backend.Backend, program backend.Program, work backend.Work, space plan.Space, elements int) []float32 {
	params := noise(program.Model.Sizes[plan.Params], 2)
	for i := range params {
		params[i] /= 4
	}
	must(t, b.Write(plan.Params, params))
	_, err := backend.Do(context.Background(), b, work)
	must(t, err)
	values := make([]float32, elements)
	must(t, b.Read(space, values))
	must(t, b.Close())
	return values
}

func open(t fataler, d *Device, program backend.Program) backend.Backend {
	b, err := d.Open(context.Background(), program)
	must(t, err)
	return b
}

func TestAnyWindowConforms(t *testing.T) {
	if !emulator.Inside(t, 1, "RAPID_SEED=1") {
		return
	}
	d := gpu(t, 0)
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, least, most int) int { return rapid.IntRange(least, most).Draw(t, name) }
		channels := rapid.SampledFrom([]int{1, 3, 4, 8})
		w := ops.Window{
			Height: draw("height", 1, 5), Width: draw("width", 1, 5),
			StrideH: draw("stride h", 1, 6), StrideW: draw("stride w", 1, 6), PadH: draw("pad h", 0, 6), PadW: draw("pad w", 0, 6),
		}
		kind, filters := rapid.SampledFrom([]string{"conv", "conv", "max", "average"}).Draw(t, "kind"), channels.Draw(t, "filters")
		if kind != "conv" {
			w.PadH, w.PadW = min(w.PadH, w.Height/2), min(w.PadW, w.Width/2)
		}
		shape := ops.Shape{
			N: 2, H: draw("rows", max(w.Height-2*w.PadH, 1), 9), W: draw("columns", max(w.Width-2*w.PadW, 1), 9),
			C: channels.Draw(t, "channels"),
		}
		program := training(t, shape, func(b *graph.Builder, x graph.Value) graph.Value {
			x = b.Add("gate", x, b.Variable("x", shape), true)
			switch kind {
			case "conv":
				x = b.Conv("op", x, w, graph.Linear{Outputs: filters, Bias: true})
			case "max":
				x = b.MaxPool("op", x, w)
			default:
				x = b.AvgPool("op", x, w)
			}
			return b.Dense("head", x, graph.Linear{Outputs: 3})
		})
		work, params := step(program, shape.N), program.Model.Sizes[plan.Params]
		got := after(t, open(t, d, program), program, work, plan.Grads, params)
		want := after(t, reference.Open(program), program, work, plan.Grads, params)
		if distance := conform.Distance(got, want); distance > conform.Tolerance {
			t.Errorf("the gradients are off by %.2g", distance)
		}
	})
}

func TestStatisticsOfMillionsOfPixelsKeepTheirDigits(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	shape := ops.Shape{N: 3000, H: 32, W: 32, C: 1}
	program := training(t, shape, func(b *graph.Builder, x graph.Value) graph.Value {
		return b.GlobalPool("pool", b.BatchNorm("norm", x, 1e-5, false))
	})
	work := step(program, shape.N)
	for i := range work.Input {
		work.Input[i] += 300
	}
	work.Input[0] = 0 // so that no one value can stand in for the mean
	want := make([]float32, 2)
	ops.BatchStats{Shape: shape}.Do(want, work.Input)
	for i, got := range after(t, open(t, gpu(t, 0), program), program, work, plan.Stats, 2) {
		if !(math.Abs(float64(got/want[i]-1)) < conform.Tolerance) {
			t.Errorf("statistic %d is %v, not %v", i, got, want[i])
		}
	}
}

func TestDivisorsAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, n := rapid.Uint32Range(1, math.MaxInt32).Draw(t, "d"), rapid.Uint32Range(0, math.MaxInt32).Draw(t, "n")
		by := divideBy(int(d))
		for _, n := range []uint32{n, n - n%d, max(n-n%d, 1) - 1, math.MaxInt32} {
			if got := (uint32(uint64(n)*uint64(by.multiplier)>>32) + n) >> by.shift; got != n/d {
				t.Errorf("%d / %d gave %d", n, d, got)
			}
		}
	})
}

func presetProgram(t fataler, name string, batch int) backend.Program {
	preset, err := presets.Load(name)
	must(t, err)
	model, err := models.New(preset, models.Sample(preset), preset.Data.Classes)
	must(t, err)
	return backend.Program{Model: model, Optimizer: models.Optimizer(preset), Passes: []plan.Pass{{Mode: plan.Train, Batch: batch}}}
}

// The presets are too large to emulate, but their launches can be looked at.
func TestPresetsFillALargeGPU(t *testing.T) {
	const multiprocessors = 132
	d := &Device{properties: driver.Properties{Multiprocessors: multiprocessors}, tiles: tiles, launchFLOPs: launchFLOPs}
	for name, batch := range map[string]int{"mnist": 64, "cats-dogs": 20, "sensor": 5000, "inception-v3": 32, "resnet-50": 32} {
		program := presetProgram(t, name, batch)
		p, err := d.compile(program, program.Passes[0])
		must(t, err)
		var narrow float64
		for _, l := range slices.Concat(p.body, p.update) {
			if l.Grid[0]*l.Grid[1] < multiprocessors*3/4 {
				narrow += l.cost
			}
			if l.Grid[0] < 1 || l.Grid[1] < 1 || l.Grid[1] > maxGridHeight {
				t.Errorf("%s: %s has a grid of %v", name, l.kernel, l.Grid)
			}
		}
		if share := narrow / p.cost; share > 0.05 {
			t.Errorf("%s: %.0f%% of the work is in launches that leave the GPU partly idle", name, 100*share)
		}
	}
}
