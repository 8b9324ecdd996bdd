package conformtest

import (
	"errors"
	"fmt"
	"testing"

	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/plan"
)

// tolerance is the most that a result may differ from PyTorch's in float64, as
// a share of the largest element of its tensor.
const tolerance = 1e-5

// comparison gathers the results that are beyond tolerance.
type comparison struct {
	worst  float64
	faults error
}

func (c *comparison) add(what string, got, want []float32) {
	distance := conform.Distance(got, want)
	c.worst = max(c.worst, distance)
	if distance > tolerance {
		c.faults = errors.Join(c.faults, fmt.Errorf("%s: off PyTorch's by %.2g of its scale", what, distance))
	}
}

func (c *comparison) addLoss(r recording, step int, loss float32) {
	c.add(fmt.Sprintf("the loss of step %d", step+1), []float32{loss}, r.Losses[step:step+1])
}

// addTensors compares, each at its own scale, the tensors that are laid out as a space.
func (c *comparison) addTensors(r recording, what string, space plan.Space, got, want []float32) {
	for _, stored := range r.model.Stored {
		if stored.Space == space {
			c.add(fmt.Sprintf("%s of %s (%d values)", what, stored.Layer, stored.Len()), stored.In(got), stored.In(want))
		}
	}
}

// follow repeats the recording on a back end.
func (r recording) follow(t *testing.T, open opener) comparison {
	var c comparison
	b := r.start(t, open)
	for step := range r.Losses {
		c.addLoss(r, step, do(t, b, r.step(step)).Loss)
		if step == 0 {
			want := r.saved(t, fmt.Sprint("gradients-", r.Logits), plan.Params)
			c.addTensors(r, "the first gradient", plan.Params, read(t, b, plan.Grads, len(want)), want)
		}
	}
	do(t, b, r.evaluation())
	c.add("the logits in evaluation", read(t, b, plan.Logits, len(r.Evaluation)), r.Evaluation)
	for space, what := range map[plan.Space]string{plan.Params: "the last weights", plan.Running: "the running statistics"} {
		want := r.saved(t, "end-"+r.Name, space)
		c.addTensors(r, what, space, read(t, b, space, len(want)), want)
	}
	return c
}
