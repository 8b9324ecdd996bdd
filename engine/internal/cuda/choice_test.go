package cuda

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/internal/test/emulator"
)

// twoConvs has five problems: two forward, two of filters, and a gated one of the input.
func twoConvs(t fataler, kernels, precision string) backend.Program {
	program := training(t, ops.Shape{N: 3, H: 5, W: 6, C: 3}, func(b *graph.Builder, x graph.Value) graph.Value {
		window := ops.Window{Height: 3, Width: 2, StrideH: 2, StrideW: 1, PadH: 1}
		x = b.Conv("conv", x, window, graph.Linear{Outputs: 8, Bias: true, ReLU: true})
		return b.Dense("head", x, graph.Linear{Outputs: 5, Bias: true})
	})
	program.Convolutions = backend.Convolutions{Kernels: kernels, Precision: precision}
	return program
}

// trainOnce checks a step's gradients, and returns what was chosen and how many of the step's launches are cuDNN's.
func trainOnce(t *testing.T, program backend.Program) (choice backend.Choice, calls int) {
	t.Helper()
	d, work, params := gpu(t, 0), step(program, 3), program.Model.Sizes[plan.Params]
	got := after(t, open(t, d, program), program, work, plan.Grads, params)
	choice, err := d.Choice(program)
	must(t, err)
	distance := conform.Distance(got, after(t, reference.Open(program), program, work, plan.Grads, params))
	if choice.Precision == "fp32" && distance > conform.Tolerance || choice.Precision == "tf32" && (distance < tf32Trace || distance > tf32Tolerance) {
		t.Errorf("with %+v the gradients are off by %.2g", choice, distance)
	}
	p, err := d.compile(program, program.Passes[0])
	must(t, err)
	return choice, len(slices.DeleteFunc(p.body, func(l launch) bool { return l.call == nil }))
}

func TestTheFastestRightKernelIsKept(t *testing.T) {
	const (
		ampere, slowKernels = " GPUBENCH_EMULATED_COMPUTE=80", " GPUBENCH_EMULATED_KERNEL_MS=4"
		version             = "9.10.2"
	)
	withCuDNN := backend.Choice{Kernels: "cudnn", Precision: "fp32", CuDNN: version}
	withTF32 := backend.Choice{Kernels: "cudnn", Precision: "tf32", CuDNN: version}
	for name, c := range map[string]struct {
		settings, kernels, precision string
		want                         backend.Choice
		problem                      string
	}{
		"cuDNN is faster":     {"on" + slowKernels, "auto", "auto", withCuDNN, ""},
		"cuDNN is slower":     {"all=slow", "auto", "auto", backend.Builtin(), ""},
		"slower, but asked":   {"all=slow", "cudnn", "auto", withCuDNN, ""},
		"not asked":           {"version=aborting", "builtin", "auto", backend.Builtin(), ""},
		"the faster is wrong": {"1=wrong,0=slow", "cudnn", "auto", withCuDNN, ""},
		"one writes nothing":  {"0=idle,1=slow", "cudnn", "auto", withCuDNN, ""},
		"one fails":           {"1=failing", "cudnn", "auto", withCuDNN, ""},
		"one is greedy":       {"1=greedy", "cudnn", "auto", withCuDNN, ""},
		"TF32 by default":     {"on" + ampere, "cudnn", "auto", withTF32, ""},
		"TF32 asked":          {"all=slow" + ampere, "auto", "tf32", withTF32, ""},
		"TF32 forbidden":      {"1=rounding,0=slow" + ampere, "cudnn", "fp32", withCuDNN, ""},
		"TF32 switched off":   {"on NVIDIA_TF32_OVERRIDE=0" + ampere, "cudnn", "auto", withCuDNN, ""},
		"all are wrong":       {"all=wrong", "auto", "auto", backend.Builtin(), "failed on 5 of 5 convolutions: algorithm 1 of cudnnConvolutionForward is off by"},
		"all fail":            {"all=failing", "auto", "auto", backend.Builtin(), "CUDNN_STATUS_EXECUTION_FAILED; reinstall"},
		"none is offered":     {"0=greedy,1=declining", "auto", "auto", backend.Builtin(), "offers no algorithm"},
		"it aborts":           {"version=aborting", "auto", "auto", backend.Builtin(), "Unable to load libcudnn_graph"},
		"it does not start":   {"create=failing", "auto", "auto", backend.Builtin(), "does not start"},
		"it has dropped Volta": {
			"on GPUBENCH_EMULATED_COMPUTE=70 GPUBENCH_EMULATED_CUDNN_VERSION=91100", "auto", "auto", backend.Builtin(), "9.11.0 has dropped",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !emulator.Inside(t, 1, strings.Fields(emulator.CuDNN+c.settings+" PATH=")...) {
				return
			}
			got, calls := trainOnce(t, twoConvs(t, c.kernels, c.precision))
			if !strings.Contains(got.CuDNNProblem, c.problem) || c.problem == "" && got.CuDNNProblem != "" {
				t.Errorf("the problem is %q, want %q", got.CuDNNProblem, c.problem)
			}
			if got.CuDNNProblem = ""; got != c.want || (calls > 0) != (got.Kernels == "cudnn") || c.kernels == "cudnn" && calls != 5 {
				t.Errorf("got %+v with %d calls of cuDNN, want %+v", got, calls, c.want)
			}
			if c.problem != "" {
				_, err := gpu(t, 0).Open(t.Context(), twoConvs(t, "cudnn", "auto"))
				if err == nil || !strings.Contains(err.Error(), c.problem) {
					t.Errorf("insisting on cuDNN gave %v", err)
				}
			}
		})
	}
}

// winners names those of a device's trials so far, and has it forget them.
func winners(d *Device) (names string) {
	for _, o := range d.tuner.outcomes.Range {
		names += o.(outcome).algorithm.String()
	}
	d.tuner.outcomes.Clear()
	return names
}

func TestTrialsAreTimedBoundedAndStoppable(t *testing.T) {
	if !emulator.Inside(t, 1, emulator.CuDNN+"1=slow") {
		return
	}
	d, program := gpu(t, 0), twoConvs(t, "cudnn", "fp32")
	free, err := d.FreeBytes()
	must(t, err)

	must(t, d.tune(t.Context(), program))
	if names := winners(d); strings.Count(names, "algorithm 0") != 5 {
		t.Errorf("the winners are %s", names)
	}
	trialPatience = 0
	must(t, d.tune(t.Context(), program))
	if names := winners(d); strings.Count(names, "algorithm 1") != 5 {
		t.Errorf("with no time, the winners are %s", names)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	if _, err := d.Open(ctx, program); !errors.Is(err, context.DeadlineExceeded) || winners(d) != "" {
		t.Errorf("a stop within the first trial gave %v", err)
	}
	if left, _ := d.FreeBytes(); left != free {
		t.Errorf("the trials kept %d bytes", free-left)
	}
}

func TestLikeGPUsRunTheSameKernels(t *testing.T) {
	if !emulator.Inside(t, 2, emulator.CuDNN+"1=slow") {
		return
	}
	program := twoConvs(t, "cudnn", "fp32")
	trialPatience = 0 // so the first GPU settles for the slow algorithm
	must(t, gpu(t, 0).tune(t.Context(), program))
	trialPatience = time.Hour
	must(t, gpu(t, 1).tune(t.Context(), program))
	if names := winners(gpu(t, 1)); strings.Count(names, "algorithm 1") != 5 {
		t.Errorf("the second GPU's winners are %s", names)
	}
}

func TestTheWorkspaceIsPlanned(t *testing.T) {
	const memory = "GPUBENCH_EMULATED_MEMORY=2000000"
	if !emulator.Inside(t, 1, emulator.CuDNN+"on", memory) {
		return
	}
	d, program := gpu(t, 0), twoConvs(t, "cudnn", "fp32")
	without, err := d.Need(twoConvs(t, "builtin", "fp32"))
	must(t, err)
	need, err := d.Need(program)
	must(t, err)
	// With no more than what is planned, the trials and then the session must fit.
	free, err := d.FreeBytes()
	must(t, err)
	must(t, d.do(func() error {
		_, err := d.driver.Alloc(int(free - need.DeviceBytes))
		return err
	}))
	b := open(t, d, program)
	if left, _ := d.FreeBytes(); left != 0 || need.DeviceBytes < without.DeviceBytes+1<<20 {
		t.Errorf("%d bytes are planned, %d without cuDNN, and %d are not used", need.DeviceBytes, without.DeviceBytes, left)
	}
	must(t, b.Close())
}

func TestEqualLayersShareATrial(t *testing.T) {
	if !emulator.Inside(t, 1, emulator.CuDNN+"on") {
		return
	}
	program := presetProgram(t, "resnet-50", 32)
	p, err := gpu(t, 0).policy(backend.Convolutions{Kernels: "auto"})
	must(t, err)
	// 53 convolutions have 23 shapes. With the dense layer that is 24, and the first has no input gradient.
	if problems, err := p.problems(program); len(problems) != 3*24-1 {
		t.Errorf("there are %d problems (%v)", len(problems), err)
	}
}

// By then, the stream that cuDNN was last given has been freed.
func TestASecondProgramHasItsTrialsToo(t *testing.T) {
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_CUDNN=on") {
		return
	}
	for _, batch := range []int{3, 2} {
		program := twoConvs(t, "cudnn", "fp32")
		program.Passes = []plan.Pass{{Mode: plan.Train, Batch: batch}}
		must(t, open(t, gpu(t, 0), program).Close())
		if choice, err := gpu(t, 0).Choice(program); err != nil || choice.Kernels != "cudnn" {
			t.Errorf("batch %d: got %+v and %v", batch, choice, err)
		}
	}
}
