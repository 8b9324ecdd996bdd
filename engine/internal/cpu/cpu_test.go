package cpu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/conform/conformtest"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/test/testenv"
)

func TestConformance(t *testing.T) {
	for _, threads := range []int{1, 3} {
		for _, device := range All(threads) {
			t.Run(fmt.Sprintf("%s on %d threads", device.Info().Kernels, threads), func(t *testing.T) {
				if threads == 1 {
					testenv.Exhaustive(t)
				} else if device.kernels.Name != "portable" { // the race detector sees only into Go
					testenv.Arithmetic(t)
				}
				t.Parallel()
				conformtest.Run(t, device)
			})
		}
	}
}

func TestAnyWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, low, high int) int { return rapid.IntRange(low, high).Draw(t, name) }
		in := ops.Shape{N: draw("samples", 2, 3), H: draw("rows", 1, 9), W: draw("columns", 1, 9), C: draw("channels", 1, 20)}
		w := ops.Window{StrideH: draw("strideH", 1, 4), StrideW: draw("strideW", 1, 4)}
		w.PadH, w.PadW = draw("padH", 0, 3), draw("padW", 0, 3)
		w.Height, w.Width = draw("height", 1, min(7, in.H+2*w.PadH)), draw("width", 1, min(7, in.W+2*w.PadW))
		filters := draw("filters", 1, 20)
		checkLayers(t, in, func(b *graph.Builder, x graph.Value) graph.Value {
			return b.Conv("conv", x, w, graph.Linear{Outputs: filters, Bias: true}) // a ReLU could tip either way at 0
		})
		if 2*w.PadH <= w.Height && 2*w.PadW <= w.Width {
			checkLayers(t, in, poolLayers(w))
		}
	})
}

func TestShapesBeyondOneBlock(t *testing.T) {
	testenv.Arithmetic(t)
	for name, c := range map[string]struct {
		input  ops.Shape
		layers graph.Definition
	}{
		"deep rows of a window":  {ops.Shape{N: 2, H: 4, W: 4, C: 300}, residual},
		"deep window":            {ops.Shape{N: 2, H: 5, W: 5, C: 100}, convLayer(ops.Square(3, 2, 1), 270)},
		"dense in parts":         {ops.Shape{N: 7, H: 1, W: 1, C: 600}, convLayer(ops.Square(1, 1, 0), 530)},
		"one pixel, all padding": {ops.Shape{N: 2, H: 1, W: 1, C: 600}, convLayer(ops.Square(1, 3, 1), 5)},
		"shares of shallow rows": {ops.Shape{N: 3, H: 41, W: 43, C: 2}, linearConv(ops.Square(4, 2, 0), maxBlockFilters)},
		"shares of pixels":       {ops.Shape{N: 3, H: 30, W: 31, C: 9}, residual},
		"wide pools":             {ops.Shape{N: 2, H: 7, W: 40, C: 290}, poolLayers(ops.Square(3, 2, 1))},
		"pools in bands":         {ops.Shape{N: 2, H: 23, W: 41, C: 64}, poolLayers(ops.Square(2, 3, 1))},
		"channels beyond a task": {ops.Shape{N: 9, H: 1, W: 1, C: taskLen + 5}, normLayer},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkLayers(t, c.input, c.layers)
		})
	}
}

// everyOp is a program with several tasks in most phases.
func everyOp(t *testing.T) backend.Program {
	return programOf(t, ops.Shape{N: 4, H: 34, W: 34, C: 3}, func(b *graph.Builder, x graph.Value) graph.Value {
		x = thenHalved(convLayer(ops.Square(3, 1, 0), 24))(b, x)
		x = poolLayers(ops.Square(3, 2, 1))(b, residual(b, x))
		return b.Dense("head", b.Dropout("dropout", x, 0.5), graph.Linear{Outputs: 80, Bias: true})
	})
}

func TestResultsDoNotDependOnThreads(t *testing.T) {
	program := everyOp(t)
	for i, device := range All(1) {
		want := device.gradients(t, program)
		for _, threads := range []int{2, 64} {
			if !slices.Equal(All(threads)[i].gradients(t, program), want) {
				t.Errorf("%s: %d threads differ from one", device.Info().Kernels, threads)
			}
		}
	}
}

func TestStepsAllocateNothing(t *testing.T) {
	m, work := openTraining(t, New(2), everyOp(t))
	if allocations := testing.AllocsPerRun(10, func() { must(t, m.Submit(t.Context(), work)) }); allocations > 0 {
		t.Errorf("a step allocates %v times", allocations)
	}
}

// countdown is a context that ends when it has been asked a number of times.
type countdown struct {
	context.Context
	left atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestAStepAbandonedAnywhereChangesNothing(t *testing.T) {
	m, work := openTraining(t, New(2), everyOp(t))
	state := func() []float32 {
		return slices.Concat(m.spaces[plan.Params], m.spaces[plan.Optimizer], m.spaces[plan.Running])
	}
	ctx := &countdown{Context: t.Context()}
	ctx.left.Store(1 << 30)
	must(t, m.Submit(ctx, work))
	checks, before := 1<<30-ctx.left.Load(), state()
	for left := checks - 1; left >= 0; left -= checks / 20 {
		ctx.left.Store(left)
		if err := m.Submit(ctx, work); !errors.Is(err, context.Canceled) {
			t.Fatalf("stopped at check %d of %d, Submit returned %v", left, checks, err)
		}
		if !slices.Equal(state(), before) || len(m.outcomes) != 1 {
			t.Fatalf("stopped at check %d of %d, the step left a trace", left, checks)
		}
	}
}

func TestNeedIsWhatOpenAllocates(t *testing.T) {
	device, program := New(3), everyOp(t)
	need, err := device.Need(program)
	must(t, err)
	m, _ := openTraining(t, device, program)
	elements := len(m.workspaces)
	for _, space := range m.spaces {
		elements += len(space)
	}
	if need.HostBytes != int64(elements*floatBytes) {
		t.Errorf("Need says %d bytes, and Open took %d", need.HostBytes, elements*floatBytes)
	}
}

func TestALargerPassKeepsTheState(t *testing.T) {
	program := everyOp(t)
	want := New(2).gradients(t, program)
	small := program
	small.Passes = []plan.Pass{{Mode: plan.Infer, Batch: 1}}
	b, err := New(2).Open(t.Context(), small)
	must(t, err)
	if !slices.Equal(gradients(t, b, program), want) {
		t.Error("a pass that Open did not know gave other gradients")
	}
}

func TestPresetsFitTheirMemory(t *testing.T) {
	for _, c := range []struct {
		preset    string
		batch     int
		megabytes int64
	}{{"mnist", 64, 60}, {"inception-v3", 32, 3800}, {"sensor", 5000, 7000}} {
		need, err := New(2).Need(presetProgram(t, c.preset, c.batch))
		must(t, err)
		t.Logf("%s needs %d MB", c.preset, need.HostBytes/1e6)
		if need.HostBytes/1e6 > c.megabytes {
			t.Errorf("%s needs more than %d MB", c.preset, c.megabytes)
		}
	}
}

func TestAFallbackIsNamed(t *testing.T) {
	device := New(1)
	device.refused = []string{"faster"}
	if got := device.Info().Kernels; !strings.HasPrefix(got, device.kernels.Name+", as faster computed wrongly") {
		t.Errorf("the kernels are called %q", got)
	}
}

func TestTooMuchMemoryIsAnError(t *testing.T) {
	if _, err := allocate(1 << 58); err == nil {
		t.Error("an exabyte was allocated")
	}
}

func TestBatchStatsOfMillionsOfPixels(t *testing.T) {
	testenv.Arithmetic(t)
	shape := ops.Shape{N: 2, H: 1000, W: 1000, C: 1}
	m, work := openTraining(t, New(2), programOf(t, shape, func(b *graph.Builder, x graph.Value) graph.Value {
		return b.GlobalPool("mean", normLayer(b, x))
	}))
	for i := range work.Input {
		work.Input[i] += 1000
	}
	must(t, m.Submit(t.Context(), work))
	want := make([]float32, 2)
	ops.BatchStats{Shape: shape}.Do([][]float32{want}, [][]float32{work.Input})
	for i, name := range []string{"mean", "variance"} {
		if got := m.spaces[plan.Stats][i : i+1]; conform.Distance(got, want[i:i+1]) > 1e-6 {
			t.Errorf("the %s is %v, not %v", name, got[0], want[i])
		}
	}
}
