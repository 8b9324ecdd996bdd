package cuda

import (
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/ops"
)

func TestPoolsTakeTheirGatesAndSumsTheirBatchNorms(t *testing.T) {
	count := func(preset string, fused func(*node) bool) int {
		program := presetProgram(t, preset, 2)
		lowered, err := program.Plan(program.Passes[0])
		must(t, err)
		return len(slices.DeleteFunc(fuse(lowered), func(n *node) bool { return !fused(n) }))
	}
	pools := count("cats-dogs", func(n *node) bool { return n.pool != nil && n.pool.gate != nil && n.gate == nil })
	sums := count("resnet-50", func(n *node) bool {
		_, isSum := n.Op.(ops.Add)
		return isSum && n.norm != nil
	})
	if pools != 4 || sums != 16 {
		t.Errorf("%d pools and %d sums are fused", pools, sums)
	}
}

func TestAnMNISTStepIsFewKernels(t *testing.T) {
	const inputKernels, most = 1, 30
	for _, multiprocessors := range []int{16, 40, 108, 132, 170} {
		d := &Device{properties: driver.Properties{Multiprocessors: multiprocessors}, tiles: tiles, launchFLOPs: launchFLOPs}
		program := presetProgram(t, "mnist", 64)
		p, err := d.compile(program, program.Passes[0])
		must(t, err)
		separate := slices.ContainsFunc(p.body, func(l launch) bool {
			return strings.HasPrefix(l.kernel, "bias_grad") || strings.HasPrefix(l.kernel, "add")
		})
		if count := inputKernels + len(p.body) + len(p.update); count > most || len(p.update) != 1 || separate {
			t.Errorf("on %d multiprocessors: %d kernels, %d in the update; one for a bias or a ReLU: %v",
				multiprocessors, count, len(p.update), separate)
		}
	}
}
