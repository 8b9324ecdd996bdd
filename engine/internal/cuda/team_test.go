package cuda

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/test/emulator"
)

func pair(t *testing.T) *Group {
	group, err := Join([]*Device{gpu(t, 0), gpu(t, 1)})
	must(t, err)
	return group
}

func TestAStopNeverLeavesReplicasOutOfStep(t *testing.T) {
	if !emulator.Inside(t, 2) {
		return
	}
	spies, program := []*spy{watch(gpu(t, 0)), watch(gpu(t, 1))}, smallProgram(t)
	b, err := pair(t).Open(t.Context(), program)
	must(t, err)
	replicas, work := b.(*team).replicas, step(program, 2*smallBatch)
	weights := noise(program.Model.Sizes[plan.Params], 3)
	must(t, b.Write(plan.Params, weights))

	// The second GPU meets the stop at each of its launches in turn, in a step that is paced.
	committed, key := 0, plan.Pass{Mode: plan.Train, Batch: smallBatch}
	launches := len(replicas[1].passes[key].body) + 1
	for at := 1; at <= launches; at++ {
		ctx, stop := context.WithCancel(t.Context())
		replicas[1].passes[key].took, replicas[1].latest = 0, nil
		spies[1].launches, spies[1].onLaunch = 0, func() {
			if spies[1].launches == at {
				stop()
			}
		}
		err := b.Submit(ctx, work)
		if stop(); err == nil {
			committed++
		} else if !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		first, second := slices.Clone(weights), slices.Clone(weights)
		must(t, errors.Join(b.Read(plan.Params, first), replicas[1].Read(plan.Params, second)))
		if !slices.Equal(first, second) || slices.Equal(first, weights) != (err != nil) {
			t.Fatalf("a stop at launch %d gave %v, and weights that do not go with it", at, err)
		}
		weights = first
	}
	if outcomes, err := b.Collect(nil); err != nil || len(outcomes) != committed || committed == 0 || committed == launches {
		t.Errorf("%d of %d steps were taken, with outcomes %v and error %v", committed, launches, outcomes, err)
	}
	must(t, b.Close())
	for ordinal, spy := range spies {
		spy.wantNothingHeld(t, gpu(t, ordinal))
	}
}

// The first GPU waits in a sum that will never end, while the second's thread has no reason to look at its GPU.
func TestAFailureIsFoundOnAGPUThatIsNotWaitedFor(t *testing.T) {
	if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_FAIL=cuGraphLaunch:1:700") {
		return
	}
	program := dropoutProgram(t)
	b, err := pair(t).Open(t.Context(), program)
	must(t, err)
	both := b.(*team)
	pretendQuick(both.replicas[1].session, plan.Pass{Mode: plan.Train, Batch: smallBatch})
	_ = b.Submit(t.Context(), step(program, 2*smallBatch)) // if it is slow enough to meet the failure, that is kept
	err = both.each(t.Context(), func(r *replica) func() error {
		if r == both.replicas[0] {
			return r.waitJob
		}
		return func() error { return nil }
	})
	wantWords(t, err, "cuda:1", "illegal memory access")
	must(t, b.Close())
}

func TestAStepOfSeveralGPUsAllocatesNothing(t *testing.T) {
	if !emulator.Inside(t, 2) {
		return
	}
	program := dropoutProgram(t)
	b, err := pair(t).Open(t.Context(), program)
	must(t, err)
	work, ctx, outcomes := step(program, 2*smallBatch), t.Context(), make([]backend.Outcome, 0, 2*mostSlots)
	allocations := testing.AllocsPerRun(2*mostSlots, func() {
		must(t, b.Submit(ctx, work))
		_, err := b.Collect(outcomes)
		must(t, err)
	})
	if must(t, b.Close()); allocations != 0 {
		t.Errorf("a step makes %v allocations", allocations)
	}
}

func TestAFaultThatNCCLMeetsFirstIsStillNamed(t *testing.T) {
	if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_FAIL=cuGraphLaunch:1:700") {
		return
	}
	program := dropoutProgram(t)
	b, err := pair(t).Open(t.Context(), program)
	must(t, err)
	both := b.(*team)
	second, sum := both.replicas[1], both.sumJob
	pretendQuick(second.session, plan.Pass{Mode: plan.Train, Batch: smallBatch})
	both.sumJob = func() error {
		return errors.Join(second.device.do(func() error {
			_ = second.driver.Synchronize(second.compute) // so that the fault has happened, unheard
			return nil
		}), sum())
	}
	wantWords(t, b.Submit(t.Context(), step(program, 2*smallBatch)), "cuda:1", "illegal memory access")
	must(t, b.Close())
}

func TestABrokenLinkIsFoundAtSetUp(t *testing.T) {
	for name, c := range map[string]struct {
		link           string
		patience, stop time.Duration
		want           error
	}{
		"a wrong sum":      {"lossy", time.Minute, time.Minute, errWrongSum},
		"an endless sum":   {"stuck", 100 * time.Millisecond, time.Minute, errEndlessSum},
		"a stop during it": {"stuck", time.Minute, 500 * time.Millisecond, context.DeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			if !emulator.Inside(t, 2, "GPUBENCH_EMULATED_LINK="+c.link) {
				return
			}
			spies, both := []*spy{watch(gpu(t, 0)), watch(gpu(t, 1))}, pair(t)
			sumPatience = c.patience
			ctx, cancel := context.WithTimeout(t.Context(), c.stop)
			defer cancel()
			if _, err := both.Open(ctx, smallProgram(t)); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			for ordinal, spy := range spies {
				spy.wantNothingHeld(t, gpu(t, ordinal))
			}
		})
	}
}
