// Package reference runs programs on Gorgonia's tape machine and the ops' plain
// loops. It is slow and shares neither plans nor kernels with the real back
// ends, which are checked against it.
package reference

import (
	"context"
	"fmt"
	"time"

	"gorgonia.org/gorgonia"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
)

// machine is a backend.Backend whose Submit returns when the work is done.
type machine struct {
	program  backend.Program
	spaces   [plan.SpaceCount][]float32
	outcomes []backend.Outcome
}

// Open returns a back end with zeroed memory. It computes in float32 or better, and rounds where the program's precision does.
func Open(program backend.Program) backend.Backend {
	m := &machine{program: program}
	params, running := program.Model.Sizes[plan.Params], program.Model.Sizes[plan.Running]
	for space, size := range (plan.Sizes{
		plan.Params: params, plan.Grads: params, plan.Optimizer: program.Optimizer.Slots() * params,
		plan.Running: running, plan.Stats: running, plan.Results: plan.ResultLen * plan.WordBytes, plan.Scaler: optim.ScalerLen * plan.WordBytes,
	}) {
		m.spaces[space] = make([]float32, size/plan.WordBytes)
	}
	if program.Precision.ScalesLoss() {
		m.spaces[plan.Scaler] = optim.NewScaler()
	}
	return m
}

// Submit implements backend.Backend.
func (m *machine) Submit(ctx context.Context, work backend.Work) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	start := time.Now()
	step := work.Step.Words()
	m.spaces[plan.Input], m.spaces[plan.Labels], m.spaces[plan.Step] = work.Input, ops.Words(work.Labels), step[:]
	if err := m.run(work.Pass()); err != nil {
		return fmt.Errorf("tape machine: %w", err)
	}
	skipped := work.Mode == plan.Train && m.update(work.Rates)
	results := m.spaces[plan.Results]
	m.outcomes = append(m.outcomes, backend.Outcome{
		Samples: work.Samples, Correct: int(results[plan.ResultCorrect]),
		Loss: results[plan.ResultLoss], Skipped: skipped, Busy: time.Since(start),
	})
	return nil
}

func (m *machine) update(rates optim.Rates) (skipped bool) {
	optim.Track(m.spaces[plan.Running], m.spaces[plan.Stats])
	params, grads, state := m.spaces[plan.Params], m.spaces[plan.Grads], m.spaces[plan.Optimizer]
	if m.program.Precision.ScalesLoss() {
		return m.program.Optimizer.UpdateScaled(params, grads, state, m.spaces[plan.Scaler], rates)
	}
	m.program.Optimizer.Update(params, grads, state, rates)
	return false
}

func (m *machine) run(pass plan.Pass) error {
	g, err := m.program.Graph(pass)
	if err != nil {
		return err
	}
	for node, place := range g.Sources {
		if err := gorgonia.Let(node, graph.Vector(place.Type, m.slice(place))); err != nil {
			return err
		}
	}
	// Tracing gives each node a copy of its value, safe from reused registers.
	tape := gorgonia.NewTapeMachine(g.Expr, gorgonia.TraceExec())
	defer tape.Close()
	if err := tape.RunAll(); err != nil {
		return err
	}
	for node, places := range g.Sinks {
		for _, place := range places {
			copy(m.slice(place), graph.Words(node.Value()))
		}
	}
	return nil
}

func (m *machine) slice(t plan.Tensor) []float32 {
	m.grow(t.Space, t.Offset/plan.WordBytes+t.Len())
	return t.In(m.spaces[t.Space])
}

func (m *machine) grow(space plan.Space, words int) {
	m.spaces[space] = append(m.spaces[space], make([]float32, max(words-len(m.spaces[space]), 0))...)
}

// Wait implements backend.Backend.
func (m *machine) Wait(context.Context) error { return nil }

// Collect implements backend.Backend.
func (m *machine) Collect(outcomes []backend.Outcome) ([]backend.Outcome, error) {
	outcomes = append(outcomes, m.outcomes...)
	m.outcomes = m.outcomes[:0]
	return outcomes, nil
}

// Read implements backend.Backend.
func (m *machine) Read(space plan.Space, to []float32) error {
	copy(to, m.spaces[space])
	return nil
}

// Write implements backend.Backend.
func (m *machine) Write(space plan.Space, from []float32) error {
	m.grow(space, len(from))
	copy(m.spaces[space], from)
	return nil
}

// Close implements backend.Backend.
func (m *machine) Close() error { return nil }
