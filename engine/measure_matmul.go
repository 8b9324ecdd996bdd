package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"gpubench-tui/engine/internal/cpu"
	"gpubench-tui/internal/hostprobe"
	"gpubench-tui/internal/limits"
)

// The sides of the matrices, which double from the least to the most.
const (
	leastMatmulSide = 384
	mostMatmulSide  = 3072
)

// measureCPUMatmul returns the rate of a square fp32 product on all allowed threads, with the kernels that train on the CPU.
//
// The side is the largest of 384, 768, 1536 and 3072 that the budget and the available RAM allow. After one product
// to warm up, the rate is the mean over whole products, packing included, at 2 x side^3 operations each.
// The matrices hold small whole numbers, so the last result is checked exactly.
func measureCPUMatmul(ctx context.Context, budget time.Duration) (flopsPerSecond float64, err error) {
	deadline, device := time.Now().Add(budget), cpu.New(limits.Threads())
	_, availableBytes, err := limits.Memory()
	if err != nil {
		return 0, err
	}
	for side := leastMatmulSide; ; side *= 2 {
		start := time.Now()
		product, err := device.NewMatmul(side)
		if err != nil {
			return 0, err
		}
		fillWholeNumbers(product.A, 1)
		fillWholeNumbers(product.B, 2)
		if err := product.Run(ctx); err != nil {
			return 0, errors.Join(err, product.Close())
		}
		// Twice the side takes up to eight times as long, once to warm up and again to be timed.
		timeForMore := time.Until(deadline) > 2*8*time.Since(start)
		nextBytes := uint64(4 * len(product.A) * 4 * 4) // of A, B, C and the packed B
		if side == mostMatmulSide || !timeForMore || nextBytes > availableBytes/2 {
			rate, err := timeMatmul(ctx, product, side, deadline)
			return rate, errors.Join(err, product.Close())
		}
		if err := product.Close(); err != nil {
			return 0, err
		}
	}
}

// fillWholeNumbers draws from -64 to 63, so that fp32 holds any sum of mostMatmulSide products exactly.
func fillWholeNumbers(values []float32, seed uint64) {
	random := rand.NewPCG(seed, 0)
	for i := range values {
		values[i] = float32(int64(random.Uint64()) >> 57)
	}
}

// timeMatmul runs a product once, and then as often as ends nearest to the deadline.
func timeMatmul(ctx context.Context, product *cpu.Matmul, side int, deadline time.Time) (flopsPerSecond float64, err error) {
	clear(product.C)
	var runs int
	var elapsed time.Duration
	for start := time.Now(); runs == 0 || time.Until(deadline) > elapsed/time.Duration(2*runs); runs++ {
		if err := product.Run(ctx); err != nil {
			return 0, err
		}
		elapsed = time.Since(start)
	}
	if err := verifyMatmul(product, side); err != nil {
		return 0, err
	}
	return 2 * float64(side*side) * float64(side*runs) / elapsed.Seconds(), nil
}

// verifyMatmul is Freivalds' check, that C x equals A (B x). No element of x is 0, so any one wrong element shows.
func verifyMatmul(product *cpu.Matmul, side int) error {
	times := func(matrix []float32, vector []float64) []float64 {
		result := make([]float64, side)
		for row := range result {
			var sum float64
			for col, value := range matrix[row*side:][:side] {
				sum += float64(value) * vector[col]
			}
			result[row] = sum
		}
		return result
	}
	x := make([]float64, side)
	for i := range x {
		x[i] = float64(i + 1)
	}
	want := times(product.A, times(product.B, x))
	for row, got := range times(product.C, x) {
		if got != want[row] {
			return fmt.Errorf("%w: the CPU miscalculated row %d of a matrix product; run selftest, and use another machine",
				hostprobe.ErrWrongResult, row)
		}
	}
	return nil
}
