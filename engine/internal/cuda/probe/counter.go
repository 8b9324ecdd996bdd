package probe

import (
	"cmp"
	"context"
	"math"

	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/plan"
)

// counter is where kernels count right answers. It follows the word that a timing overwrites.
func counter(w *gpu.Workbench) *plan.Tensor {
	count := w.Summary()
	count.Offset, count.Dims[0] = count.Offset+plan.Alignment, 1
	return count
}

func resetCounter(w *gpu.Workbench) error {
	return w.Driver.Zero(w.Stream, w.Address(counter(w)), plan.WordBytes)
}

// shortfall returns how far the counter is from a count, both modulo 2^32.
func shortfall(ctx context.Context, w *gpu.Workbench, want int) (int, error) {
	count, err := w.Read(ctx, counter(w), 1)
	if err != nil {
		return 0, err
	}
	return int(uint32(want) - math.Float32bits(count[0])), nil
}

// wrongWords counts the words of a tensor that differ from a pattern.
func wrongWords(ctx context.Context, w *gpu.Workbench, got *plan.Tensor, pattern kernels.Pattern) (int, error) {
	if err := cmp.Or(resetCounter(w), w.Run(kernels.CountPattern(counter(w), got, pattern))); err != nil {
		return 0, err
	}
	return shortfall(ctx, w, got.Len())
}
