package cuda

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/plan"
)

// collectEvery is the least time between two looks at the GPU for Collect's
// sake. Submit looks too, so a fast run wakes the device's thread once a step.
const collectEvery = time.Millisecond

// session is the backend.Backend of a GPU. Its exported methods hand their work
// to the device's thread, and the others run there.
type session struct {
	device  *Device
	program backend.Program
	passes  map[plan.Pass]*routine
	memory
	queue

	graphs driver.Graphs // nil if the binding has none
	// A replica's update waits for the sum of all the replicas' gradients.
	replica bool

	// Each step's jobs are made once, since making a closure allocates, and find their arguments here.
	submitJob, waitJob, pollJob func() error
	ctx                         context.Context
	work                        backend.Work
}

// Open implements backend.Device.
func (d *Device) Open(ctx context.Context, program backend.Program) (backend.Backend, error) {
	if err := d.tune(ctx, program); err != nil {
		return nil, err
	}
	passes, sizes, err := d.compileAll(ctx, program)
	if err != nil {
		return nil, err
	}
	s := &session{device: d, program: program, passes: map[plan.Pass]*routine{}, queue: queue{driver: d.driver}}
	for key, p := range passes {
		s.passes[key] = &routine{pass: p}
	}
	s.graphs, _ = d.driver.(driver.Graphs)
	s.submitJob = func() error { return s.submit(s.ctx, s.work) }
	s.waitJob = func() error { return s.waitUntil(s.ctx, 0) }
	s.pollJob = s.poll
	err = d.do(func() error {
		if err := s.createQueue(); err != nil {
			return err
		}
		return s.prepare(ctx, sizes)
	})
	if err != nil {
		_ = s.Close() // the first error is the cause
		return nil, err
	}
	return s, nil
}

// Submit implements backend.Backend.
func (s *session) Submit(ctx context.Context, work backend.Work) error {
	s.ctx, s.work = ctx, work
	err := s.device.do(s.submitJob)
	s.ctx, s.work = nil, backend.Work{}
	return err
}

// Wait implements backend.Backend.
func (s *session) Wait(ctx context.Context) error {
	s.ctx = ctx
	return s.device.do(s.waitJob)
}

// Collect implements backend.Backend.
func (s *session) Collect(outcomes []backend.Outcome) ([]backend.Outcome, error) {
	var err error
	if s.pollIsDue() {
		err = s.device.do(s.pollJob)
	}
	outcomes = append(outcomes, s.outcomes...)
	s.outcomes = s.outcomes[:0]
	return outcomes, err
}

func (s *session) pollIsDue() bool { return s.underWay() > 0 && time.Since(s.polled) >= collectEvery }

// Read implements backend.Backend.
func (s *session) Read(space plan.Space, to []float32) error {
	return s.transfer(space, to, func(part, pinned []float32, at driver.Pointer) error {
		err := cmp.Or(s.driver.Download(s.compute, pinned, at), s.driver.Synchronize(s.compute))
		copy(part, pinned)
		return err
	})
}

// Write implements backend.Backend.
func (s *session) Write(space plan.Space, from []float32) error {
	return s.transfer(space, from, func(part, pinned []float32, at driver.Pointer) error {
		copy(pinned, part)
		return cmp.Or(s.driver.Upload(s.compute, at, pinned), s.driver.Synchronize(s.compute))
	})
}

// transfer waits until the ring is idle, and moves values through it a part at a time.
func (s *session) transfer(space plan.Space, values []float32, move func(part, pinned []float32, at driver.Pointer) error) error {
	if len(values) > s.layout[space] {
		return fmt.Errorf("space %d holds %d values, not %d", space, s.layout[space], len(values))
	}
	return s.device.do(func() error {
		if err := s.waitUntil(context.Background(), 0); err != nil {
			return err
		}
		place := plan.Tensor{Space: space}
		for part := range slices.Chunk(values, len(s.pinned)) {
			if err := move(part, s.pinned[:len(part)], s.address(&place)); err != nil {
				return err
			}
			place.Offset += len(part)
		}
		return nil
	})
}

// Close implements backend.Backend. After a fault the driver frees nothing until the process ends.
func (s *session) Close() error {
	if fault.Load() != nil {
		return nil //nolint:nilerr // the call that met the fault has reported it
	}
	return s.device.do(func() error { return cmp.Or(s.freeQueue(), s.freeGraphs(), s.freeMemory(s.driver)) })
}
