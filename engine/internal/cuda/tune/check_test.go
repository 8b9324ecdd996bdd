package tune_test

import (
	"path"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/cuda/session"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/test/emulator"
)

func pooledConv(t *testing.T, precision string) backend.Program {
	program := cudatest.Training(t, ops.Shape{N: 3, H: 4, W: 4, C: 8}, func(b *graph.Builder, x graph.Value) graph.Value {
		x = b.Conv("conv", x, ops.Square(3, 1, 1), graph.Linear{Outputs: 48, Bias: true})
		return b.Dense("head", b.MaxPool("pool", x, ops.Square(2, 2, 0)), graph.Linear{Outputs: 5})
	})
	program.Precision = twoConvs(t, "builtin", precision).Precision
	return program
}

// trainOnce compares the gradients with the reference's, so each case shows that the run goes on, and rightly.
func TestAFastKernelThatFailsItsCheckIsDropped(t *testing.T) {
	for name, c := range map[string]struct {
		fault, kernels, precision, problem string
		// A launch of this module must be left.
		fallback string
	}{
		"none":                 {"BROKEN", "no_kernel", "bf16", "", "conv_tensor_bf16_sm80"},
		"one tile":             {"BROKEN", "conv_forward_64x64_wide_bf16_sm80", "bf16", "conv_forward_64x64_wide_bf16_sm80 gave", "conv_tensor_bf16_sm80"},
		"every tile of a pass": {"BROKEN", "conv_filter_*_f16_sm80", "fp16", "not finite", "conv_plain"},
		"a module":             {"UNLOADABLE", "conv_*_tf32_sm80", "tf32", "conv_tensor_tf32_sm80 does not load", "conv_plain"},
		"a pool":               {"BROKEN", "max_pool_wide_f16", "fp16", "max_pool_wide_f16 gave", "pool_f32_sm50"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_COMPUTE=80", "GPUBENCH_EMULATED_"+c.fault+"="+c.kernels) {
				return
			}
			choice, launches := trainOnce(t, pooledConv(t, c.precision))
			if !strings.Contains(choice.KernelProblem, c.problem) || (choice.KernelProblem == "") != (c.problem == "") {
				t.Errorf("the problem is %q, want %q", choice.KernelProblem, c.problem)
			}
			for _, l := range launches {
				if broken, _ := path.Match(c.kernels, l.Kernel.Name); broken {
					t.Errorf("%s is still launched", l.Kernel.Name)
				}
			}
			if !slices.ContainsFunc(launches, func(l kernels.Launch) bool { return l.Kernel.Module == c.fallback }) {
				t.Errorf("nothing of %s is launched", c.fallback)
			}
		})
	}
}

// Were these trusted blindly, every check would pass.
func TestTheKernelsThatChecksRestOnAreProven(t *testing.T) {
	for _, kernel := range []string{"autotune_fill", "autotune_compare", "cast*"} {
		t.Run(kernel, func(t *testing.T) {
			t.Parallel()
			if emulator.Inside(t, 1, "GPUBENCH_EMULATED_BROKEN="+kernel) {
				_, err := session.Open(t.Context(), tuner(t, 0), twoConvs(t, "builtin", "fp16"))
				cudatest.WantWords(t, err, "gives wrong numbers", "selftest")
			}
		})
	}
}

// tampering changes the arguments of one kernel.
type tampering struct {
	driver.Driver
	name     string
	function driver.Function
	change   func(pointers []uint64)
}

func (d *tampering) Function(module driver.Module, name string) (driver.Function, error) {
	function, err := d.Driver.Function(module, name)
	if name == d.name {
		d.function = function
	}
	return function, err
}

func (d *tampering) Launch(stream driver.Stream, l *driver.Launch) error {
	if l.Function == d.function {
		d.change(unsafe.Slice((*uint64)(unsafe.Pointer(&l.Args[0])), len(l.Args)/8))
	}
	return d.Driver.Launch(stream, l)
}

// Over many pixels, each of these mistakes is far smaller than the rounding of bf16.
func TestASlightlyWrongBatchNormIsDropped(t *testing.T) {
	const x, stats, affineGrad = 2, 4, 6 // the places of pointers in channels.cu
	for kernel, change := range map[string]func([]uint64){
		"batch_stats_wide_bf16":     func(pointers []uint64) { pointers[x] += 16 },
		"batch_norm_grad_wide_bf16": func(pointers []uint64) { pointers[affineGrad] = pointers[stats] },
	} {
		t.Run(kernel, func(t *testing.T) {
			t.Parallel()
			if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_COMPUTE=80") {
				return
			}
			shape := ops.Shape{N: 4, H: 32, W: 32, C: 8}
			program := cudatest.Training(t, shape, func(b *graph.Builder, _ graph.Value) graph.Value {
				return b.GlobalPool("pool", b.BatchNorm("norm", b.Variable("x", shape), 1e-3, false))
			})
			program.Precision = dtype.BFloat
			g := tuner(t, 0).GPU
			g.Driver = &tampering{Driver: g.Driver, name: kernel, change: change}
			must(t, tuner(t, 0).Tune(t.Context(), program))
			if choice, _ := tuner(t, 0).Choice(program); !strings.Contains(choice.KernelProblem, kernel+" was off by") {
				t.Errorf("the problem is %q", choice.KernelProblem)
			}
		})
	}
}

// Eight tokens too many in a vocabulary of a thousand change the loss and its gradient by far less than the rounding of bf16.
func TestASlightlyWrongLossIsDropped(t *testing.T) {
	const kernel, sizes = "token_loss_bf16", 6 // the place of the vocabulary among the arguments of head.cu
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_COMPUTE=80") {
		return
	}
	program := cudatest.Bigram(t, 1000, 4, plan.Pass{Mode: plan.Train, Batch: 1})
	program.Precision = dtype.BFloat
	g := tuner(t, 0).GPU
	g.Driver = &tampering{Driver: g.Driver, name: kernel, change: func(arguments []uint64) { arguments[sizes] += 8 }}
	must(t, tuner(t, 0).Tune(t.Context(), program))
	if choice, _ := tuner(t, 0).Choice(program); !strings.Contains(choice.KernelProblem, kernel+" was off by") {
		t.Errorf("the problem is %q", choice.KernelProblem)
	}
}
