package probe

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/cuda/lib/nccl"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/plan"
)

const (
	timedSums = 4
	// sumTimeout is far beyond a batch's time. On a broken link a sum never ends by itself.
	sumTimeout = 3 * time.Second
)

// rank is one GPU's part in an all-reduce.
type rank struct {
	*gpu.Workbench
	values, want *plan.Tensor
	took         driver.Milliseconds
}

type ring []*rank

// each runs a job for every rank at once, on its GPU's thread.
func (r ring) each(job func(*rank) error) error {
	var group errgroup.Group
	for _, member := range r {
		group.Go(func() error { return member.Blame(member.Do(func() error { return job(member) })) })
	}
	return group.Wait()
}

// AllReduce measures NCCL's sum of float32 across GPUs, as bus bandwidth: bytes a second times 2(n-1)/n.
// NCCL's calls cannot be interrupted, so the caller must be ready to leave this one behind.
func AllReduce(ctx context.Context, gpus []*gpu.GPU, budget time.Duration) (result Result, err error) {
	began := time.Now()
	if err := cmp.Or(gpu.Fault(), nccl.Load()); err != nil {
		return result, unavailable("%w", err)
	}
	var (
		ranks    ring
		ordinals []int
		free     = int64(math.MaxInt64)
	)
	defer func() { err = Classify(cmp.Or(err, ranks.each((*rank).Close))) }()
	for _, g := range gpus {
		member := &rank{}
		if err := g.Do(func() (err error) { member.Workbench, err = g.NewWorkbench(); return err }); err != nil {
			return result, err
		}
		ranks, ordinals = append(ranks, member), append(ordinals, g.Ordinal)
		own, err := g.FreeBytes()
		if free = min(free, own); err != nil {
			return result, err
		}
	}
	var clique *nccl.Clique
	err = gpus[0].Do(func() (err error) { // NCCL selects each GPU in turn on this thread, which must then be bound again
		clique, err = nccl.Connect(ordinals)
		return cmp.Or(err, gpus[0].Driver.Bind(ordinals[0]))
	})
	if err != nil {
		return result, unavailable("%w", err) // as for a small /dev/shm, or an NCCL that is not for this driver
	}
	result, err = workload{
		sizes:   growing(leastCopyBytes, 4, mostCopyBytes, free, func(bytes int) int { return 2 * bytes }),
		prepare: ranks.prepare,
		batch:   func(int) (float64, driver.Milliseconds, error) { return ranks.batch(ctx, clique) },
	}.measure(budget - time.Since(began))
	return result, cmp.Or(err, ranks.leave(clique, err != nil))
}

// prepare works out what is wanted: every rank has the same values, so each sum multiplies them by the count of ranks.
func (r ring) prepare(bytes int) error {
	growth := float32(math.Pow(float64(len(r)), 1+timedSums))
	return r.each(func(member *rank) (err error) {
		freeErr := member.FreeTensors()
		values, valuesErr := member.Alloc(dtype.F32, bytes/plan.WordBytes)
		want, wantErr := member.Alloc(dtype.F32, bytes/plan.WordBytes)
		if err := cmp.Or(freeErr, valuesErr, wantErr); err != nil {
			return err
		}
		member.values, member.want = values, want
		_, _, err = member.Compare(context.Background(), want, want) // no kernel may be loaded while a sum is queued
		return cmp.Or(err, member.Start(), member.Run(kernels.Fill(want, 1, 0, growth)))
	})
}

// batch starts the clock after a first sum, at which the GPUs wait for each other. The least of their times counts.
func (r ring) batch(ctx context.Context, clique *nccl.Clique) (float64, driver.Milliseconds, error) {
	sum := func(times int) error {
		if err := r[0].Do(repeat(times, clique.Sum)); err != nil {
			return cmp.Or(r.each(func(member *rank) error { _, err := member.Driver.FreeBytes(); return err }), unavailable("%w", err))
		}
		return nil
	}
	for i, member := range r {
		clique.Place(i, member.Stream, member.Address(member.values), member.values.Len())
	}
	for _, step := range []func() error{
		func() error {
			return r.each(func(member *rank) error { return member.Run(kernels.Fill(member.values, 1, 0, 1)) })
		},
		func() error { return sum(1) },
		func() error { return r.each((*rank).Start) },
		func() error { return sum(timedSums) },
		func() error { return r.verify(ctx) },
	} {
		if err := step(); err != nil {
			return 0, 0, err
		}
	}
	quickest, n := slices.MinFunc(r, func(a, b *rank) int { return cmp.Compare(a.took, b.took) }), float64(len(r))
	return timedSums * float64(quickest.values.Bytes()) * 2 * (n - 1) / n, quickest.took, nil
}

var errEndless = errors.New("a sum across the GPUs did not end")

func endless(waited time.Duration) error {
	if waited > sumTimeout {
		return errEndless
	}
	return nil
}

func (r ring) verify(ctx context.Context) error {
	err := r.each(func(member *rank) (err error) {
		member.GiveUp = endless
		member.took, err = member.Stop(ctx)
		member.GiveUp = nil
		return err
	})
	if errors.Is(err, errEndless) {
		return errEndless // for which no one GPU is to blame
	} else if err != nil {
		return err
	}
	return r.each(func(member *rank) error {
		difference, scale, err := member.Compare(ctx, member.values, member.want)
		if err == nil && !(difference < 1e-4*scale) {
			err = wrong("a sum across the GPUs came out wrong")
		}
		return err
	})
}

// leave frees the communicators. Each may wait for the others, so they have a thread each.
func (r ring) leave(clique *nccl.Clique, abort bool) error {
	return r.each(func(member *rank) error { return clique.Leave(slices.Index(r, member), abort) })
}
