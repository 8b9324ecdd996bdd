package conform

import (
	"context"
	"fmt"
	"math"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
)

// trial is a state to start from and one piece of work.
type trial struct {
	program backend.Program
	state   map[plan.Space][]float32
	work    backend.Work
}

// observation is one tensor that a trial leaves behind.
type observation struct {
	name   string
	values []float32
}

func (c Case) trial(program backend.Program, pass plan.Pass, key rng.Key) trial {
	var drawn uint32
	fill := func(values []float32, centre, spread float32) []float32 {
		for i := range values {
			drawn++
			values[i] = centre + spread*key.Uniform(drawn)
		}
		return values
	}
	model := program.Model
	state := map[plan.Space][]float32{
		plan.Params:    make([]float32, model.Sizes[plan.Params]),
		plan.Running:   make([]float32, model.Sizes[plan.Running]),
		plan.Optimizer: fill(make([]float32, c.optimizer.Slots()*model.Sizes[plan.Params]), 0.2, 0.1),
	}
	for _, stored := range model.Stored {
		values := stored.In(state[stored.Space])
		switch stored.Role {
		case graph.Filters, graph.DenseWeights, graph.Bias:
			fill(values, 0, float32(math.Sqrt(3/float64(stored.Shape.SampleLen()))))
		case graph.Affine:
			fill(values, 0.25, 1)
		case graph.RunningStats:
			fill(values[:stored.Len/2], c.shift, 0.5)
			fill(values[stored.Len/2:], 1, 0.5)
		case graph.Free:
			fill(values, c.shift, c.scale)
			if c.ties {
				for i, v := range values {
					values[i] = float32(math.Round(float64(v)))
				}
			}
		}
	}

	const stepNumber = 5
	work := backend.Work{
		Mode:   pass.Mode,
		Input:  fill(make([]float32, pass.Batch*model.Input.SampleLen()), 0, 1),
		Labels: make([]float32, pass.Batch),
		Step:   ops.Step{Number: stepNumber, First: 3, Scale: 1 / float32(pass.Batch+3)},
		Rates:  c.optimizer.At(0.5, stepNumber),
	}
	for i := range work.Labels {
		work.Labels[i] = float32(key.Sub(1).Below(uint32(i), max(model.Logits, 2)))
	}
	return trial{program: program, state: state, work: work}
}

// observe runs the trial and returns all that it should have changed, and all that it should not.
func (t trial) observe(ctx context.Context, b backend.Backend) ([]observation, error) {
	outcome, err := t.run(ctx, b)
	if err != nil {
		return nil, err
	}
	seen := []observation{
		{"the loss", []float32{outcome.Loss}},
		{"the count of samples", []float32{float32(outcome.Samples)}},
		{"the count of right answers", []float32{float32(outcome.Correct)}},
	}
	read := func(space plan.Space, elements int) []float32 {
		values := make([]float32, elements)
		if err == nil && elements > 0 {
			err = b.Read(space, values)
		}
		return values
	}
	model := t.program.Model
	seen = append(seen, observation{"the output", read(plan.Logits, len(t.work.Labels)*model.Logits)})
	if t.work.Mode == plan.Train {
		grads := read(plan.Grads, model.Sizes[plan.Params])
		for _, stored := range model.Stored {
			if stored.Space == plan.Params {
				name := fmt.Sprintf("the gradient of %s's %s", stored.Layer, roleNames[stored.Role])
				seen = append(seen, observation{name, stored.In(grads)})
			}
		}
	}
	for _, space := range []plan.Space{plan.Running, plan.Optimizer, plan.Params} {
		seen = append(seen, observation{spaceNames[space], read(space, len(t.state[space]))})
	}
	return seen, err
}

func (t trial) run(ctx context.Context, b backend.Backend) (backend.Outcome, error) {
	for space, values := range t.state {
		if len(values) == 0 {
			continue
		}
		if err := b.Write(space, values); err != nil {
			return backend.Outcome{}, err
		}
	}
	return backend.Do(ctx, b, t.work)
}

var (
	roleNames = map[graph.Role]string{
		graph.Filters: "filters", graph.DenseWeights: "weights", graph.Bias: "bias",
		graph.Affine: "scale and shift", graph.Free: "values",
	}
	spaceNames = map[plan.Space]string{
		plan.Running: "the buffer of running statistics", plan.Optimizer: "the optimizer's state",
		plan.Params: "the buffer of weights",
	}
)
