package tune_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/session"
	"gpubench-tui/engine/internal/cuda/tune"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

var must = cudatest.Must

// twoConvs has five problems: two forward, two of filters, and a gated one of the input.
func twoConvs(t cudatest.T, use, precision string) backend.Program {
	program := cudatest.Training(t, ops.Shape{N: 3, H: 5, W: 6, C: 3}, func(b *graph.Builder, x graph.Value) graph.Value {
		window := ops.Window{Height: 3, Width: 2, StrideH: 2, StrideW: 1, PadH: 1}
		x = b.Conv("conv", x, window, graph.Linear{Outputs: 8, Bias: true, ReLU: true})
		return b.Dense("head", x, graph.Linear{Outputs: 5, Bias: true})
	})
	program.Libraries.Use = map[string]backend.LibraryUse{"auto": backend.FasterLibraries, "cudnn": backend.RequireLibraries}[use]
	program.Libraries.TF32 = precision == "auto"
	if i := slices.IndexFunc(dtype.Precisions(), func(p dtype.Precision) bool { return p.String() == precision }); i >= 0 {
		program.Precision = dtype.Precisions()[i]
	}
	return program
}

func tuner(t *testing.T, ordinal int) *tune.Tuner {
	tuners, err := tune.All()
	must(t, err)
	return tuners[ordinal]
}

func open(t *testing.T, program backend.Program) *session.Session {
	t.Helper()
	s, err := session.Open(t.Context(), tuner(t, 0), program)
	must(t, err)
	return s
}

// trainOnce checks a step's gradients, and returns what was chosen and the step's launches.
func trainOnce(t *testing.T, program backend.Program) (backend.Choice, []kernels.Launch) {
	t.Helper()
	work, params := cudatest.Step(program, 3), program.Model.Sizes.Len(plan.Params)
	work.Step.Scale /= 64 // which the first loss scale of fp16 does not overflow
	got := cudatest.After(t, open(t, program), program, work, plan.Grads, params)
	choice, err := tuner(t, 0).Choice(program)
	must(t, err)
	distance := conform.Distance(got, cudatest.After(t, reference.Open(program), program, work, plan.Grads, params))
	if distance > choice.Precision.Tolerance() || choice.Precision != program.Precision && distance < tune.TF32Trace {
		t.Errorf("with %+v the gradients are off by %.2g", choice, distance)
	}
	compiled, err := tuner(t, 0).Compile(program, program.Passes[0])
	must(t, err)
	return choice, compiled.Body
}

func libraryCalls(launches []kernels.Launch) int {
	return len(slices.DeleteFunc(launches, func(l kernels.Launch) bool { return l.Library == nil }))
}

func TestTheFastestRightKernelIsKept(t *testing.T) {
	const (
		ampere, slowKernels = " GPUBENCH_EMULATED_COMPUTE=80", " GPUBENCH_EMULATED_KERNEL_MS=4"
		version             = "9.10.2"
	)
	withCuDNN := backend.Choice{CuDNN: version}
	withTF32 := backend.Choice{Precision: dtype.TF32, CuDNN: version}
	for name, c := range map[string]struct {
		settings, kernels, precision string
		want                         backend.Choice
		problem                      string
	}{
		"cuDNN is faster":     {"on" + slowKernels, "auto", "fp32", withCuDNN, ""},
		"cuDNN is slower":     {"all=slow", "auto", "auto", backend.Choice{}, ""},
		"slower, but asked":   {"all=slow", "cudnn", "auto", withCuDNN, ""},
		"not asked":           {"version=aborting", "builtin", "auto", backend.Choice{}, ""},
		"the faster is wrong": {"1=wrong,0=slow", "cudnn", "auto", withCuDNN, ""},
		"one writes nothing":  {"0=idle,1=slow", "cudnn", "auto", withCuDNN, ""},
		"one fails":           {"1=failing", "cudnn", "auto", withCuDNN, ""},
		"one is greedy":       {"1=greedy", "cudnn", "auto", withCuDNN, ""},
		"TF32 by default":     {"on" + ampere, "cudnn", "auto", withTF32, ""},
		"TF32 on our own":     {"all=slow" + ampere, "auto", "tf32", backend.Choice{Precision: dtype.TF32}, ""},
		"bf16":                {"on" + ampere + slowKernels, "auto", "bf16", backend.Choice{Precision: dtype.BFloat, CuDNN: version}, ""},
		"fp16 on Volta":       {"on GPUBENCH_EMULATED_COMPUTE=70", "cudnn", "fp16", backend.Choice{Precision: dtype.Half, CuDNN: version}, ""},
		"wrong in bf16":       {"all=wrong" + ampere, "auto", "bf16", backend.Choice{Precision: dtype.BFloat}, "failed on 5 of 5 convolutions"},
		"TF32 forbidden":      {"1=rounding,0=slow" + ampere, "cudnn", "fp32", withCuDNN, ""},
		"TF32 switched off":   {"on NVIDIA_TF32_OVERRIDE=0" + ampere, "cudnn", "auto", withCuDNN, ""},
		"all are wrong":       {"all=wrong", "auto", "auto", backend.Choice{}, "failed on 5 of 5 convolutions: algorithm 1 of cudnnConvolutionForward was off by"},
		"all fail":            {"all=failing", "auto", "auto", backend.Choice{}, "CUDNN_STATUS_EXECUTION_FAILED; reinstall"},
		"none is offered":     {"0=greedy,1=declining", "auto", "auto", backend.Choice{}, "offers no algorithm"},
		"it aborts":           {"version=aborting", "auto", "auto", backend.Choice{}, "Unable to load libcudnn_graph"},
		"it does not start":   {"create=failing", "auto", "auto", backend.Choice{}, "does not start"},
		"it has dropped Volta": {
			"on GPUBENCH_EMULATED_COMPUTE=70 GPUBENCH_EMULATED_CUDNN_VERSION=91100", "auto", "auto", backend.Choice{}, "9.11.0 has dropped",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if !strings.HasPrefix(name, "cuDNN is") {
				testenv.Long(t)
			}
			t.Parallel()
			if !emulator.Inside(t, 1, strings.Fields(emulator.CuDNN+c.settings+" PATH=")...) {
				return
			}
			got, launches := trainOnce(t, twoConvs(t, c.kernels, c.precision))
			calls := libraryCalls(launches)
			if !strings.Contains(got.LibraryProblem, c.problem) || c.problem == "" && got.LibraryProblem != "" {
				t.Errorf("the problem is %q, want %q", got.LibraryProblem, c.problem)
			}
			c.want.CuBLASLtMissing = c.kernels != "builtin"
			if got.LibraryProblem = ""; got != c.want || (calls > 0) != (got.Kernels() == "cudnn") || c.kernels == "cudnn" && calls != 5 {
				t.Errorf("got %+v with %d calls of cuDNN, want %+v", got, calls, c.want)
			}
			if c.problem != "" {
				_, err := session.Open(t.Context(), tuner(t, 0), twoConvs(t, "cudnn", c.precision))
				if err == nil || !strings.Contains(err.Error(), c.problem) {
					t.Errorf("insisting on cuDNN gave %v", err)
				}
			}
		})
	}
}

func TestRacesAreTimedBoundedAndStoppable(t *testing.T) {
	if !emulator.Inside(t, 1, emulator.CuDNN+"1=slow") {
		return
	}
	d, program := tuner(t, 0), twoConvs(t, "cudnn", "fp32")
	free, err := d.GPU.FreeBytes()
	must(t, err)

	must(t, d.Tune(t.Context(), program))
	if names := d.TakeWinners(); strings.Count(names, "algorithm 0") != 5 {
		t.Errorf("the winners are %s", names)
	}
	*tune.RaceBudget = 0
	must(t, d.Tune(t.Context(), program))
	if names := d.TakeWinners(); strings.Count(names, "algorithm 1") != 5 {
		t.Errorf("with no time, the winners are %s", names)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	if _, err := session.Open(ctx, d, program); !errors.Is(err, context.DeadlineExceeded) || d.TakeWinners() != "" {
		t.Errorf("a stop within the first race gave %v", err)
	}
	if left, _ := d.GPU.FreeBytes(); left != free {
		t.Errorf("the races kept %d bytes", free-left)
	}
}

func TestLikeGPUsRunTheSameKernels(t *testing.T) {
	if !emulator.Inside(t, 2, emulator.CuDNN+"1=slow") {
		return
	}
	program := twoConvs(t, "cudnn", "fp32")
	*tune.RaceBudget = 0 // so the first GPU settles for the slow algorithm
	must(t, tuner(t, 0).Tune(t.Context(), program))
	*tune.RaceBudget = time.Hour
	must(t, tuner(t, 1).Tune(t.Context(), program))
	if names := tuner(t, 1).TakeWinners(); strings.Count(names, "algorithm 1") != 5 {
		t.Errorf("the second GPU's winners are %s", names)
	}
}

func TestTheWorkspaceIsPlanned(t *testing.T) {
	const memory = "GPUBENCH_EMULATED_MEMORY=2000000"
	if !emulator.Inside(t, 1, emulator.CuDNN+"on", memory) {
		return
	}
	d, program := tuner(t, 0), twoConvs(t, "cudnn", "fp32")
	without, err := session.Need(d, twoConvs(t, "builtin", "fp32"))
	must(t, err)
	need, err := session.Need(d, program)
	must(t, err)
	// With no more than what is planned, the races and then the session must fit.
	free, err := d.GPU.FreeBytes()
	must(t, err)
	must(t, d.GPU.Do(func() error {
		_, err := d.GPU.Driver.Alloc(int(free - need.DeviceBytes))
		return err
	}))
	b := open(t, program)
	if left, _ := d.GPU.FreeBytes(); left != 0 || need.DeviceBytes < without.DeviceBytes+1<<20 {
		t.Errorf("%d bytes are planned, %d without cuDNN, and %d are not used", need.DeviceBytes, without.DeviceBytes, left)
	}
	must(t, b.Close())
}

func TestEqualLayersShareARace(t *testing.T) {
	if !emulator.Inside(t, 1, emulator.CuDNN+"on") {
		return
	}
	program := cudatest.Preset(t, "resnet-50", 32)
	program.Libraries.Use = backend.FasterLibraries
	// 53 convolutions have 23 shapes. With the dense layer that is 24, and the first has no input gradient.
	if problems, err := tuner(t, 0).CountProblems(program); problems != 3*24-1 {
		t.Errorf("there are %d problems (%v)", problems, err)
	}
}

// By then, the stream that cuDNN was last given has been freed.
func TestASecondProgramHasItsRacesToo(t *testing.T) {
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_CUDNN=on") {
		return
	}
	for _, batch := range []int{3, 2} {
		program := twoConvs(t, "cudnn", "fp32")
		program.Passes = []plan.Pass{{Mode: plan.Train, Batch: batch}}
		must(t, open(t, program).Close())
		if choice, err := tuner(t, 0).Choice(program); err != nil || choice.Kernels() != "cudnn" {
			t.Errorf("batch %d: got %+v and %v", batch, choice, err)
		}
	}
}

func TestCuBLASLtIsRacedForDenseLayers(t *testing.T) {
	testenv.Long(t)
	const denseProducts = 3
	for name, c := range map[string]struct {
		settings, precision string
		calls               int
		problem             string
	}{
		"faster in fp32": {"on GPUBENCH_EMULATED_KERNEL_MS=4", "fp32", denseProducts, ""},
		"faster in bf16": {"on GPUBENCH_EMULATED_KERNEL_MS=4", "bf16", denseProducts, ""},
		"faster in fp16": {"on GPUBENCH_EMULATED_KERNEL_MS=4", "fp16", denseProducts, ""},
		"slower":         {"all=slow", "bf16", 0, ""},
		"wrong":          {"all=wrong", "bf16", 0, "failed on 3 of 3 matrix products"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !emulator.Inside(t, 1, strings.Fields(emulator.CuBLASLt+c.settings+" GPUBENCH_EMULATED_COMPUTE=80 PATH=")...) {
				return
			}
			got, launches := trainOnce(t, twoConvs(t, "auto", c.precision))
			if calls := libraryCalls(launches); calls != c.calls || (got.CuBLASLt != "") != (calls > 0) || got.CuDNN != "" ||
				!strings.Contains(got.LibraryProblem, c.problem) || c.problem == "" && got.LibraryProblem != "" {
				t.Errorf("got %+v with %d calls of cuBLASLt", got, calls)
			}
		})
	}
}
