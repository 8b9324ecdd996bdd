package replicas

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"gpubench-tui/engine/internal/cuda/gpu"
)

// This file gives jobs to the GPUs' threads, and keeps one GPU's failure from hanging the others.

const (
	watchEvery = 50 * time.Millisecond
	linkRemedy = "run with NCCL_P2P_DISABLE=1, since the direct link between the GPUs may be broken, as by an IOMMU"
)

// Tests shorten these.
var (
	// waitTimeout is for any one wait of a replica, whose GPU never has more than a moment's work queued.
	// An all-reduce on a broken link never fails by itself.
	waitTimeout = 30 * time.Second
	// callTimeout is for a call to NCCL, which may be loading its kernels for many GPUs.
	callTimeout = 5 * time.Minute
	// stopTimeout is for whatever is still waited for after a stop or a failure.
	stopTimeout = 10 * time.Second
)

var (
	errStuck = errors.New("NCCL did not let go of the GPUs; they need a restart of the program " +
		"before they can be used again, and NCCL_DEBUG=INFO may show why")
	errEndlessSum  = errors.New("a sum across the GPUs did not end; " + linkRemedy)
	errWrongSum    = errors.New("a test sum across the GPUs came out wrong; " + linkRemedy)
	errOtherFailed = errors.New("another GPU has failed")
)

// giveUp ends the wait of a replica whose GPU may be waiting for one that will never answer.
func (s *Set) giveUp(waited time.Duration) error {
	switch {
	case s.failed.Load():
		return errOtherFailed
	case waited > waitTimeout:
		return errEndlessSum
	}
	return nil
}

// fail keeps the first error.
func (s *Set) fail(err error) {
	if err != nil && s.failure == nil {
		s.failure = err
		s.failed.Store(true)
	}
}

// drain waits for in-flight steps. It ignores cancellation. If they do not end, the set fails, so that Close aborts the all-reduces.
func (s *Set) drain() error {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	if s.Wait(ctx) != nil {
		s.fail(errEndlessSum)
	}
	return s.failure
}

// callNCCL runs a call on the first GPU's thread. Its timeout is
// counted in ticks, so that a process that is suspended uses none of it.
func (s *Set) callNCCL(ctx context.Context, call func() error) error {
	first := s.replicas[0].GPU()
	first.Start(call)
	for left := callTimeout; left > 0; {
		select {
		case err := <-first.Reply():
			first.Release()
			return err
		case <-s.watchdog.C:
			if left -= watchEvery; ctx.Err() != nil {
				left = min(left, stopTimeout)
			}
		}
	}
	first.Abandon(errStuck)
	s.clique = nil // it must not be freed during a call
	s.fail(errStuck)
	return errStuck
}

// each runs a job on every replica's thread at once. It returns the set's failure, or else a context's error.
func (s *Set) each(ctx context.Context, jobOf func(*replica) func() error) (stopped error) {
	if s.failure != nil {
		return s.failure
	}
	for _, r := range s.replicas {
		r.start(jobOf(r))
	}
	left := stopTimeout
	for r := s.firstWorking(); r != nil; r = s.firstWorking() {
		select {
		case err := <-r.GPU().Reply():
			stopped = cmp.Or(stopped, s.receive(r, err))
		case <-s.watchdog.C:
			stopped = cmp.Or(stopped, s.watch())
			if ctx.Err() != nil || s.failure != nil {
				left -= watchEvery
			}
			if left <= 0 && r.working { // the driver itself waits for an all-reduce
				s.fail(errStuck)
				r.working = false
				r.GPU().Abandon(errStuck)
			}
		}
	}
	return cmp.Or(s.failure, stopped)
}

func (r *replica) start(job func() error) {
	r.working = true
	r.GPU().Start(job)
}

func (s *Set) firstWorking() *replica {
	if rank := slices.IndexFunc(s.replicas, func(r *replica) bool { return r.working }); rank >= 0 {
		return s.replicas[rank]
	}
	return nil
}

// receive takes a replica's reply. It returns a context's error, and fails the set for any other.
func (s *Set) receive(r *replica, err error) (stopped error) {
	r.working = false
	r.GPU().Release()
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	s.fail(r.GPU().Blame(err))
	return nil
}

// watch looks for failures on the other GPUs. The one that is being waited for cannot see them: it just goes on waiting in the all-reduce.
func (s *Set) watch() (stopped error) {
	for _, r := range s.replicas {
		if !r.working {
			continue
		}
		select {
		case err := <-r.GPU().Reply():
			stopped = cmp.Or(stopped, s.receive(r, err))
		default:
		}
	}
	for _, r := range s.replicas {
		if !r.working && s.failure == nil && s.firstWorking() != nil {
			r.start(r.pollJob)
		}
	}
	if s.clique != nil {
		s.fail(s.clique.Check())
	}
	return stopped
}

// disconnect frees the communicators. After a failure, that also ends the all-reduces that the GPUs
// are stuck in. The GPUs' own threads take no more jobs after a fault, so it uses new ones.
func (s *Set) disconnect() (err error) {
	clique, abort, left := s.clique, s.failure != nil, make(chan error, len(s.replicas))
	for rank, r := range s.replicas {
		go func() {
			runtime.LockOSThread()                   // for good, so that the thread ends with the goroutine
			_ = r.GPU().Driver.Bind(r.GPU().Ordinal) // a GPU that has failed must leave too
			left <- clique.Leave(rank, abort)
		}()
	}
	deadline := time.After(stopTimeout)
	for range s.replicas {
		select {
		case failure := <-left:
			err = cmp.Or(err, failure)
		case <-deadline:
			gpu.SetFault(errStuck)
			return errStuck
		}
	}
	return err
}
