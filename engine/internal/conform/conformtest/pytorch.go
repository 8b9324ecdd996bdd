package conformtest

import (
	"errors"
	"fmt"
	"testing"

	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/plan"
)

// tolerance is the most that a result may differ from PyTorch's in float64, as
// a share of the largest element of its tensor.
const tolerance = 1e-5

// comparison gathers the results that are beyond its tolerance.
type comparison struct {
	tolerance, worst float64
	faults           error
}

func (c *comparison) add(what string, got, want []float32) {
	distance := conform.Distance(got, want)
	c.worst = max(c.worst, distance)
	if distance > c.tolerance {
		c.faults = errors.Join(c.faults, fmt.Errorf("%s: off PyTorch's by %.2g of its scale", what, distance))
	}
}

// report fails a test with the faults, if there are any.
func (c comparison) report(t *testing.T) {
	t.Logf("the largest error is %.2g", c.worst)
	must(t, c.faults)
}

func (c *comparison) addLoss(losses []float32, step int, loss float32) {
	c.add(fmt.Sprintf("the loss of step %d", step+1), []float32{loss}, losses[step:step+1])
}

// addTensors compares, each at its own scale, the tensors that are laid out as a space.
func (c *comparison) addTensors(model *graph.Model, what string, space plan.Space, got, want []float32) {
	for _, stored := range model.Stored {
		if stored.Space == space {
			c.add(fmt.Sprintf("%s of %s (%d values)", what, stored.Layer, stored.Len()), stored.In(got), stored.In(want))
		}
	}
}

// follow repeats the recording on a back end.
func (r recording) follow(t *testing.T, open opener) comparison {
	c := comparison{tolerance: tolerance}
	b := r.start(t, open)
	for step := range r.Losses {
		c.addLoss(r.Losses, step, do(t, b, r.step(step)).Loss)
		if step == 0 {
			want := saved(t, r.model, fmt.Sprint("gradients-", r.Logits), plan.Params)
			c.addTensors(r.model, "the first gradient", plan.Params, read(t, b, plan.Grads, len(want)), want)
		}
	}
	do(t, b, r.evaluation())
	c.add("the logits in evaluation", read(t, b, plan.Logits, len(r.Evaluation)), r.Evaluation)
	for space, what := range map[plan.Space]string{plan.Params: "the last weights", plan.Running: "the running statistics"} {
		want := saved(t, r.model, "end-"+r.Name, space)
		c.addTensors(r.model, what, space, read(t, b, space, len(want)), want)
	}
	return c
}
