package cuda

import (
	"context"
	"math"
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

func open(t cudatest.T, d Device, program backend.Program) backend.Backend {
	b, err := d.Open(context.Background(), program)
	must(t, err)
	return b
}

func TestAnyWindowConforms(t *testing.T) {
	testenv.Arithmetic(t)
	if !emulator.Inside(t, 1, "RAPID_SEED=1") {
		return
	}
	d := gpuAt(t, 0)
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
		program := cudatest.Training(t, shape, func(b *graph.Builder, x graph.Value) graph.Value {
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
		work, params := cudatest.Step(program, shape.N), program.Model.Sizes.Len(plan.Params)
		got := cudatest.After(t, open(t, d, program), program, work, plan.Grads, params)
		want := cudatest.After(t, reference.Open(program), program, work, plan.Grads, params)
		if distance := conform.Distance(got, want); distance > conform.Tolerance {
			t.Errorf("the gradients are off by %.2g", distance)
		}
	})
}

func TestStatisticsOfMillionsOfPixelsKeepTheirDigits(t *testing.T) {
	testenv.Arithmetic(t)
	if !emulator.Inside(t, 1) {
		return
	}
	shape := ops.Shape{N: 3000, H: 32, W: 32, C: 1}
	program := cudatest.Training(t, shape, func(b *graph.Builder, x graph.Value) graph.Value {
		return b.GlobalPool("pool", b.BatchNorm("norm", x, 1e-5, false))
	})
	work := cudatest.Step(program, shape.N)
	for i := range work.Input {
		work.Input[i] += 300
	}
	work.Input[0] = 0 // so that no one value can stand in for the mean
	want := make([]float32, 2)
	ops.BatchStats{Shape: shape}.Do([][]float32{want}, [][]float32{work.Input})
	for i, got := range cudatest.After(t, open(t, gpuAt(t, 0), program), program, work, plan.Stats, 2) {
		if !(math.Abs(float64(got/want[i]-1)) < conform.Tolerance) {
			t.Errorf("statistic %d is %v, not %v", i, got, want[i])
		}
	}
}
