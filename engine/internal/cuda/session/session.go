// Package session runs one program on one GPU. It owns the program's memory, queues
// its steps ahead of the GPU, and replays each as a CUDA graph.
package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/cuda/tune"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
)

// collectEvery is the least time between two polls of the GPU for Collect's
// sake. Submit polls too, so a fast run wakes the GPU's thread once a step.
const collectEvery = time.Millisecond

// Session is the backend.Backend of a GPU. The methods of that interface hand
// their work to the GPU's thread, and the unexported ones run there.
type Session struct {
	tuner   *tune.Tuner
	program backend.Program
	passes  map[plan.Pass]*compiledPass
	memory
	queue

	graphs driver.Graphs // nil if the binding has none
	// A replica's update waits for the sum of all the replicas' gradients.
	isReplica bool

	// Making a closure allocates, so each step's jobs are made once, and find their arguments here.
	submitJob, waitJob, pollJob func() error
	ctx                         context.Context
	work                        backend.Work
}

// Need says what Open would allocate. Tuning comes first, and frees its memory again.
func Need(tuner *tune.Tuner, program backend.Program) (backend.Memory, error) {
	_, sizes, err := compileAll(context.Background(), tuner, program)
	if err != nil {
		return backend.Memory{}, err
	}
	need := sizes.need()
	tuning, err := tuner.Bytes(program)
	need.DeviceBytes = max(need.DeviceBytes, int64(tuning))
	return need, err
}

// Open tunes a program, compiles its passes, and allocates its memory.
func Open(ctx context.Context, tuner *tune.Tuner, program backend.Program) (*Session, error) {
	if err := tuner.Tune(ctx, program); err != nil {
		return nil, err
	}
	passes, sizes, err := compileAll(ctx, tuner, program)
	if err != nil {
		return nil, err
	}
	s := &Session{tuner: tuner, program: program, passes: passes, queue: queue{gpu: tuner.GPU, driver: tuner.GPU.Driver}}
	s.graphs, _ = s.driver.(driver.Graphs)
	s.submitJob = func() error { return s.submit(s.ctx, s.work) }
	s.waitJob = func() error { return s.waitUntil(s.ctx, 0) }
	s.pollJob = s.poll
	err = s.gpu.Do(func() error {
		if err := s.createQueue(); err != nil {
			return err
		}
		return s.prepare(ctx, sizes)
	})
	if err == nil && program.Precision.ScalesLoss() {
		err = s.Write(plan.Scaler, optim.NewScaler())
	}
	if err != nil {
		_ = s.Close() // the first error is the cause
		return nil, err
	}
	return s, nil
}

// Submit implements backend.Backend.
func (s *Session) Submit(ctx context.Context, work backend.Work) error {
	s.ctx, s.work = ctx, work
	err := s.gpu.Do(s.submitJob)
	s.ctx, s.work = nil, backend.Work{}
	return err
}

// Wait implements backend.Backend.
func (s *Session) Wait(ctx context.Context) error {
	s.ctx = ctx
	return s.gpu.Do(s.waitJob)
}

// Collect implements backend.Backend.
func (s *Session) Collect(outcomes []backend.Outcome) ([]backend.Outcome, error) {
	var err error
	if s.pollIsDue() {
		err = s.gpu.Do(s.pollJob)
	}
	outcomes = append(outcomes, s.outcomes...)
	s.outcomes = s.outcomes[:0]
	return outcomes, err
}

func (s *Session) pollIsDue() bool { return s.inFlight() > 0 && time.Since(s.polled) >= collectEvery }

// Read implements backend.Backend.
func (s *Session) Read(space plan.Space, to []float32) error {
	return s.transfer(space, to, func(part, pinned []float32, at driver.Pointer) error {
		err := cmp.Or(s.driver.Download(s.compute, pinned, at), s.driver.Synchronize(s.compute))
		copy(part, pinned)
		return err
	})
}

// Write implements backend.Backend. The weights' copy in half precision follows the weights.
func (s *Session) Write(space plan.Space, from []float32) error {
	if space == plan.Streams && len(from) > s.sizes.Len(space) { // they come before the pass that would make room for them
		needed := layout{sizes: plan.Sizes{plan.Streams: len(from) * plan.WordBytes}}
		if err := s.gpu.Do(func() error { return s.makeRoomFor(needed) }); err != nil {
			return err
		}
	}
	err := s.transfer(space, from, func(part, pinned []float32, at driver.Pointer) error {
		copy(pinned, part)
		return cmp.Or(s.driver.Upload(s.compute, at, pinned), s.driver.Synchronize(s.compute))
	})
	if err != nil || space != plan.Params || s.sizes[plan.HalfParams] == 0 {
		return err
	}
	params := s.sizes.Whole(plan.Params)
	cast := kernels.Cast(params.HalfCopy(s.program.Precision.Storage()), params)
	return s.gpu.Do(func() error {
		if err := cast.Bind(s.gpu, s.address); err != nil {
			return err
		}
		return cmp.Or(cast.Run(s.driver, s.compute), s.driver.Synchronize(s.compute))
	})
}

// makeRoomFor waits for the steps in flight, and then has the memory hold a layout too.
func (s *Session) makeRoomFor(needed layout) error {
	if err := s.waitUntil(context.Background(), 0); err != nil {
		return err
	}
	return s.prepare(context.Background(), needed)
}

// transfer waits until no step is in flight, and moves values through the pinned memory a part at a time.
func (s *Session) transfer(space plan.Space, values []float32, move func(part, pinned []float32, at driver.Pointer) error) error {
	if len(values) > s.sizes.Len(space) {
		return fmt.Errorf("space %d holds %d values, not %d", space, s.sizes.Len(space), len(values))
	}
	return s.gpu.Do(func() error {
		if err := s.waitUntil(context.Background(), 0); err != nil {
			return err
		}
		place := plan.Tensor{Space: space}
		for part := range slices.Chunk(values, len(s.pinned)) {
			if err := move(part, s.pinned[:len(part)], s.address(&place)); err != nil {
				return err
			}
			place.Offset += len(part) * plan.WordBytes
		}
		return nil
	})
}

// Close implements backend.Backend. After a fault the driver frees nothing until the process ends.
func (s *Session) Close() error {
	if gpu.Fault() != nil {
		return nil //nolint:nilerr // the call that met the fault has reported it
	}
	return s.gpu.Do(func() error { return cmp.Or(s.freeQueue(), s.freeGraphs(), s.freeMemory(s.driver)) })
}
