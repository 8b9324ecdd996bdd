package replicas

import (
	"cmp"
	"context"
	"slices"

	"gpubench-tui/engine/internal/cuda/lib/nccl"
	"gpubench-tui/engine/internal/cuda/session"
	"gpubench-tui/engine/internal/cuda/tune"
	"gpubench-tui/engine/internal/plan"
)

func (s *Set) connect(ctx context.Context, tuners []*tune.Tuner) error {
	var ordinals []int
	for _, tuner := range tuners {
		opened, err := session.Open(ctx, tuner, s.program)
		if err != nil {
			return tuner.GPU.Blame(err)
		}
		r := &replica{Replica: opened.AsReplica(s.giveUp)}
		r.beginJob = func() error { return r.Begin(s.ctx, r.work) }
		r.finishJob = func() error { return r.Finish(s.commit) }
		r.drainJob = func() error { return r.Drain(s.ctx) }
		r.pollJob = r.Poll
		s.replicas, ordinals = append(s.replicas, r), append(ordinals, tuner.GPU.Ordinal)
	}
	// NCCL selects each GPU in turn on the calling thread, which must then be bound again.
	var clique *nccl.Clique
	err := s.callNCCL(ctx, func() (err error) {
		clique, err = nccl.Connect(ordinals)
		return cmp.Or(err, tuners[0].GPU.Driver.Bind(ordinals[0]))
	})
	if err != nil {
		return err
	}
	s.clique, s.sumJob = clique, clique.Sum
	return s.testLinks(ctx)
}

// testLinks takes a first sum, in which NCCL makes its connections. On many rented machines the
// GPUs cannot reach each other's memory as they claim to, and a sum hangs or comes out wrong.
func (s *Set) testLinks(ctx context.Context) error {
	const mostChecked, period = 1 << 18, 251
	_, _, words := s.replicas[0].Gradients()
	terms := make([]float32, min(words, mostChecked))
	for i := range terms {
		terms[i] = float32(1 + i%period)
	}
	if err := s.Write(plan.Grads, terms); err != nil {
		return err
	}
	if err := s.allReduce(ctx); err != nil {
		return err
	}
	err := s.each(ctx, func(r *replica) func() error { return func() error { return r.Fence(ctx) } })
	if err != nil {
		s.fail(err) // after a stop too, so that Close aborts the sum
		return err
	}
	return s.whenIdle(func(r *replica) error {
		sums := make([]float32, len(terms))
		if err := r.Read(plan.Grads, sums); err != nil {
			return err
		}
		if !slices.EqualFunc(sums, terms, func(sum, term float32) bool { return sum == term*float32(len(s.replicas)) }) {
			return errWrongSum
		}
		clear(sums)
		return r.Write(plan.Grads, sums)
	})
}
