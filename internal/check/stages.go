package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

// stage is one step of a check. Stages run one after another, so that none slows another's figures.
type stage struct {
	title string
	// seconds is its part of a check of one minute. The one with none takes the time that the others leave.
	seconds float64
	run     func(ctx context.Context, budget time.Duration)
}

// stages ends with those that may hang on a broken link, and leave the GPUs unusable.
func (c *checker) stages() (stages []stage) {
	count := float64(len(c.gpus))
	// Two stages can run short on a healthy machine, so they go on growing with the duration, up to five minutes.
	stretch := min(max(c.Duration.Seconds()/UsualDuration.Seconds(), 1), 5)
	if count > 0 {
		stages = []stage{
			{"CUDA", 1, c.proveCUDA},
			{"fp32 products", 1.2, c.matmul("fp32")}, {"tf32 products", 1.2, c.matmul("tf32")}, {"half-precision products", 1.6, c.matmul("half")},
			{"GPU memory", 4 * stretch, c.memory}, {"copies to and from the GPUs", 1 + count/2, c.hostCopies},
		}
	}
	stages = append(stages, c.hostStages()...)
	if count > 0 {
		stages = append(stages, stage{"the sustained load", 0, c.sustain})
	}
	if count > 1 {
		stages = append(stages, stage{"copies between GPUs", count / 4, c.peerCopies}, stage{"the all-reduce", (2 + 1.5*count) * stretch, c.allReduce})
	}
	return stages
}

func (c *checker) runStages(ctx context.Context) {
	// Most of a longer duration goes to the sustained load.
	scale := float64(min(c.Duration, UsualDuration)) / UsualDuration.Seconds()
	stages := c.stages()
	var left time.Duration
	for _, s := range stages {
		left += time.Duration(s.seconds * scale)
	}
	if len(c.gpus) == 0 {
		c.update(func(*Progress) { c.planned = left })
	}
	for _, s := range stages {
		if ctx.Err() != nil {
			break
		}
		c.update(func(p *Progress) { p.Stage = s.title })
		own, spare := time.Duration(s.seconds*scale), c.Duration-c.elapsed()
		budget := min(own, time.Duration(float64(own)*float64(spare)/float64(left+1))) // less, once the check is late
		if left -= own; s.seconds == 0 {
			budget = spare - left
		}
		s.run(ctx, max(budget, 0))
	}
	for i, health := range c.monitor.Health() {
		for _, g := range c.gpus {
			if g.watched && g.index == i {
				c.judgeHealth(g, health)
			}
		}
	}
}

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

func (c *checker) proveCUDA(ctx context.Context, _ time.Duration) {
	c.onEach(func(g *gpu) {
		if g.device.Name == "" {
			c.set(g, "cuda", g.unlisted)
			return
		}
		_, err := abandoning(ctx, patience, func(ctx context.Context) (any, error) { return nil, engine.ProveGPU(ctx, g.device.Name) })
		item := result.Check{Status: result.OK, Why: "Our kernels ran, with the right answers."}
		if g.device.Name != fmt.Sprint("cuda:", g.index) {
			item.Why += " CUDA calls it " + g.device.Name + "."
		}
		if g.works = err == nil; !g.works {
			item = g.cannotRun(err)
		}
		c.set(g, "cuda", item)
	})
}

// awakeThroughout spoils a measurement by the host's clock if the process was suspended in it.
func awakeThroughout[T any](work func() (T, error)) (T, error) {
	suspended := awake.Suspended()
	value, err := work()
	if awake.Suspended() != suspended {
		err = errors.New("this program was suspended meanwhile")
	}
	return value, err
}
