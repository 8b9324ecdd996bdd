package check

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/monitor"
)

// A probe is stopped once it is this far over its budget. A first one may have to wake the
// GPU, compile a kernel or load a library from a slow disk, which the sustained load does not.
const patience, loadedPatience = 25 * time.Second, 3 * time.Second

var errHung = errors.New("it stopped answering")

// abandoning returns what work does, or errHung if work does not return when its time is up and it is told to.
// A call into a driver cannot be interrupted, so it is left behind.
func abandoning[T any](ctx context.Context, within time.Duration, work func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	began := awake.Now()
	timed, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	done := make(chan outcome, 1)
	go func() {
		value, err := work(timed)
		done <- outcome{value, err}
	}()
	var none T
	for overdue := time.Duration(0); overdue < leaveTime; {
		const tick = 50 * time.Millisecond // counted, so that a starved process uses little of the time
		if awake.Since(began) >= within {
			cancel(context.DeadlineExceeded)
		}
		select {
		case result := <-done:
			if errors.Is(result.err, context.Canceled) && errors.Is(context.Cause(timed), context.DeadlineExceeded) && ctx.Err() == nil {
				result.err = context.DeadlineExceeded
			}
			return result.value, result.err
		case <-time.After(tick):
			if timed.Err() != nil {
				overdue += tick
			}
		}
	}
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	return none, errHung
}

// measure runs a probe on some GPUs. If the first hangs, it is asked for nothing more.
func measure(ctx context.Context, probe engine.Probe, gpus ...*gpu) (engine.Measurement, error) {
	for _, g := range gpus {
		if !g.works {
			return engine.Measurement{}, errCannotRun
		}
		probe.GPUs = append(probe.GPUs, g.device.Name)
	}
	allowance := patience
	if probe.Side > 0 {
		allowance = loadedPatience
	}
	m, err := abandoning(ctx, probe.Budget+allowance, func(ctx context.Context) (engine.Measurement, error) { return engine.Measure(ctx, probe) })
	for _, g := range gpus {
		g.works = !errors.Is(err, errHung)
	}
	if m.PerSecond > 0 && (errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)) {
		err = nil // what was measured until then is kept
	}
	return m, err
}

// unavailable is why an item is skipped.
type unavailable string

func (u unavailable) Error() string        { return string(u) }
func (u unavailable) Is(target error) bool { return target == engine.ErrUnavailable }

const errCannotRun = unavailable("CUDA cannot use this GPU")

// onEach works on all the GPUs at once.
func (c *checker) onEach(work func(*gpu)) {
	var all sync.WaitGroup
	for _, g := range c.gpus {
		all.Go(func() { work(g) })
	}
	all.Wait()
}

// during takes a reading ten times a second while work is done.
func during[T any](read func() T, work func()) []T {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	var readings []T
	for ticks := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-ticks:
			readings = append(readings, read())
		case <-done:
			return readings
		}
	}
}

// medianOf leaves out the readings that are missing. It is nil if all are.
func medianOf(readings []monitor.GPU, figure func(monitor.GPU) *float64) *float64 {
	var values []float64
	for _, reading := range readings {
		if value := figure(reading); value != nil {
			values = append(values, *value)
		}
	}
	if slices.Sort(values); len(values) == 0 {
		return nil
	}
	return &values[len(values)/2]
}
