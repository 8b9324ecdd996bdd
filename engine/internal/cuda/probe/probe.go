// Package probe measures what a GPU can do, outside any model: its arithmetic, its memory and its
// links. Every result is verified. Each probe takes at most a part of the memory that is free, and frees it again.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/limits"
)

var (
	// ErrWrong is wrapped where the GPU gave wrong numbers.
	ErrWrong = errors.New("wrong numbers")
	// ErrUnavailable is wrapped where a probe cannot run, through no fault of the GPU's.
	ErrUnavailable = errors.New("unavailable")
)

// classified is an error that also matches one of the above, without its words.
type classified struct{ cause, class error }

func (c classified) Error() string   { return c.cause.Error() }
func (c classified) Unwrap() []error { return []error{c.cause, c.class} }

func wrong(format string, values ...any) error {
	return classified{fmt.Errorf(format, values...), ErrWrong}
}

func unavailable(format string, values ...any) error {
	return classified{fmt.Errorf(format, values...), ErrUnavailable}
}

// Result is what a probe found. A probe that is stopped returns what it had.
type Result struct {
	// PerSecond is the median rate of all the batches, and the others are those of the first and the last fifth.
	PerSecond, FirstPerSecond, LastPerSecond float64
	// Size is the bytes of a copy, the side of a product's matrices, or the bytes of memory that were tested.
	Size int
	// FreeBytes is how much memory there was to test.
	FreeBytes int
}

// onBench lends work a workbench, on the GPU's thread.
func onBench(g *gpu.GPU, work func(*gpu.Workbench) (Result, error)) (result Result, err error) {
	err = g.Do(func() error {
		w, err := g.NewWorkbench()
		if err != nil {
			return err
		}
		result, err = work(w)
		return cmp.Or(err, w.Close())
	})
	return result, Classify(err)
}

// Classify does not blame a GPU for being full, which is another program's doing, nor for a fault that came before.
func Classify(err error) error {
	if err != nil && errors.Is(err, gpu.Fault()) {
		return unavailable("%w", err)
	}
	if failure, ok := errors.AsType[*driver.Error](err); ok && failure.OutOfMemory() {
		return unavailable("the GPU has too little free memory; stop the programs that hold it")
	}
	return err
}

// freeBytes is how much a probe may think of taking. A GPU that shares the host's RAM keeps to half of what the host can spare.
func freeBytes(w *gpu.Workbench) (int64, error) {
	if !w.Properties.Integrated {
		return w.Driver.FreeBytes()
	}
	_, ram, err := limits.Memory()
	return int64(ram / 2), err
}

// workload is work that comes in sizes.
type workload struct {
	// sizes grow. A batch of the last is repeated up to mostRepeats times.
	sizes       []int
	mostRepeats int
	prepare     func(size int) error
	// batch does the work, verifies it, and returns its amount and the GPU's time for it.
	batch func(repeats int) (amount float64, took driver.Milliseconds, err error)
}

const (
	// A batch grows until it takes the host this long. That hides the cost of a launch,
	// and on any card keeps a batch short enough for a stop and for a display's watchdog.
	shortestBatch = 12 * time.Millisecond
	leastBatches  = 3
)

// measure runs batches for the budget, and in any case until they have stopped growing.
func (l workload) measure(budget time.Duration) (Result, error) {
	if len(l.sizes) == 0 {
		return Result{}, unavailable("the GPU has too little free memory")
	}
	var rates []float64
	began, sizes, repeats, settled := time.Now(), l.sizes, 1, 0
	err := l.prepare(sizes[0])
	for err == nil && (settled < leastBatches || time.Since(began) < budget) {
		start := time.Now()
		amount, took, failure := l.batch(repeats)
		switch short := time.Since(start) < shortestBatch; {
		case failure != nil:
			err = failure
		case short && len(sizes) > 1:
			sizes, rates, settled = sizes[1:], nil, 0
			err = l.prepare(sizes[0])
		case short && repeats < l.mostRepeats:
			repeats, settled = 2*repeats, 0
		default:
			rates, settled = append(rates, amount/float64(took)*1000), settled+1
		}
	}
	if len(rates) < leastBatches {
		return Result{}, err
	}
	fifth := (len(rates) + 4) / 5
	return Result{PerSecond: median(rates), FirstPerSecond: median(rates[:fifth]), LastPerSecond: median(rates[len(rates)-fifth:]), Size: sizes[0]}, err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// growing lists the sizes from least, each a factor larger, while they are within most and their memory within half of what is free.
func growing(least, factor, most int, free int64, bytesOf func(size int) int) (sizes []int) {
	for size := least; size <= most && int64(bytesOf(size)) <= free/2; size *= factor {
		sizes = append(sizes, size)
	}
	return sizes
}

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

// wrongWords counts those of a tensor that are not a pattern's.
func wrongWords(ctx context.Context, w *gpu.Workbench, got *plan.Tensor, pattern kernels.Pattern) (int, error) {
	if err := cmp.Or(resetCounter(w), w.Run(kernels.CountPattern(counter(w), got, pattern))); err != nil {
		return 0, err
	}
	return shortfall(ctx, w, got.Len())
}

// repeat returns a function that calls another so many times.
func repeat(times int, call func() error) func() error {
	return func() (err error) {
		for i := 0; i < times && err == nil; i++ {
			err = call()
		}
		return err
	}
}
