package lower

import (
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
)

var must = cudatest.Must

func countFused[Op any](t *testing.T, preset string, gated bool) int {
	program := cudatest.Preset(t, preset, 2)
	lowered, err := program.Plan(program.Passes[0])
	must(t, err)
	return len(slices.DeleteFunc(Fuse(program, lowered), func(c *kernels.Call) bool {
		_, isOp := c.Op.(Op)
		return !isOp || c.Gated != gated
	}))
}

func TestPoolsTakeTheirGatesAndSumsTheirBatchNorms(t *testing.T) {
	if pools, sums := countFused[ops.MaxPool](t, "cats-dogs", true), countFused[kernels.NormAdd](t, "resnet-50", false); pools != 4 || sums != 16 {
		t.Errorf("%d pools and %d sums are fused", pools, sums)
	}
}

func compilePreset(t *testing.T, name string, batch int, target kernels.Target) *Compiled {
	program := cudatest.Preset(t, name, batch)
	program.Precision = target.Precision
	compiled, err := Compile(program, program.Passes[0], target.Launches)
	must(t, err)
	return compiled
}

func TestAnMNISTStepIsFewKernels(t *testing.T) {
	const inputKernels, most = 1, 30
	for _, multiprocessors := range []int{16, 40, 108, 132, 170} {
		p := compilePreset(t, "mnist", 64, kernels.Target{Multiprocessors: multiprocessors})
		separate := slices.ContainsFunc(p.Body, func(l kernels.Launch) bool {
			return strings.HasPrefix(l.Kernel.Name, "bias_grad") || strings.HasPrefix(l.Kernel.Name, "add")
		})
		if count := inputKernels + len(p.Body) + len(p.Update); count > most || len(p.Update) != 1 || separate {
			t.Errorf("on %d multiprocessors: %d kernels, %d in the update; one for a bias or a ReLU: %v",
				multiprocessors, count, len(p.Update), separate)
		}
	}
}

// The presets are too large to emulate, but their launches can be looked at.
func TestPresetsFillALargeGPUAndUseItsTensorCores(t *testing.T) {
	const multiprocessors, tallestGrid = 132, 65535
	for name, batch := range map[string]int{"mnist": 64, "cats-dogs": 20, "sensor": 5000, "inception-v3": 32, "resnet-50": 32} {
		for _, precision := range dtype.Precisions() {
			p := compilePreset(t, name, batch, kernels.Target{Compute: 90, Multiprocessors: multiprocessors, Precision: precision})
			var narrow float64
			for _, l := range slices.Concat(p.Body, p.Update) {
				if l.Grid[0]*l.Grid[1] < multiprocessors*3/4 {
					narrow += l.Cost
				}
				if l.Grid[0] < 1 || l.Grid[1] < 1 || l.Grid[1] > tallestGrid {
					t.Errorf("%s: %s has a grid of %v", name, l.Kernel.Name, l.Grid)
				}
				if precision != dtype.Full && l.Kernel.Module == "conv_plain" {
					t.Errorf("%s in %v launches %s", name, precision, l.Kernel.Name)
				}
			}
			if share := narrow / p.Cost(); share > 0.1 {
				t.Errorf("%s in %v: %.0f%% of the work is in launches that leave the GPU partly idle", name, precision, 100*share)
			}
		}
	}
}
