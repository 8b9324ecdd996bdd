package cpu

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cpu/kernel"
	"gpubench-tui/engine/internal/cpu/pool"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
)

// uncollected is how many outcomes can wait without an allocation.
const uncollected = 256

// machine is a backend.Backend whose Submit returns when the work is done.
type machine struct {
	device  *Device
	program backend.Program
	passes  map[plan.Pass][]phase
	update  []phase
	// packedFor is the prediction whose packed weights are in the arena, if any.
	packedFor plan.Pass

	spaces     [plan.SpaceCount][]float32
	workspaces []float32
	workers    []*worker
	pool       *pool.Pool
	runTask    func(worker, task int)

	// What the workers are doing now.
	ctx     context.Context
	current phase
	runs    int // counts the phases so far
	rates   optim.Rates

	outcomes []backend.Outcome
	lastEnd  time.Time
}

func (m *machine) start(sizes plan.Sizes) (err error) {
	if err := m.grow(sizes); err != nil {
		return err
	}
	if m.workspaces, err = allocate(m.device.threads * workspaceLen); err != nil {
		return err
	}
	for i := range m.device.threads {
		m.workers = append(m.workers, &worker{
			machine: m, index: i, Unit: kernel.Unit{Set: m.device.kernels},
			workspace: m.workspaces[i*workspaceLen : (i+1)*workspaceLen : (i+1)*workspaceLen],
		})
	}
	m.runTask = func(worker, task int) {
		if w := m.workers[worker]; !w.stopped() {
			m.current.do(w, task)
		}
	}
	m.outcomes = make([]backend.Outcome, 0, uncollected)
	m.pool = pool.New(m.device.threads, kernel.Flushed)
	return nil
}

// grow enlarges the spaces that are too small, keeping all but the arena's contents.
func (m *machine) grow(sizes plan.Sizes) error {
	for space, old := range m.spaces {
		if sizes.Len(plan.Space(space)) <= len(old) {
			continue
		}
		larger, err := allocate(sizes.Len(plan.Space(space)))
		if err != nil {
			return err
		}
		if plan.Space(space) != plan.Arena {
			copy(larger, old)
		}
		m.spaces[space] = larger
		if err := release(old); err != nil {
			return err
		}
	}
	return nil
}

// ready returns the phases of a pass, which it compiles if they are new.
func (m *machine) ready(pass plan.Pass) ([]phase, error) {
	if phases, known := m.passes[pass]; known {
		return phases, nil
	}
	phases, sizes, err := m.device.compile(m.program, pass)
	if err != nil {
		return nil, err
	}
	if err := m.grow(sizes); err != nil {
		return nil, err
	}
	m.passes[pass] = phases
	return phases, nil
}

// Submit implements backend.Backend.
func (m *machine) Submit(ctx context.Context, work backend.Work) error {
	if want := work.Samples * m.program.Model.Input.SampleLen(); len(work.Input) != want && work.Mode != plan.Generate {
		return fmt.Errorf("a batch of %d samples has %d values instead of %d", work.Samples, len(work.Input), want)
	}
	phases, err := m.ready(work.Pass())
	if err != nil {
		return err
	}
	start, step := time.Now(), work.Step.Words()
	copy(m.spaces[plan.Step], step[:])
	copy(m.spaces[plan.Labels], ops.Words(work.Labels))
	m.spaces[plan.Input], m.rates = work.Input, work.Rates
	defer m.returnInput()

	if err := m.runPass(ctx, work.Pass(), phases); err != nil {
		return err
	}
	if work.Mode == plan.Train { // nothing lasting has changed yet, and from here all of it must
		for _, p := range m.update {
			m.run(context.Background(), p)
		}
		optim.Track(m.spaces[plan.Running], m.spaces[plan.Stats])
	}
	m.record(work.Samples, start)
	return nil
}

func (m *machine) runPass(ctx context.Context, pass plan.Pass, phases []phase) error {
	packed := m.packedFor == pass
	m.packedFor = plan.Pass{}
	for _, p := range phases {
		if !p.packs || !packed {
			m.run(ctx, p)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if pass.Mode == plan.Infer {
		m.packedFor = pass
	}
	return nil
}

func (m *machine) run(ctx context.Context, p phase) {
	m.ctx, m.current, m.runs = ctx, p, m.runs+1
	m.pool.Run(p.tasks, m.runTask)
}

// returnInput lets go of the caller's batch, which is read where it lies.
func (m *machine) returnInput() {
	m.spaces[plan.Input] = nil
	for _, w := range m.workers {
		w.Forget()
	}
}

func (m *machine) record(samples int, start time.Time) {
	results, end := m.spaces[plan.Results], time.Now()
	outcome := backend.Outcome{
		Samples: samples, Correct: int(results[plan.ResultCorrect]),
		Loss: results[plan.ResultLoss], Busy: end.Sub(start),
	}
	if !m.lastEnd.IsZero() {
		outcome.Idle = start.Sub(m.lastEnd)
	}
	m.outcomes, m.lastEnd = append(m.outcomes, outcome), end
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
	from, err := m.prefix(space, len(to))
	copy(to, from)
	return err
}

// Write implements backend.Backend.
func (m *machine) Write(space plan.Space, from []float32) error {
	to, err := m.Lend(space, len(from))
	copy(to, from)
	return err
}

// Lend implements backend.Lender.
func (m *machine) Lend(space plan.Space, words int) ([]float32, error) {
	m.packedFor = plan.Pass{}
	return m.prefix(space, words)
}

func (m *machine) prefix(space plan.Space, elements int) ([]float32, error) {
	if held := len(m.spaces[space]); elements > held {
		return nil, fmt.Errorf("space %d holds %d values, not %d", space, held, elements)
	}
	return m.spaces[space][:elements], nil
}

// Close implements backend.Backend.
func (m *machine) Close() error {
	if m.pool != nil {
		m.pool.Close()
	}
	err := release(m.workspaces)
	for _, space := range m.spaces {
		err = errors.Join(err, release(space))
	}
	*m = machine{}
	return err
}
