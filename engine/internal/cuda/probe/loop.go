package probe

import (
	"cmp"
	"context"
	"time"

	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/internal/cards"
)

// MultiplyLoop measures the FLOPs a second of multiplications that touch no memory.
func MultiplyLoop(ctx context.Context, g *gpu.GPU, precision dtype.Precision, budget time.Duration) (Result, error) {
	if precision != dtype.Full && g.Compute() < cards.Turing {
		return Result{}, unavailable("this card's tensor cores can be reached only through cuBLASLt")
	}
	// A size is the count of blocks times that of their rounds. Four blocks on each multiprocessor keep it busy.
	filling := 4 * g.Properties.Multiprocessors
	var sizes []int
	for size := 1; size < filling; size *= 4 {
		sizes = append(sizes, size)
	}
	for rounds := 1; rounds <= kernels.MostLoopRounds; rounds *= 2 {
		sizes = append(sizes, filling*rounds)
	}
	return onBench(g, func(w *gpu.Workbench) (Result, error) {
		var (
			loop  kernels.Launch
			flops float64
		)
		return workload{
			sizes: sizes,
			prepare: func(size int) error {
				loop, flops = kernels.MultiplyLoop(counter(w), precision, min(size, filling), max(size/filling, 1))
				return nil
			},
			batch: func(int) (float64, driver.Milliseconds, error) {
				resetErr := resetCounter(w)
				took, timeErr := w.Time(ctx, func() error { return w.Run(loop) })
				threads := loop.Grid[0] * loop.Threads
				missing, err := shortfall(ctx, w, threads)
				if err = cmp.Or(resetErr, timeErr, err); err == nil && missing > 0 {
					err = wrong("%d of %d threads multiplied wrongly in %v", missing, threads, precision)
				}
				return flops, took, err
			},
		}.measure(budget)
	})
}
