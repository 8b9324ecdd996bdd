package cpu

import (
	"context"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/internal/test/testenv"
)

func thenHalved(layers graph.Definition) graph.Definition {
	return func(b *graph.Builder, x graph.Value) graph.Value { return b.MaxPool("pool", layers(b, x), halving) }
}

func linearConv(window ops.Window, filters int) graph.Definition {
	return func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Conv("conv", x, window, graph.Linear{Outputs: filters})
	}
}

func TestWinograd(t *testing.T) {
	same, valid, full := ops.Square(3, 1, 1), ops.Square(3, 1, 0), ops.Square(3, 1, 2)
	uneven := ops.Window{Height: 3, Width: 3, StrideH: 1, StrideW: 1, PadH: 2}
	branch := func(ops.Window, int) graph.Definition { return residual }
	for name, c := range map[string]struct {
		input   ops.Shape
		window  ops.Window
		filters int
		layers  func(ops.Window, int) graph.Definition
		pooled  bool
	}{
		"ragged tiles and channels":  {ops.Shape{N: 5, H: 13, W: 17, C: 19}, valid, 37, convLayer, false},
		"tiles wholly in padding":    {ops.Shape{N: 4, H: 13, W: 15, C: 24}, full, 24, linearConv, false},
		"several blocks of channels": {ops.Shape{N: 2, H: 14, W: 14, C: 70}, uneven, 67, convLayer, false},
		"sum and gate":               {ops.Shape{N: 3, H: 15, W: 16, C: 24}, same, 24, branch, false},
		"pooled, in long rows":       {ops.Shape{N: 1, H: 10, W: 150, C: 20}, valid, 33, convLayer, true},
		"pooled, odd size, no ReLU":  {ops.Shape{N: 4, H: 15, W: 15, C: 24}, same, 24, linearConv, true},
		"pooled, a lone odd column":  {ops.Shape{N: 1, H: 44, W: 41, C: 24}, same, 80, linearConv, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !suitsWinograd(c.window.Slide(c.input, c.filters)) {
				t.Fatal("the shape is convolved directly")
			}
			layers := c.layers(c.window, c.filters)
			if c.pooled {
				layers = thenHalved(layers)
			}
			checkLayers(t, c.input, layers)
		})
	}
}

// One thread takes the largest blocks, which fill the workspace, and many the smallest.
func TestWinogradAtItsDeepest(t *testing.T) {
	testenv.Arithmetic(t)
	input, window := ops.Shape{N: 1, H: 32, W: 48, C: maxWinogradChannels}, ops.Square(3, 1, 1)
	if !suitsWinograd(window.Slide(input, 64)) {
		t.Fatal("the shape is convolved directly")
	}
	program := programOf(t, input, func(b *graph.Builder, x graph.Value) graph.Value {
		return b.GlobalPool("mean", linearConv(window, 64)(b, x))
	})
	if !slices.Equal(New(1).gradients(t, program), New(16).gradients(t, program)) {
		t.Error("16 threads differ from one")
	}
}

func TestConvolutionsKeepManyThreadsBusy(t *testing.T) {
	const threads, leastShare = 64, 0.8
	for _, workload := range workloads {
		program := presetProgram(t, workload.preset, workload.batch)
		phases, _, err := New(threads).compile(program, program.Passes[0])
		must(t, err)
		var work, paid float64 // the latter with the threads that a last round of tasks leaves idle
		for i, p := range phases {
			g, isConv := geometryOf(p.op)
			if addsUp := i > 0 && !phases[i-1].packs && phases[i-1].name() == p.name(); isConv && !p.packs && !addsUp {
				products := float64(g.Out.Len() * g.FilterLen())
				work, paid = work+products, paid+products*float64(roundUp(p.tasks, threads))/float64(p.tasks)
			}
		}
		if share := work / paid; !(share >= leastShare) {
			t.Errorf("%s keeps %.0f%% of %d threads busy", workload.preset, 100*share, threads)
		}
	}
}

func TestAPoolFusedWithTheFirstConvolution(t *testing.T) {
	for _, channels := range []int{1, 7} { // whose filter gradients are shallow and unfolded
		program := programOf(t, ops.Shape{N: 3, H: 22, W: 20, C: channels}, func(b *graph.Builder, x graph.Value) graph.Value {
			return b.Dense("head", thenHalved(convLayer(ops.Square(3, 1, 0), 70))(b, x), graph.Linear{Outputs: 8})
		})
		p, err := program.Plan(program.Passes[0])
		must(t, err)
		if fuse(p); !p.Calls[0].Op.(fused).pooled {
			t.Fatal("the pool is not fused")
		}
		checkProgram(t, program)
	}
}

// predicting has every fusion of prediction.
func predicting(b *graph.Builder, x graph.Value) graph.Value {
	same := ops.Square(3, 1, 1)
	x = b.MaxPool("pool", b.Conv("first", x, ops.Square(3, 2, 0), graph.Linear{Outputs: 24, Bias: true}), halving)
	x = b.BatchNorm("after pool", x, 1e-3, true)
	y := b.BatchNorm("norm", b.Conv("wide", x, same, graph.Linear{Outputs: 24, Bias: true}), 1e-3, false)
	x = b.Add("sum", y, x, true)
	y = b.BatchNorm("point norm", b.Conv("point", x, ops.Square(1, 1, 0), graph.Linear{Outputs: 24}), 1e-3, false)
	return b.Dense("head", b.Add("second sum", x, y, true), graph.Linear{Outputs: 8})
}

func TestPredictionFollowsTheWeights(t *testing.T) {
	program := programOf(t, ops.Shape{N: 3, H: 65, W: 65, C: 2}, predicting)
	// logits returns those of predictions between everything that makes packed weights stale.
	logits := func(tb rapid.TB, b backend.Backend) (all [][]float32) {
		train, ctx := prepare(tb, b, program), context.Background()
		infer := train
		infer.Mode = plan.Infer
		predict := func(work backend.Work) {
			must(tb, b.Submit(ctx, work))
			all = append(all, make([]float32, 8*work.Samples))
			must(tb, b.Read(plan.Logits, all[len(all)-1]))
		}
		predict(infer)
		predict(infer)
		must(tb, b.Submit(ctx, train))
		predict(infer)
		predict(infer.Part(0, 1))
		predict(infer)
		must(tb, b.Write(plan.Params, slices.Repeat([]float32{0.5}, 20)))
		predict(infer)
		must(tb, b.Close())
		return all
	}
	want := logits(t, reference.Open(program))
	for _, device := range All(2) {
		b, err := device.Open(t.Context(), program)
		must(t, err)
		for i, got := range logits(t, b) {
			if d := conform.Distance(got, want[i]); d > conform.Tolerance {
				t.Errorf("%s: prediction %d is off by %.2g", device.Info().Kernels, i+1, d)
			}
		}
	}
}
