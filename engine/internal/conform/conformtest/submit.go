package conformtest

import (
	"context"
	"errors"
	"slices"
	"testing"

	"gpubench-tui/engine/internal/plan"
)

// checkQueue submits every step before it waits, and wipes each batch as soon
// as Submit returns, as a caller that reuses its buffers would.
func (r recording) checkQueue(t *testing.T, open opener) {
	b := r.start(t, open)
	for step := range r.Losses {
		work := r.step(step)
		must(t, b.Submit(t.Context(), work))
		clear(work.Input)
		clear(work.Labels)
	}
	must(t, b.Wait(t.Context()))
	outcomes, err := b.Collect(nil)
	must(t, err)
	outcomes, err = b.Collect(outcomes) // which has nothing to add
	must(t, err)
	if len(outcomes) != len(r.Losses) {
		t.Fatalf("%d steps gave %d outcomes", len(r.Losses), len(outcomes))
	}
	c := comparison{tolerance: tolerance}
	for step, outcome := range outcomes {
		c.addLoss(r.Losses, step, outcome.Loss)
		if outcome.Samples != r.Batches[step] {
			t.Errorf("step %d has %d samples, not %d", step+1, outcome.Samples, r.Batches[step])
		}
	}
	must(t, c.faults)
}

// checkAbandoned submits a step under a context that has ended, and then goes on training.
func (r recording) checkAbandoned(t *testing.T, open opener) {
	b := r.start(t, open)
	state := func() []float32 {
		params := r.model.Sizes.Len(plan.Params)
		return slices.Concat(
			read(t, b, plan.Params, params),
			read(t, b, plan.Optimizer, r.Optimizer.Slots()*params),
			read(t, b, plan.Running, r.model.Sizes.Len(plan.Running)),
		)
	}
	do(t, b, r.step(0))
	before := state()

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := b.Submit(ended, r.step(1)); !errors.Is(err, context.Canceled) {
		t.Fatalf("Submit returned %v, not the context's error", err)
	}
	must(t, b.Wait(t.Context()))
	outcomes, err := b.Collect(nil)
	must(t, err)
	if len(outcomes) > 0 {
		t.Errorf("it has an outcome: %+v", outcomes)
	}
	if !slices.Equal(state(), before) {
		t.Error("it changed the weights, the optimizer's state or the running statistics")
	}

	c := comparison{tolerance: tolerance}
	for step := 1; step <= 2; step++ {
		c.addLoss(r.Losses, step, do(t, b, r.step(step)).Loss)
	}
	must(t, c.faults)
}
