package cuda

import (
	"fmt"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/conform/conformtest"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

var must = cudatest.Must

func gpuAt(t *testing.T, ordinal int) Device {
	t.Helper()
	gpus, err := Devices()
	must(t, err)
	return gpus[ordinal]
}

func TestConforms(t *testing.T) {
	testenv.Arithmetic(t)
	// The second is an H100's count, on which even small sums are split.
	for _, multiprocessors := range []int{1, 132} {
		t.Run(fmt.Sprint(multiprocessors, " multiprocessors"), func(t *testing.T) {
			if multiprocessors > 1 {
				testenv.Long(t)
			}
			if emulator.Inside(t, 2, fmt.Sprint("GPUBENCH_EMULATED_MULTIPROCESSORS=", multiprocessors)) {
				conformtest.Run(t, gpuAt(t, 1))
			}
		})
	}
}

// Each card has its own tensor-core kernels, or none. The engine's tests of the selftest add every tile.
func TestConformsBelowFloat32(t *testing.T) {
	testenv.Exhaustive(t)
	for compute, precisions := range map[int][]dtype.Precision{70: {dtype.Half}, 75: {dtype.Half}, 80: {dtype.TF32, dtype.BFloat}} {
		for _, precision := range precisions {
			t.Run(fmt.Sprint(precision, " on ", compute), func(t *testing.T) {
				t.Parallel()
				if !emulator.Inside(t, 1, fmt.Sprint("GPUBENCH_EMULATED_COMPUTE=", compute)) {
					return
				}
				for _, c := range conform.Builtin(precision, nil) {
					if _, err := c.Check(t.Context(), gpuAt(t, 0)); err != nil {
						t.Errorf("%s: %v", c.Name, err)
					}
				}
			})
		}
	}
}

// The other cases are too small for the larger tiles to be chosen, so each is pinned in turn.
func TestEveryTileConformsOnEveryCase(t *testing.T) {
	testenv.Exhaustive(t)
	onEachVariant(t, dtype.Precisions(), func(t *testing.T, precision dtype.Precision) {
		d := gpuAt(t, 0)
		for _, tile := range d.Tiles(precision) {
			for _, c := range conform.Cases() {
				if !strings.HasPrefix(c.Name, "conv") && !strings.HasPrefix(c.Name, "dense") {
					continue
				}
				c = c.In(conform.Setting{Precision: precision, Pin: backend.Pin{Unchecked: true, Tile: tile}})
				if _, err := c.Check(t.Context(), d); err != nil {
					t.Errorf("%s, tile %s: %v", c.Name, tile, err)
				}
			}
		}
	})
}

// onEachVariant runs a test in some precisions on Ampere, and in fp16 on Turing.
func onEachVariant(t *testing.T, onAmpere []dtype.Precision, test func(*testing.T, dtype.Precision)) {
	for compute, precisions := range map[int][]dtype.Precision{75: {dtype.Half}, 80: onAmpere} {
		for _, precision := range precisions {
			t.Run(fmt.Sprint(precision, " on ", compute), func(t *testing.T) {
				t.Parallel()
				if emulator.Inside(t, 1, fmt.Sprint("GPUBENCH_EMULATED_COMPUTE=", compute)) {
					test(t, precision)
				}
			})
		}
	}
}

func TestTensorCoreKernelsHaveNoBankConflicts(t *testing.T) {
	testenv.Exhaustive(t)
	onEachVariant(t, []dtype.Precision{dtype.TF32, dtype.BFloat, dtype.Half}, func(t *testing.T, precision dtype.Precision) {
		count, launched := emulator.Count(t), emulator.Launched(t)
		d := gpuAt(t, 0)
		shape := ops.Shape{N: 2, H: 3, W: 3, C: 16}
		program := cudatest.Training(t, shape, func(b *graph.Builder, _ graph.Value) graph.Value {
			return b.GlobalPool("pool", b.Conv("op", b.Variable("x", shape), ops.Square(3, 1, 1), graph.Linear{Outputs: 16, Bias: true}))
		})
		for _, tile := range d.Tiles(precision) {
			program.Precision, program.Pin = precision, backend.Pin{Unchecked: true, Tile: tile}
			cudatest.After(t, open(t, d, program), program, cudatest.Step(program, shape.N), plan.Grads, 1)
			if got := count(); got.BankConflicts != 0 || got.SharedAccesses == 0 || got.MMAs == 0 {
				t.Errorf("tile %s gave %+v", tile, got)
			}
			if names := strings.Join(launched(), " "); strings.Count(names, tile) != 3 {
				t.Errorf("not all three passes ran on tile %s: %s", tile, names)
			}
		}
	})
}

func TestAnOldGPUIsListedButUnusable(t *testing.T) {
	if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_COMPUTE=37") {
		return
	}
	d := gpuAt(t, 1)
	if info := d.Info(); info.Name != "cuda:1" || info.Model != "Emulated GPU" {
		t.Errorf("got %+v", info)
	}
	cudatest.WantWords(t, d.Info().Unusable, "too old")
	_, err := d.Open(t.Context(), cudatest.Small(t))
	cudatest.WantWords(t, err, "compute capability 3.7")
}
