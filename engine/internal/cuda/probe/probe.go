// Package probe measures what a GPU can do, outside any model: its arithmetic, its memory and its
// links. Every result is verified. Each probe takes at most a part of the memory that is free, and frees it again.
package probe

import (
	"cmp"
	"errors"
	"fmt"

	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/internal/limits"
)

var (
	// ErrWrong is wrapped where the GPU gave wrong numbers.
	ErrWrong = errors.New("wrong numbers")
	// ErrUnavailable is wrapped where a probe cannot run, through no fault of the GPU's.
	ErrUnavailable = errors.New("unavailable")
)

// classified is an error that also matches ErrWrong or ErrUnavailable, and keeps its own text.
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

// Classify marks as ErrUnavailable the errors that are not this GPU's fault: memory that another program holds, and an earlier CUDA fault.
func Classify(err error) error {
	if err != nil && errors.Is(err, gpu.Fault()) {
		return unavailable("%w", err)
	}
	if failure, ok := errors.AsType[*driver.Error](err); ok && failure.OutOfMemory() {
		return unavailable("the GPU has too little free memory; stop the programs that hold it")
	}
	return err
}

// freeBytes is the memory that a probe may size itself by. A GPU that shares the host's RAM keeps to half of what the host can spare.
func freeBytes(w *gpu.Workbench) (int64, error) {
	if !w.Properties.Integrated {
		return w.Driver.FreeBytes()
	}
	_, ram, err := limits.Memory()
	return int64(ram / 2), err
}
