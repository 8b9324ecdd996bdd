package cuda

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/lib/nccl"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
)

// team is the backend.Backend of a Group: a session on each GPU, kept in step.
//
// A step has three rounds, each complete on every GPU before the next begins:
// the bodies, the sum of the gradients, and the updates. So a stop abandons it
// everywhere or nowhere. And whenever a replica allocates, loads or waits,
// every sum has been queued on all the GPUs, without which NCCL can deadlock.
type team struct {
	program  backend.Program
	replicas []*replica
	clique   *nccl.Clique
	watchdog *time.Ticker
	failure  error // the first, after which the sums under way may never end
	// trained is set while the replicas' running statistics may differ.
	trained bool

	commit bool // the argument of the replicas' finishJob
	sumJob func() error
}

// replica is a session with a team's jobs, which are made once, as the session's own are.
type replica struct {
	*session
	beginJob, finishJob, checkJob func() error
	working                       bool // its device's thread has one of the team's jobs
}

var _ backend.Holder = (*team)(nil)

func (t *team) assemble(ctx context.Context, gpus []*Device) error {
	var ordinals []int
	for _, d := range gpus {
		opened, err := d.Open(ctx, t.program)
		if err != nil {
			return d.blame(err)
		}
		s := opened.(*session)
		s.replica, s.patience = true, sumPatience
		t.replicas = append(t.replicas, &replica{
			session:   s,
			beginJob:  func() error { return s.begin(s.ctx, s.work) },
			checkJob:  s.check,
			finishJob: func() error { return s.finish(t.commit) },
		})
		ordinals = append(ordinals, d.ordinal)
	}
	// NCCL selects each GPU in turn on the calling thread, which may not be left as it was.
	var clique *nccl.Clique
	err := t.lead(ctx, func() (err error) {
		clique, err = nccl.Connect(ordinals)
		return cmp.Or(err, gpus[0].driver.Bind(gpus[0].ordinal))
	})
	if err != nil {
		return err
	}
	t.clique, t.sumJob = clique, clique.Sum
	return t.prove(ctx)
}

// prove takes a first sum, in which NCCL makes its connections. On many rented machines the
// GPUs cannot reach each other's memory as they claim to, and a sum hangs or comes out wrong.
func (t *team) prove(ctx context.Context) error {
	const mostChecked, period = 1 << 18, 251
	terms := make([]float32, min(t.replicas[0].layout[plan.Grads], mostChecked))
	for i := range terms {
		terms[i] = float32(1 + i%period)
	}
	if err := t.Write(plan.Grads, terms); err != nil {
		return err
	}
	if err := t.sum(ctx); err != nil {
		return err
	}
	err := t.each(ctx, func(r *replica) func() error {
		return func() error { return cmp.Or(r.driver.Record(r.compute, r.fences[0]), r.waitFor(ctx, r.fences[0])) }
	})
	if err != nil {
		t.fail(err) // after a stop too, so that Close aborts the sum
		return err
	}
	return t.together(func(s *session) error {
		sums := make([]float32, len(terms))
		if err := s.Read(plan.Grads, sums); err != nil {
			return err
		}
		if !slices.EqualFunc(sums, terms, func(sum, term float32) bool { return sum == term*float32(len(t.replicas)) }) {
			return errWrongSum
		}
		clear(sums)
		return s.Write(plan.Grads, sums)
	})
}

func (t *team) sum(ctx context.Context) error {
	elements := t.replicas[0].layout[plan.Grads]
	if elements == 0 {
		return nil
	}
	for rank, r := range t.replicas {
		t.clique.Place(rank, r.compute, r.spaces[plan.Grads].Pointer, elements)
	}
	if err := t.lead(ctx, t.sumJob); err != nil {
		// NCCL does not say which GPU has failed, or how.
		t.fail(cmp.Or(t.each(ctx, func(r *replica) func() error { return r.checkJob }), err))
	}
	return t.failure
}

// Submit implements backend.Backend.
func (t *team) Submit(ctx context.Context, work backend.Work) error {
	if work.Mode == plan.Infer {
		if err := t.shareStatistics(ctx); err != nil {
			return err
		}
	}
	samples := len(work.Labels)
	share := max(largestBatch(t.program, work.Mode), ceilDiv(samples, len(t.replicas)))
	for rank, r := range t.replicas {
		r.ctx, r.work = ctx, work.Part(min(rank*share, samples), min((rank+1)*share, samples))
	}
	err := t.each(ctx, func(r *replica) func() error { return r.beginJob })
	for _, r := range t.replicas {
		r.work = backend.Work{}
	}
	if err == nil && work.Mode == plan.Train {
		t.trained, err = true, t.sum(ctx)
	}
	t.commit = err == nil
	return cmp.Or(t.each(ctx, func(r *replica) func() error { return r.finishJob }), err)
}

// shareStatistics gives every replica the first's running statistics, as PyTorch's DistributedDataParallel does.
func (t *team) shareStatistics(ctx context.Context) error {
	size := t.program.Model.Sizes[plan.Running]
	if !t.trained || size == 0 {
		return nil
	}
	if err := t.Wait(ctx); err != nil {
		return err
	}
	running := make([]float32, size)
	if err := t.Read(plan.Running, running); err != nil {
		return err
	}
	t.trained = false
	return t.Write(plan.Running, running)
}

// Wait implements backend.Backend.
func (t *team) Wait(ctx context.Context) error {
	for _, r := range t.replicas {
		r.ctx = ctx
	}
	return t.each(ctx, func(r *replica) func() error { return r.waitJob })
}

// Collect implements backend.Backend. A step lasts from the first GPU's start, and of the time
// that a GPU spends in a sum, only the last to arrive spends none in waiting for the others.
func (t *team) Collect(outcomes []backend.Outcome) ([]backend.Outcome, error) {
	if slices.ContainsFunc(t.replicas, func(r *replica) bool { return r.pollIsDue() }) {
		_ = t.each(context.Background(), func(r *replica) func() error { return r.pollJob }) // its only error is the failure
	}
	first := t.replicas[0]
	ready := len(first.outcomes)
	for _, r := range t.replicas {
		ready = min(ready, len(r.outcomes))
	}
	for i, all := range first.outcomes[:ready] {
		for _, r := range t.replicas[1:] {
			own := r.outcomes[i]
			all = backend.Outcome{
				Samples: all.Samples + own.Samples, Correct: all.Correct + own.Correct, Loss: all.Loss + own.Loss,
				Busy: max(all.Busy, own.Busy), Idle: min(all.Idle, own.Idle), Communication: min(all.Communication, own.Communication),
				GraphProblem: cmp.Or(all.GraphProblem, own.GraphProblem),
			}
		}
		outcomes = append(outcomes, all)
	}
	for _, r := range t.replicas {
		r.outcomes = slices.Delete(r.outcomes, 0, ready)
	}
	return outcomes, t.failure
}

// Read implements backend.Backend, from the first replica.
func (t *team) Read(space plan.Space, to []float32) error {
	if err := t.drain(); err != nil {
		return err
	}
	return t.replicas[0].Read(space, to)
}

// Write implements backend.Backend.
func (t *team) Write(space plan.Space, from []float32) error {
	return t.together(func(s *session) error { return s.Write(space, from) })
}

// Hold implements backend.Holder. Any sample may fall to any GPU, so each holds them all.
func (t *team) Hold(ctx context.Context, store *resident.Store) error {
	err := t.together(func(s *session) error { return s.Hold(ctx, store) })
	if err != nil {
		_ = t.together(func(s *session) error { return s.Hold(ctx, nil) }) // the first error is the cause
	}
	return err
}

// together calls a method of every session at once, when no sum is under way.
func (t *team) together(call func(*session) error) error {
	if err := t.drain(); err != nil {
		return err
	}
	var calls sync.WaitGroup
	failures := make([]error, len(t.replicas))
	for rank, r := range t.replicas {
		calls.Go(func() { failures[rank] = r.device.blame(call(r.session)) })
	}
	calls.Wait()
	return cmp.Or(failures...)
}

// Close implements backend.Backend.
func (t *team) Close() (err error) {
	if t.failure == nil {
		err = t.drain()
	}
	if t.clique != nil {
		err = cmp.Or(err, t.disconnect())
	}
	for _, r := range t.replicas {
		err = cmp.Or(err, r.device.blame(r.Close()))
	}
	t.watchdog.Stop()
	t.replicas, t.clique = nil, nil
	return err
}
