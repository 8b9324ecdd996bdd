package cuda

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"
)

// How a team's replicas are given work, and how one's failure is kept from hanging the others.

const (
	watchEvery = 50 * time.Millisecond
	linkRemedy = "run with NCCL_P2P_DISABLE=1, since the direct link between the GPUs may be broken, as by an IOMMU"
)

// Tests shorten these.
var (
	// sumPatience is for any one wait of a replica, whose GPU is never given more than a moment's work ahead.
	sumPatience = 30 * time.Second
	// callPatience is for a call to NCCL, which may be loading its kernels for many GPUs.
	callPatience = 5 * time.Minute
	// stopPatience is for whatever is still waited for after a stop or a failure.
	stopPatience = 10 * time.Second
)

var (
	errStuck = errors.New("NCCL did not let go of the GPUs; they need a restart of the program " +
		"before they can be used again, and NCCL_DEBUG=INFO may show why")
	errEndlessSum = errors.New("a sum across the GPUs did not end; " + linkRemedy)
	errWrongSum   = errors.New("a test sum across the GPUs came out wrong; " + linkRemedy)
)

// drain waits for the work under way where no stop can reach. If that
// does not end the team has failed, so that Close aborts the sums.
func (t *team) drain() error {
	ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
	defer cancel()
	if t.Wait(ctx) != nil {
		t.fail(errEndlessSum)
	}
	return t.failure
}

// lead runs a call to NCCL on the first GPU's thread. Patience is
// counted in ticks, so that a process that is suspended uses none of it.
func (t *team) lead(ctx context.Context, call func() error) error {
	d := t.replicas[0].device
	d.start(call)
	for left := callPatience; left > 0; {
		select {
		case err := <-d.reply:
			d.turn.Unlock()
			return err
		case <-t.watchdog.C:
			if left -= watchEvery; ctx.Err() != nil {
				left = min(left, stopPatience)
			}
		}
	}
	d.abandon()
	t.clique = nil // which may not be freed under a call
	t.fail(errStuck)
	return errStuck
}

// each runs a job on every replica's thread at once. It returns the team's failure, or else a context's error.
func (t *team) each(ctx context.Context, jobOf func(*replica) func() error) (stopped error) {
	if t.failure != nil {
		return t.failure
	}
	for _, r := range t.replicas {
		r.assign(jobOf(r))
	}
	left := stopPatience
	for r := t.firstWorking(); r != nil; r = t.firstWorking() {
		select {
		case err := <-r.device.reply:
			stopped = cmp.Or(stopped, t.hear(r, err))
		case <-t.watchdog.C:
			stopped = cmp.Or(stopped, t.watch())
			if ctx.Err() != nil || t.failure != nil {
				left -= watchEvery
			}
			if left <= 0 && r.working { // the driver itself waits for a sum
				t.fail(errStuck)
				r.working = false
				r.device.abandon()
			}
		}
	}
	return cmp.Or(t.failure, stopped)
}

func (r *replica) assign(job func() error) {
	r.working = true
	r.device.start(job)
}

func (t *team) firstWorking() *replica {
	if rank := slices.IndexFunc(t.replicas, func(r *replica) bool { return r.working }); rank >= 0 {
		return t.replicas[rank]
	}
	return nil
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
	}
	for _, r := range t.replicas {
		if !r.working && t.failure == nil && t.firstWorking() != nil {
			r.assign(r.checkJob)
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
	deadline := time.After(stopPatience)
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
