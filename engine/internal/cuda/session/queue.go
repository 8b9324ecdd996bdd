package session

import (
	"cmp"
	"context"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/plan"
)

// inFlightStep is a step, or a batch of inference, that the GPU has been given.
type inFlightStep struct {
	start, end driver.Event
	pass       *compiledPass
	mode       plan.Mode
	samples    int
	results    []float32        // pinned; nil if the step was abandoned
	rest       []kernels.Launch // what is left to queue, once it is known not to be abandoned
	// If it is summed, the replicas add up their gradients between these events.
	summed           bool
	sumStart, sumEnd driver.Event
}

// queue is a session's streams, and the steps in flight on them.
type queue struct {
	gpu    *gpu.GPU
	driver driver.Driver
	// Feeds reach the staging buffer on their own stream. All else is on compute.
	compute, upload driver.Stream
	arrived, taken  driver.Event // the staging buffer is full; it is free again
	fences          [2]driver.Event
	// steps has one to spare: the end of the last one done is where the next one's Idle begins.
	steps           [mostSlots + 1]inFlightStep
	submitted, done int
	begun           *inFlightStep // not yet counted as submitted
	latest          *compiledPass // the last to have run to its end
	polled          time.Time
	outcomes        []backend.Outcome
	graphProblem    string // why steps are no longer replayed
	giveUp          gpu.GiveUp
}

func (q *queue) inFlight() int            { return q.submitted - q.done }
func (q *queue) step(n int) *inFlightStep { return &q.steps[n%len(q.steps)] }

// eachEvent visits the queue's events, saying which are timed, and returns the first error.
func (q *queue) eachEvent(visit func(event *driver.Event, timed bool) error) (err error) {
	for _, event := range []*driver.Event{&q.arrived, &q.taken, &q.fences[0], &q.fences[1]} {
		err = cmp.Or(err, visit(event, false))
	}
	for i := range q.steps {
		step := &q.steps[i]
		err = cmp.Or(err, visit(&step.start, true), visit(&step.end, true), visit(&step.sumStart, true), visit(&step.sumEnd, true))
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
	q.outcomes = make([]backend.Outcome, 0, len(q.steps))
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

// poll takes the outcomes of all the steps that are done.
func (q *queue) poll() error {
	q.polled = time.Now()
	for ; q.inFlight() > 0; q.done++ {
		step := q.step(q.done)
		if reached, err := q.driver.Reached(step.end); !reached {
			return err
		}
		if step.results == nil {
			continue
		}
		outcome := backend.Outcome{
			Samples: step.samples, Correct: int(step.results[plan.ResultCorrect]), Loss: step.results[plan.ResultLoss],
			Skipped: step.mode == plan.Train && step.results[plan.ResultSkipped] != 0, GraphProblem: q.graphProblem,
		}
		var err error
		if outcome.Busy, err = q.elapsed(step.start, step.end); err != nil {
			return err
		}
		if q.done > 0 {
			if outcome.Idle, err = q.elapsed(q.step(q.done-1).end, step.start); err != nil {
				return err
			}
		}
		if step.summed {
			if outcome.Communication, err = q.elapsed(step.sumStart, step.sumEnd); err != nil {
				return err
			}
		}
		q.outcomes = append(q.outcomes, outcome)
		q.latest, step.pass.took = step.pass, outcome.Busy
	}
	return nil
}

// waitUntil returns when no more than this many steps are in flight.
func (q *queue) waitUntil(ctx context.Context, most int) error {
	if err := q.poll(); err != nil || q.inFlight() <= most {
		return err
	}
	if err := q.waitFor(ctx, q.step(q.submitted-most-1).end); err != nil {
		return err
	}
	return q.poll()
}

func (q *queue) waitFor(ctx context.Context, event driver.Event) error {
	return q.gpu.Wait(ctx, event, q.giveUp)
}

func (q *queue) elapsed(start, end driver.Event) (time.Duration, error) {
	took, err := q.driver.Elapsed(start, end)
	return took.Duration(), err
}
