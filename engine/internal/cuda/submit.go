package cuda

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

const (
	// The host keeps ahead of the GPU by lead or by leastSlots steps, whichever is
	// more, but not by so many launches that the driver would spin until it has room.
	lead           = 50 * time.Millisecond
	queuedLaunches = 900
	// A pass that may take longer than longPass, or has too many launches, is given to
	// the GPU a stint at a time, two stints ahead, so that little is left to run after a stop.
	longPass      = 100 * time.Millisecond
	stint         = 20 * time.Millisecond
	stintLaunches = queuedLaunches / 3
)

func (s *session) submit(ctx context.Context, work backend.Work) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p, err := s.pass(ctx, work.Pass())
	if err != nil {
		return err
	}
	if len(work.Input) != p.sizes[plan.Input] {
		return fmt.Errorf("a batch of %d has %d values, not %d", len(work.Labels), len(work.Input), p.sizes[plan.Input])
	}
	if err := s.waitUntil(ctx, s.stepsAhead(p)-1); err != nil {
		return err
	}

	f := s.flight(s.submitted)
	f.pass, f.samples, f.results = p, len(work.Labels), nil
	results, feed := s.slot(s.submitted)
	if err := s.driver.Record(s.compute, f.start); err != nil {
		return err
	}
	if err := s.send(feed, work); err != nil {
		return err
	}
	err = s.launchBody(ctx, p)
	if err == nil {
		f.results = results
		err = cmp.Or(s.launch(p.update), s.driver.Download(s.compute, results, s.spaces[plan.Results].Pointer))
	}
	// Abandoned work too holds its slot until the GPU is done with it.
	s.submitted++
	return cmp.Or(s.driver.Record(s.compute, f.end), err)
}

// send takes a pass's feed through a slot of the ring and the inbox to where the kernels read it.
func (s *session) send(feed []float32, work backend.Work) error {
	*(*[ops.StepLen]float32)(feed) = work.Step.Words()
	feed[ops.StepLen], feed[ops.StepLen+1] = work.Rates.Step, work.Rates.Root
	copy(feed[s.feedOffset(plan.Labels):], work.Labels)
	input := s.feedOffset(plan.Input)
	feed = feed[:input+copy(feed[input:], work.Input)]
	return cmp.Or(
		s.driver.Await(s.upload, s.taken),
		s.driver.Upload(s.upload, s.inbox.Pointer, feed),
		s.driver.Record(s.upload, s.arrived),
		s.driver.Await(s.compute, s.arrived),
		s.driver.Copy(s.compute, s.feed.Pointer, s.inbox.Pointer, 4*len(feed)),
		s.driver.Record(s.compute, s.taken),
	)
}

// estimate is how long a pass will take, going by another if it has not run yet. It is 0 if none has.
func (s *session) estimate(p *pass) time.Duration {
	if p.took > 0 || s.latest == nil {
		return p.took
	}
	return time.Duration(float64(s.latest.took) * p.cost / s.latest.cost)
}

func (s *session) stepsAhead(p *pass) int {
	estimate := s.estimate(p)
	if estimate <= 0 {
		return leastSlots
	}
	return max(min(int(lead/estimate), queuedLaunches/(len(p.body)+len(p.update)), s.slots()), leastSlots)
}

// launchBody returns the context's error if it gave up part of the way.
func (s *session) launchBody(ctx context.Context, p *pass) error {
	estimate := s.estimate(p)
	if estimate > 0 && estimate <= longPass && leastSlots*len(p.body) <= queuedLaunches {
		return s.launch(p.body)
	}
	var stintCost float64 // while nothing is known, each launch is a stint
	if estimate > 0 {
		stintCost = p.cost * float64(stint) / float64(estimate)
	}
	first, cost := 0, 0.0
	for i := range p.body {
		if cost += p.body[i].cost; cost < stintCost && i-first < stintLaunches {
			continue
		}
		if err := s.launch(p.body[first : i+1]); err != nil {
			return err
		}
		if err := cmp.Or(s.endStint(ctx), ctx.Err()); err != nil {
			return err
		}
		first, cost = i+1, 0
	}
	return s.launch(p.body[first:])
}

// endStint marks the end of what has been launched, and waits for the mark before.
func (s *session) endStint(ctx context.Context) error {
	s.fences[0], s.fences[1] = s.fences[1], s.fences[0]
	if err := s.driver.Record(s.compute, s.fences[1]); err != nil {
		return err
	}
	return s.waitFor(ctx, s.fences[0])
}

func (s *session) launch(launches []launch) error {
	for i := range launches {
		if err := launches[i].run(s.driver, s.compute); err != nil {
			return err
		}
	}
	return nil
}
