package conform

import (
	"context"
	"fmt"
	"math"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
	"gpubench-tui/engine/internal/rng"
)

// scenario is a state to start from and one piece of work.
type scenario struct {
	program backend.Program
	state   map[plan.Space][]float32
	work    backend.Work
	// If store is set, picks from it are the same batch as the work's input.
	store *resident.Store
	picks []resident.Pick
	// overflows says that the step must be skipped.
	overflows bool
}

// observation is one tensor that a scenario leaves behind.
type observation struct {
	name   string
	values []float32
}

func (c Case) scenario(program backend.Program, pass plan.Pass, key rng.Key) scenario {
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
		plan.Params:    make([]float32, model.Sizes.Len(plan.Params)),
		plan.Running:   make([]float32, model.Sizes.Len(plan.Running)),
		plan.Optimizer: fill(make([]float32, c.optimizer.Slots()*model.Sizes.Len(plan.Params)), 0.2, 0.1),
	}
	overflows := c.overflows && program.Precision.ScalesLoss()
	if program.Precision.ScalesLoss() {
		// The scale is about to grow, and the optimizer must allow for a step that was skipped.
		state[plan.Scaler] = []float32{optim.ScalerExponent: 3, optim.ScalerCleanSteps: optim.GrowthSteps - 1, optim.ScalerSkipped: 2, optim.ScalerOverflow: 0}
		if overflows {
			state[plan.Scaler][optim.ScalerExponent] = 40
		}
	}
	for _, stored := range model.Stored {
		values := stored.In(state[stored.Space])
		switch stored.Role {
		case graph.Filters, graph.DenseWeights, graph.Bias:
			fill(values, 0, float32(math.Sqrt(3/float64(stored.Shape.SampleLen()))))
		case graph.Embedding:
			fill(values[:stored.Shape.Len()], 0, 0.5)
		case graph.Gain:
			fill(values, 1, 0.5)
		case graph.Affine:
			fill(values, 0.25, 1)
		case graph.RunningStats:
			fill(values[:stored.Len()/2], c.shift, 0.5)
			fill(values[stored.Len()/2:], 1, 0.5)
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
		Mode:    pass.Mode,
		Input:   fill(make([]float32, pass.Batch*model.Input.SampleLen()), 0, 1),
		Samples: pass.Batch, Tokens: pass.Tokens, Labels: make([]int32, pass.Batch*model.Labels()),
		Step:  ops.Step{Number: stepNumber, First: 3, Scale: 1 / float32((pass.Batch+3)*model.Labels())},
		Rates: c.optimizer.At(0.5, stepNumber),
	}
	classes := max(model.Logits, 2)
	draw := func(stream uint32, labels []int32) {
		for i := range labels {
			labels[i] = int32(key.Sub(stream).Below(uint32(i), classes))
		}
	}
	if model.Transformer != nil {
		classes = model.Transformer.Vocabulary
		draw(2, ops.Ints(work.Input))
	}
	if draw(1, work.Labels); c.generates() {
		state = map[plan.Space][]float32{plan.Params: state[plan.Params], plan.Streams: make([]float32, pass.Batch*c.generation.Capacity)}
		draw(2, ops.Ints(state[plan.Streams]))
		work.Input, work.Labels = nil, nil
	}
	s := scenario{program: program, state: state, work: work, overflows: overflows}
	s.store, s.picks = c.stored.store(model.Input, work.Input, key)
	return s
}

// observe runs the scenario and returns all that it should have changed, and all that it should not.
func (s scenario) observe(ctx context.Context, b backend.Backend) ([]observation, error) {
	outcome, err := s.run(ctx, b)
	if err != nil {
		return nil, err
	}
	seen := []observation{
		{"the loss", []float32{outcome.Loss}},
		{"the count of samples", []float32{float32(outcome.Samples)}},
		{"the count of right answers", []float32{float32(outcome.Correct)}},
		{"the count of skipped steps", []float32{map[bool]float32{true: 1}[outcome.Skipped]}},
	}
	read := func(space plan.Space, elements int) []float32 {
		values := make([]float32, elements)
		if err == nil && elements > 0 {
			err = b.Read(space, values)
		}
		return values
	}
	model := s.program.Model
	if model.Transformer == nil || s.work.Mode == plan.Generate {
		seen = append(seen, observation{"the output", read(plan.Logits, s.work.Samples*model.Logits)})
	}
	for _, token := range ops.Ints(read(plan.Streams, len(s.state[plan.Streams]))) {
		seen = append(seen, observation{"a token", []float32{float32(token % 16), float32(token / 16)}}) // so that its neighbour is far from it
	}
	// Below float32 a library rounds at other places than the reference, so its ReLUs open
	// differently in every draw. Its gradients have been checked against the plain kernels instead.
	if s.program.Libraries.Use != backend.NoLibraries && s.program.Precision != dtype.Full {
		return seen, err
	}
	if s.work.Mode == plan.Train && !s.overflows {
		grads := read(plan.Grads, model.Sizes.Len(plan.Params))
		for _, stored := range model.Stored {
			if stored.Space == plan.Params {
				name := fmt.Sprintf("the gradient of %s's %s", stored.Layer, roleNames[stored.Role])
				seen = append(seen, observation{name, stored.In(grads)})
			}
		}
	}
	for _, space := range []plan.Space{plan.Running, plan.Optimizer, plan.Params} {
		seen = append(seen, observation{spaceNames[space], read(space, len(s.state[space]))})
	}
	for _, value := range read(plan.Scaler, len(s.state[plan.Scaler])) {
		seen = append(seen, observation{"the state of loss scaling", []float32{value}})
	}
	// Only a later pass shows the copy of the weights that the update has made in half precision.
	if err == nil && s.work.Mode == plan.Train && s.program.Precision.Storage().IsHalf() {
		s.state, s.work.Mode = nil, plan.Infer
		outcome, err = s.run(ctx, b)
		if model.Transformer != nil { // it keeps no logits. A small network's loss may by now be too near 0 to compare
			seen = append(seen, observation{"the loss after the update", []float32{outcome.Loss}})
		} else {
			seen = append(seen, observation{"the output after the update", read(plan.Logits, s.work.Samples*model.Logits)})
		}
	}
	return seen, err
}

func (s scenario) run(ctx context.Context, b backend.Backend) (backend.Outcome, error) {
	for space, values := range s.state {
		if len(values) == 0 {
			continue
		}
		if err := b.Write(space, values); err != nil {
			return backend.Outcome{}, err
		}
	}
	if holder, ok := b.(backend.Holder); ok && s.store != nil {
		if err := holder.Hold(ctx, s.store); err != nil {
			return backend.Outcome{}, err
		}
		s.work.Input, s.work.Picks = nil, s.picks
	}
	for added := 1; s.work.Mode == plan.Generate && added < generatedTokens; added++ {
		if _, err := backend.Do(ctx, b, s.work); err != nil {
			return backend.Outcome{}, err
		}
		s.work.Step.Number, s.work.Step.Position, s.work.Tokens = s.work.Step.Number+1, s.work.Step.Position+uint32(s.work.Tokens), 1
	}
	return backend.Do(ctx, b, s.work)
}

var (
	roleNames = map[graph.Role]string{
		graph.Filters: "filters", graph.DenseWeights: "weights", graph.Bias: "bias",
		graph.Affine: "scale and shift", graph.Free: "values", graph.Embedding: "table", graph.Gain: "gain",
	}
	spaceNames = map[plan.Space]string{
		plan.Running: "the buffer of running statistics", plan.Optimizer: "the optimizer's state",
		plan.Params: "the buffer of weights",
	}
)
