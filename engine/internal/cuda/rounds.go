package cuda

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"
)

// How a team's replicas are given work, and how one's failure is kept from hanging the others.

const (
	watchEvery = 50 * time.Millisecond
	// leavePatience is for NCCL, which has been known to hang as it aborts.
	leavePatience = 10 * time.Second
	linkRemedy    = "run with NCCL_P2P_DISABLE=1, since the direct link between the GPUs may be broken, as by an IOMMU"
)

var firstSumPatience = 30 * time.Second // tests shorten it

var (
	errStuck      = errors.New("NCCL did not let go of the GPUs; they need a restart of the program before they can be used again")
	errEndlessSum = errors.New("a sum across the GPUs did not end; " + linkRemedy)
	errWrongSum   = errors.New("a test sum across the GPUs came out wrong; " + linkRemedy)
)

// within waits for sums that may never end. If the wait is cut short the team has failed, so that Close aborts them.
func (t *team) within(ctx context.Context, patience time.Duration, wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errEndlessSum)
	defer cancel()
	if wait(ctx) != nil {
		t.fail(context.Cause(ctx))
	}
	return t.failure
}

// each runs a job on every replica's thread at once. It returns the team's failure, or else a context's error.
func (t *team) each(jobOf func(*replica) func() error) (stopped error) {
	if t.failure != nil {
		return t.failure
	}
	for _, r := range t.replicas {
		r.working = true
		r.device.start(jobOf(r))
	}
	for _, r := range t.replicas {
		for r.working {
			select {
			case err := <-r.device.reply:
				stopped = cmp.Or(stopped, t.hear(r, err))
			case <-t.watchdog.C:
				stopped = cmp.Or(stopped, t.watch())
			}
		}
	}
	return cmp.Or(t.failure, stopped)
}

// hear takes a replica's reply, and returns it if it is a context's error.
func (t *team) hear(r *replica, err error) (stopped error) {
	r.working = false
	r.device.turn.Unlock()
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	t.fail(r.device.blame(err))
	return nil
}

// watch looks for a failure that the replica being waited for cannot see: its own GPU would just go on waiting in a sum.
func (t *team) watch() (stopped error) {
	for _, r := range t.replicas {
		select {
		case err := <-r.pendingReply():
			stopped = cmp.Or(stopped, t.hear(r, err))
		default:
		}
		if !r.working && t.failure == nil {
			t.fail(r.device.blame(r.device.do(r.checkJob)))
		}
	}
	if t.clique != nil {
		t.fail(t.clique.Check())
	}
	return stopped
}

// check asks about all of a replica's work, which is how its GPU's faults come to light.
func (s *session) check() error {
	if f := s.begun; f != nil && f.shared {
		if _, err := s.driver.Reached(f.summing); err != nil {
			return err
		}
	}
	return s.poll()
}

// pendingReply is nil unless the reply would be the team's.
func (r *replica) pendingReply() <-chan error {
	if !r.working {
		return nil
	}
	return r.device.reply
}

// fail keeps the first error, and ends the replicas' waits.
func (t *team) fail(err error) {
	if err == nil || t.failure != nil {
		return
	}
	t.failure = err
	for _, r := range t.replicas {
		r.halted.Store(true)
	}
}

// disconnect frees the communicators, which after a failure also ends the sums that the GPUs
// are stuck in. The devices' own threads take no more jobs after a fault, so it has new ones.
func (t *team) disconnect() (err error) {
	clique, abort, left := t.clique, t.failure != nil, make(chan error, len(t.replicas))
	for rank, r := range t.replicas {
		go func() {
			runtime.LockOSThread()              // for good, so that the thread ends with the goroutine
			_ = r.driver.Bind(r.device.ordinal) // a GPU that has failed must leave too
			left <- clique.Leave(rank, abort)
		}()
	}
	deadline := time.After(leavePatience)
	for range t.replicas {
		select {
		case failure := <-left:
			err = cmp.Or(err, failure)
		case <-deadline:
			fault.CompareAndSwap(nil, &errStuck)
			return errStuck
		}
	}
	return err
}
