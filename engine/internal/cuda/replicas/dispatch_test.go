package replicas

import (
	"context"
	"errors"
	"testing"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// Each case would hang for an hour, but for a stop or the one timeout that it shortens.
func TestNothingWaitsForEverOnALinkThatBreaks(t *testing.T) {
	testenv.Long(t)
	const moment = 2 * watchEvery
	stopped := func(t *testing.T) context.Context {
		stopTimeout = 3 * moment
		ctx, cancel := context.WithTimeout(t.Context(), moment)
		t.Cleanup(cancel)
		return ctx
	}
	submit := func(ctx context.Context, both *Set) error {
		return both.Submit(ctx, cudatest.Step(both.program, 2*cudatest.SmallBatch))
	}
	for name, c := range map[string]struct {
		link string
		hang func(*testing.T, *Set) error
		want error
	}{
		"a step": {"stuck", func(t *testing.T, both *Set) error {
			waitTimeout = 3 * moment
			_, err := backend.Do(t.Context(), both, cudatest.Step(both.program, 2*cudatest.SmallBatch))
			return err
		}, errEndlessSum},
		"saving after a stop": {"stuck", func(t *testing.T, both *Set) error {
			must(t, submit(t.Context(), both))
			if err := both.Wait(stopped(t)); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the stop gave %v", err)
			}
			return both.Read(plan.Params, make([]float32, 1))
		}, errEndlessSum},
		"a stop while the driver waits": {"stuck", func(t *testing.T, both *Set) error {
			must(t, submit(t.Context(), both))
			return both.each(stopped(t), func(r *replica) func() error {
				return func() error { return synchronize(r) }
			})
		}, errStuck},
		"a stop in a call to NCCL": {"silent", func(t *testing.T, both *Set) error {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			sum := both.sumJob
			stopTimeout, both.sumJob = 3*moment, func() error {
				stop()
				return sum()
			}
			return submit(ctx, both)
		}, errStuck},
		"connecting": {"silent", func(t *testing.T, both *Set) error {
			callTimeout = moment
			_, err := openPair(t.Context(), t, both.program)
			return err
		}, errStuck},
	} {
		t.Run(name, func(t *testing.T) {
			if !emulator.Inside(t, 2) {
				return
			}
			waitTimeout, callTimeout, stopTimeout = time.Hour, time.Hour, time.Hour
			b, err := openPair(t.Context(), t, cudatest.Dropout(t))
			must(t, err)
			t.Setenv("GPUBENCH_EMULATED_LINK", c.link)
			if err := c.hang(t, b); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			stopTimeout = time.Minute
			_ = b.Close() // it has only to return
			if _, err := card(t, 0).FreeBytes(); (err != nil) != errors.Is(c.want, errStuck) {
				t.Errorf("afterwards the GPU gives %v", err)
			}
		})
	}
}
