package cuda

import (
	"context"
	"errors"
	"testing"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/test/emulator"
)

// Each case would hang for an hour, but for a stop or the one patience that it shortens.
func TestNothingWaitsForEverOnALinkThatBreaks(t *testing.T) {
	const moment = 2 * watchEvery
	stopped := func(t *testing.T) context.Context {
		stopPatience = 3 * moment
		ctx, cancel := context.WithTimeout(t.Context(), moment)
		t.Cleanup(cancel)
		return ctx
	}
	submit := func(ctx context.Context, both *team) error { return both.Submit(ctx, step(both.program, 2*smallBatch)) }
	for name, c := range map[string]struct {
		link string
		hang func(*testing.T, *team) error
		want error
	}{
		"a step": {"stuck", func(t *testing.T, both *team) error {
			both.replicas[1].patience = 3 * moment
			_, err := backend.Do(t.Context(), both, step(both.program, 2*smallBatch))
			return err
		}, errEndlessSum},
		"saving after a stop": {"stuck", func(t *testing.T, both *team) error {
			must(t, submit(t.Context(), both))
			if err := both.Wait(stopped(t)); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the stop gave %v", err)
			}
			return both.Read(plan.Params, make([]float32, 1))
		}, errEndlessSum},
		"a stop while the driver waits": {"stuck", func(t *testing.T, both *team) error {
			must(t, submit(t.Context(), both))
			return both.each(stopped(t), func(r *replica) func() error {
				return func() error { return r.driver.Synchronize(r.compute) }
			})
		}, errStuck},
		"a stop in a call to NCCL": {"silent", func(t *testing.T, both *team) error {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			sum := both.sumJob
			stopPatience, both.sumJob = 3*moment, func() error {
				stop()
				return sum()
			}
			return submit(ctx, both)
		}, errStuck},
		"connecting": {"silent", func(t *testing.T, both *team) error {
			callPatience = moment
			_, err := pair(t).Open(t.Context(), both.program)
			return err
		}, errStuck},
	} {
		t.Run(name, func(t *testing.T) {
			if !emulator.Inside(t, 2) {
				return
			}
			sumPatience, callPatience, stopPatience = time.Hour, time.Hour, time.Hour
			b, err := pair(t).Open(t.Context(), dropoutProgram(t))
			must(t, err)
			t.Setenv("GPUBENCH_EMULATED_LINK", c.link)
			if err := c.hang(t, b.(*team)); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			stopPatience = time.Minute
			_ = b.Close() // it has only to return
			if _, err := gpu(t, 0).FreeBytes(); (err != nil) != errors.Is(c.want, errStuck) {
				t.Errorf("afterwards the GPU gives %v", err)
			}
		})
	}
}
