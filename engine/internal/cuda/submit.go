package cuda

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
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
	err := s.begin(ctx, work)
	return cmp.Or(s.finish(err == nil), err) // the driver names a fault, where cuDNN only says that it failed
}

// begin queues work as far as it can still be abandoned. Whatever it returns, finish must follow.
func (s *session) begin(ctx context.Context, work backend.Work) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r, err := s.routine(ctx, work.Pass())
	if err != nil {
		return err
	}
	if err := cmp.Or(s.checkSize(r, work), s.makeRoom(ctx, r)); err != nil {
		return err
	}

	f := s.flight(s.submitted)
	f.pass, f.samples, f.shared = r.pass, len(work.Labels), s.replica && work.Mode == plan.Train
	var feed []float32
	f.results, feed = s.slot(s.submitted)
	// An idle GPU reaches the start at once, so the host's own work comes first, or it would count as Busy.
	feed = s.stage(feed, work)
	s.capture(r)
	if err := s.driver.Record(s.compute, f.start); err != nil {
		return err
	}
	s.begun = f
	if err := s.send(feed); err != nil {
		return err
	}
	if f.due, err = s.launchBody(ctx, r); err != nil || !f.shared {
		return err
	}
	return s.driver.Record(s.compute, f.summing)
}

// finish queues the rest of the work that was begun, or abandons it.
func (s *session) finish(commit bool) (err error) {
	f := s.begun
	if s.begun = nil; f == nil {
		return nil
	}
	if commit && f.shared {
		err = s.driver.Record(s.compute, f.summed)
	}
	if commit {
		err = cmp.Or(err, s.launch(f.due), s.driver.Download(s.compute, f.results, s.spaces[plan.Results].Pointer))
	} else {
		f.results = nil
	}
	// Abandoned work too holds its slot until the GPU is done with it.
	s.submitted++
	return cmp.Or(err, s.driver.Record(s.compute, f.end))
}

func (s *session) checkSize(r *routine, work backend.Work) error {
	switch samples := len(work.Labels); {
	case s.held != nil && len(work.Picks) != samples:
		return fmt.Errorf("a batch of %d has %d picks", samples, len(work.Picks))
	case s.held == nil && len(work.Input) != r.sizes[plan.Input]:
		return fmt.Errorf("a batch of %d has %d values, not %d", samples, len(work.Input), r.sizes[plan.Input])
	}
	return nil
}

// makeRoom lets a full queue run half empty, so that the host sleeps once in many steps.
func (s *session) makeRoom(ctx context.Context, r *routine) error {
	if err := s.poll(); err != nil {
		return err
	}
	if ahead := s.stepsAhead(r.pass); s.underWay() >= ahead {
		return s.waitUntil(ctx, ahead/2)
	}
	return nil
}

// stage puts a pass's feed in a slot of the ring, and returns the part to send.
func (s *session) stage(feed []float32, work backend.Work) []float32 {
	step, input := s.feedOffset(plan.Step), s.feedOffset(plan.Input)
	*(*[ops.StepLen]float32)(feed[step:]) = work.Step.Words()
	feed[step+ops.StepLen], feed[step+ops.StepLen+1] = work.Rates.Step, work.Rates.Root
	copy(feed[s.feedOffset(plan.Labels):], work.Labels)
	if s.held != nil {
		copy(viewAs[resident.Pick](feed[:step]), work.Picks)
		return feed
	}
	return feed[step : input+copy(feed[input:], work.Input)]
}

// send takes a staged feed to where the kernels read it. Picks are too small to be worth a second stream.
func (s *session) send(feed []float32) error {
	if s.held != nil {
		return s.driver.Upload(s.compute, s.feed.Pointer, feed)
	}
	return cmp.Or(
		s.driver.Await(s.upload, s.taken),
		s.driver.Upload(s.upload, s.inbox.Pointer, feed),
		s.driver.Record(s.upload, s.arrived),
		s.driver.Await(s.compute, s.arrived),
		s.driver.Copy(s.compute, s.address(stepTensor), s.inbox.Pointer, 4*len(feed)),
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

// launchBody returns the launches that are still due.
func (s *session) launchBody(ctx context.Context, r *routine) (due []launch, err error) {
	if s.replay(r) {
		_, due = s.splitUpdate(r)
		return due, nil
	}
	if err := s.launch(r.gather); err != nil {
		return nil, err
	}
	return r.update, s.launchPaced(ctx, r.pass)
}

// launchPaced returns the context's error if it gave up part of the way.
func (s *session) launchPaced(ctx context.Context, p *pass) error {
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

func (s *session) launch(lists ...[]launch) error {
	for _, launches := range lists {
		for i := range launches {
			if err := launches[i].run(s.driver, s.compute); err != nil {
				return err
			}
		}
	}
	return nil
}
