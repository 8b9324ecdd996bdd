// Package replicas trains one model on several GPUs, with data parallelism: each
// has a session and a share of every batch, and NCCL adds up their gradients.
package replicas

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/lib/nccl"
	"gpubench-tui/engine/internal/cuda/session"
	"gpubench-tui/engine/internal/cuda/tune"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
)

// Set is the backend.Backend of several GPUs.
//
// A step has three phases, each queued on every GPU before the next begins: the forward
// and backward passes, the all-reduce, and the updates. So a stop abandons the step on
// all GPUs or on none. And whenever a replica allocates, loads or waits, every
// all-reduce has been queued on all the GPUs, without which NCCL can deadlock.
type Set struct {
	program  backend.Program
	replicas []*replica
	clique   *nccl.Clique
	watchdog *time.Ticker
	failure  error       // the first; an all-reduce in flight may then never end
	failed   atomic.Bool // the same, for the GPUs' threads
	// trained is set while the replicas' running statistics may differ.
	trained bool

	// Making a closure allocates, so each step's jobs are made once, and find their arguments here.
	ctx    context.Context
	commit bool
	sumJob func() error
}

type replica struct {
	session.Replica
	beginJob, finishJob, drainJob, pollJob func() error
	work                                   backend.Work // the argument of beginJob
	working                                bool         // its GPU's thread has a job
}

var _ backend.Holder = (*Set)(nil)

// Open opens a program on each GPU, and connects them. nccl.Load must have succeeded.
func Open(ctx context.Context, tuners []*tune.Tuner, program backend.Program) (*Set, error) {
	s := &Set{program: program, watchdog: time.NewTicker(watchEvery)}
	if err := s.connect(ctx, tuners); err != nil {
		_ = s.Close() // the first error is the cause
		return nil, err
	}
	return s, nil
}

func (s *Set) allReduce(ctx context.Context) error {
	for rank, r := range s.replicas {
		stream, gradients, words := r.Gradients()
		if words == 0 {
			return nil
		}
		s.clique.Place(rank, stream, gradients, words)
	}
	if err := s.callNCCL(ctx, s.sumJob); err != nil {
		// NCCL does not say which GPU has failed, or how.
		s.fail(cmp.Or(s.each(ctx, func(r *replica) func() error { return r.pollJob }), err))
	}
	return s.failure
}

// Submit implements backend.Backend. Samples are dealt out in order, up to the program's largest batch to each GPU.
func (s *Set) Submit(ctx context.Context, work backend.Work) error {
	if work.Mode == plan.Infer {
		if err := s.shareStatistics(ctx); err != nil {
			return err
		}
	}
	s.ctx = ctx
	share := max(s.program.LargestBatch(work.Mode), (work.Samples+len(s.replicas)-1)/len(s.replicas))
	for rank, r := range s.replicas {
		r.work = work.Part(min(rank*share, work.Samples), min((rank+1)*share, work.Samples))
	}
	err := s.each(ctx, func(r *replica) func() error { return r.beginJob })
	for _, r := range s.replicas {
		r.work = backend.Work{}
	}
	if err == nil && work.Mode == plan.Train {
		s.trained, err = true, s.allReduce(ctx)
	}
	s.commit = err == nil
	return cmp.Or(s.each(ctx, func(r *replica) func() error { return r.finishJob }), err)
}

// shareStatistics gives every replica the first's running statistics, as PyTorch's DistributedDataParallel does.
func (s *Set) shareStatistics(ctx context.Context) error {
	size := s.program.Model.Sizes.Len(plan.Running)
	if !s.trained || size == 0 {
		return nil
	}
	if err := s.Wait(ctx); err != nil {
		return err
	}
	running := make([]float32, size)
	if err := s.Read(plan.Running, running); err != nil {
		return err
	}
	s.trained = false
	return s.Write(plan.Running, running)
}

// Wait implements backend.Backend.
func (s *Set) Wait(ctx context.Context) error {
	s.ctx = ctx
	return s.each(ctx, func(r *replica) func() error { return r.drainJob })
}

// Collect implements backend.Backend. A step lasts from the first GPU's start. Its Communication is
// that of the last GPU to reach the all-reduce, which is the only one that does not wait there for others.
func (s *Set) Collect(outcomes []backend.Outcome) ([]backend.Outcome, error) {
	if slices.ContainsFunc(s.replicas, func(r *replica) bool { return r.PollIsDue() }) {
		_ = s.each(context.Background(), func(r *replica) func() error { return r.pollJob }) // its only error is the failure
	}
	first := s.replicas[0].Outcomes()
	ready := len(first)
	for _, r := range s.replicas {
		ready = min(ready, len(r.Outcomes()))
	}
	for i, all := range first[:ready] {
		for _, r := range s.replicas[1:] {
			own := r.Outcomes()[i]
			all = backend.Outcome{
				Samples: all.Samples + own.Samples, Correct: all.Correct + own.Correct, Loss: all.Loss + own.Loss,
				Skipped: all.Skipped, // they all see the same summed gradients
				Busy:    max(all.Busy, own.Busy), Idle: min(all.Idle, own.Idle), Communication: min(all.Communication, own.Communication),
				GraphProblem: cmp.Or(all.GraphProblem, own.GraphProblem),
			}
		}
		outcomes = append(outcomes, all)
	}
	for _, r := range s.replicas {
		r.Discard(ready)
	}
	return outcomes, s.failure
}

// Read implements backend.Backend, from the first replica.
func (s *Set) Read(space plan.Space, to []float32) error {
	if err := s.drain(); err != nil {
		return err
	}
	return s.replicas[0].Read(space, to)
}

// Write implements backend.Backend.
func (s *Set) Write(space plan.Space, from []float32) error {
	return s.whenIdle(func(r *replica) error { return r.Write(space, from) })
}

// Hold implements backend.Holder. Any sample may fall to any GPU, so each holds them all.
func (s *Set) Hold(ctx context.Context, store *resident.Store) error {
	err := s.whenIdle(func(r *replica) error { return r.Hold(ctx, store) })
	if err != nil {
		_ = s.whenIdle(func(r *replica) error { return r.Hold(ctx, nil) }) // the first error is the cause
	}
	return err
}

// whenIdle waits for the steps in flight, and then calls a function for every replica at once.
func (s *Set) whenIdle(call func(*replica) error) error {
	if err := s.drain(); err != nil {
		return err
	}
	var calls sync.WaitGroup
	failures := make([]error, len(s.replicas))
	for rank, r := range s.replicas {
		calls.Go(func() { failures[rank] = r.GPU().Blame(call(r)) })
	}
	calls.Wait()
	return cmp.Or(failures...)
}

// Close implements backend.Backend.
func (s *Set) Close() (err error) {
	if s.failure == nil {
		err = s.drain()
	}
	if s.clique != nil {
		err = cmp.Or(err, s.disconnect())
	}
	for _, r := range s.replicas {
		err = cmp.Or(err, r.GPU().Blame(r.Close()))
	}
	s.watchdog.Stop()
	s.replicas, s.clique = nil, nil
	return err
}
