package cuda

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/plan"
)

// flight is a piece of work that the GPU has been given.
type flight struct {
	start, end driver.Event
	pass       *pass
	samples    int
	results    []float32 // pinned; nil if the work was abandoned
	due        []launch  // what is left to queue, once it is known not to be abandoned
	// If it is shared, replicas add up their gradients between these events.
	shared          bool
	summing, summed driver.Event
}

// queue is a session's streams, and the work that is under way in them.
type queue struct {
	driver driver.Driver
	// Feeds reach the inbox on their own stream. All else is on compute.
	compute, upload driver.Stream
	arrived, taken  driver.Event // the inbox is full; it is free again
	fences          [2]driver.Event
	// flights has one to spare: the end of the last one done is where the next one's Idle begins.
	flights           [mostSlots + 1]flight
	submitted, landed int
	begun             *flight // not yet counted as submitted
	latest            *pass   // the last to have run to its end
	polled            time.Time
	outcomes          []backend.Outcome
	graphProblem      string // why steps are no longer replayed
	// halted ends the waits of a replica, whose GPU may be waiting for one that has failed.
	halted atomic.Bool
	// patience, unless 0, ends them too, since a sum on a broken link never fails by itself.
	patience time.Duration
}

var errHalted = errors.New("another GPU has failed")

func (q *queue) underWay() int        { return q.submitted - q.landed }
func (q *queue) flight(n int) *flight { return &q.flights[n%len(q.flights)] }

// eachEvent visits the queue's events, saying which are timed, and returns the first error.
func (q *queue) eachEvent(visit func(event *driver.Event, timed bool) error) (err error) {
	for _, event := range []*driver.Event{&q.arrived, &q.taken, &q.fences[0], &q.fences[1]} {
		err = cmp.Or(err, visit(event, false))
	}
	for i := range q.flights {
		f := &q.flights[i]
		err = cmp.Or(err, visit(&f.start, true), visit(&f.end, true), visit(&f.summing, true), visit(&f.summed, true))
	}
	return err
}

func (q *queue) createQueue() (err error) {
	if q.compute, err = q.driver.NewStream(); err != nil {
		return err
	}
	if q.upload, err = q.driver.NewStream(); err != nil {
		return err
	}
	q.outcomes = make([]backend.Outcome, 0, len(q.flights))
	return q.eachEvent(func(event *driver.Event, timed bool) (err error) {
		*event, err = q.driver.NewEvent(timed)
		return err
	})
}

// freeQueue waits for the streams, and frees whatever createQueue got as far as making.
func (q *queue) freeQueue() (err error) {
	for _, stream := range []*driver.Stream{&q.compute, &q.upload} {
		if *stream != nil {
			err = cmp.Or(err, q.driver.Synchronize(*stream), q.driver.FreeStream(*stream))
			*stream = nil
		}
	}
	return cmp.Or(err, q.eachEvent(func(event *driver.Event, _ bool) error {
		freed := *event
		if *event = nil; freed == nil {
			return nil
		}
		return q.driver.FreeEvent(freed)
	}))
}

// poll takes the outcomes of all the work that is done.
func (q *queue) poll() error {
	q.polled = time.Now()
	for ; q.underWay() > 0; q.landed++ {
		f := q.flight(q.landed)
		if done, err := q.driver.Reached(f.end); !done {
			return err
		}
		if f.results == nil {
			continue
		}
		outcome := backend.Outcome{
			Samples: f.samples, Correct: int(f.results[plan.ResultCorrect]), Loss: f.results[plan.ResultLoss],
			GraphProblem: q.graphProblem,
		}
		var err error
		if outcome.Busy, err = q.driver.Elapsed(f.start, f.end); err != nil {
			return err
		}
		if q.landed > 0 {
			if outcome.Idle, err = q.driver.Elapsed(q.flight(q.landed-1).end, f.start); err != nil {
				return err
			}
		}
		if f.shared {
			if outcome.Communication, err = q.driver.Elapsed(f.summing, f.summed); err != nil {
				return err
			}
		}
		q.outcomes = append(q.outcomes, outcome)
		q.latest, f.pass.took = f.pass, outcome.Busy
	}
	return nil
}

// waitUntil returns when no more than this many pieces of work are under way.
func (q *queue) waitUntil(ctx context.Context, most int) error {
	if err := q.poll(); err != nil || q.underWay() <= most {
		return err
	}
	if err := q.waitFor(ctx, q.flight(q.submitted-most-1).end); err != nil {
		return err
	}
	return q.poll()
}

// waitFor polls an event. The driver's own waits spin on a core and cannot be
// stopped. Each nap is a small part of the wait so far, so a short wait ends on time.
func (q *queue) waitFor(ctx context.Context, event driver.Event) error {
	const (
		shortestNap, longestNap = 20 * time.Microsecond, time.Millisecond
		napsPerWait             = 16
	)
	for start := time.Now(); ; {
		if reached, err := q.driver.Reached(event); reached || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if q.halted.Load() {
			return errHalted
		}
		if q.patience > 0 && time.Since(start) > q.patience {
			return errEndlessSum
		}
		// time.Sleep would round this up to a millisecond.
		nap := unix.NsecToTimespec(int64(min(max(time.Since(start)/napsPerWait, shortestNap), longestNap)))
		_ = unix.Nanosleep(&nap, nil) // a signal only makes it shorter
	}
}
