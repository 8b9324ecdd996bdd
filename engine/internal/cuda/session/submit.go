package session

import (
	"cmp"
	"context"
	"fmt"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/resident"
)

func (s *Session) submit(ctx context.Context, work backend.Work) error {
	err := s.begin(ctx, work)
	return cmp.Or(s.finish(err == nil), err) // the driver names a fault, where a library only says that it failed
}

// begin queues a step as far as it can still be abandoned. Whatever it returns, finish must follow.
func (s *Session) begin(ctx context.Context, work backend.Work) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p, err := s.pass(ctx, work.Pass())
	if err != nil {
		return err
	}
	if err := cmp.Or(s.checkSize(p, work), s.makeRoom(ctx, p)); err != nil {
		return err
	}

	step := s.step(s.submitted)
	step.pass, step.mode, step.samples, step.summed = p, work.Mode, work.Samples, s.isReplica && work.Mode == plan.Train
	var feed []float32
	step.results, feed = s.slot(s.submitted)
	// An idle GPU reaches the start event at once, so the host's own work comes first, or it would count as Busy.
	feed = s.stage(feed, work)
	s.capture(p)
	if err := s.driver.Record(s.compute, step.start); err != nil {
		return err
	}
	s.begun = step
	if err := s.send(feed); err != nil {
		return err
	}
	if step.rest, err = s.launchBody(ctx, p); err != nil || !step.summed {
		return err
	}
	return s.driver.Record(s.compute, step.sumStart)
}

// finish queues the rest of the step that was begun, or abandons it.
func (s *Session) finish(commit bool) (err error) {
	step := s.begun
	if s.begun = nil; step == nil {
		return nil
	}
	if commit && step.summed {
		err = s.driver.Record(s.compute, step.sumEnd)
	}
	if commit {
		err = cmp.Or(err, s.launch(step.rest), s.driver.Download(s.compute, step.results, s.spaces[plan.Results].Pointer))
	} else {
		step.results = nil
	}
	// An abandoned step too holds its slot until the GPU is done with it.
	s.submitted++
	return cmp.Or(err, s.driver.Record(s.compute, step.end))
}

func (s *Session) checkSize(p *compiledPass, work backend.Work) error {
	switch {
	case len(work.Labels) != p.Sizes.Len(plan.Labels):
		return fmt.Errorf("a batch of %d has %d labels", work.Samples, len(work.Labels))
	case s.held != nil && len(work.Picks) != work.Samples:
		return fmt.Errorf("a batch of %d has %d picks", work.Samples, len(work.Picks))
	case s.held == nil && len(work.Input) != p.Sizes.Len(plan.Input):
		return fmt.Errorf("a batch of %d has %d values, not %d", work.Samples, len(work.Input), p.Sizes.Len(plan.Input))
	case work.Mode == plan.Generate && work.Samples > 0 && (int(work.Step.Position)+work.Tokens+1)*work.Samples > p.Sizes.Len(plan.Streams):
		return fmt.Errorf("the streams have no room for a token after position %d", int(work.Step.Position)+work.Tokens-1)
	}
	return nil
}

// stage puts a step's feed in a slot of the ring, and returns the part to send.
func (s *Session) stage(feed []float32, work backend.Work) []float32 {
	step, input := s.feedIndex(plan.Step), s.feedIndex(plan.Input)
	kernels.PutStep(feed[step:], work.Step, work.Rates)
	copy(feed[s.feedIndex(plan.Labels):], ops.Words(work.Labels))
	if s.held != nil {
		copy(viewAs[resident.Pick](feed[:step]), work.Picks)
		return feed
	}
	return feed[step : input+copy(feed[input:], work.Input)]
}

// send takes a staged feed to where the kernels read it. Picks are too small to be worth a second stream.
func (s *Session) send(feed []float32) error {
	if s.held != nil {
		return s.driver.Upload(s.compute, s.feed.Pointer, feed)
	}
	return cmp.Or(
		s.driver.Await(s.upload, s.taken),
		s.driver.Upload(s.upload, s.staging.Pointer, feed),
		s.driver.Record(s.upload, s.arrived),
		s.driver.Await(s.compute, s.arrived),
		s.driver.Copy(s.compute, s.feed.Pointer+driver.Pointer(s.feedOffset(plan.Step)), s.staging.Pointer, len(feed)*plan.WordBytes),
		s.driver.Record(s.compute, s.taken),
	)
}

// launchBody returns the launches that are left.
func (s *Session) launchBody(ctx context.Context, p *compiledPass) (rest []kernels.Launch, err error) {
	if s.replay(p) {
		_, rest = s.splitUpdate(p)
		return rest, nil
	}
	if err := s.launch(p.gather); err != nil {
		return nil, err
	}
	return p.Update, s.launchPaced(ctx, p)
}

func (s *Session) launch(lists ...[]kernels.Launch) error {
	for _, launches := range lists {
		for i := range launches {
			if err := launches[i].Run(s.driver, s.compute); err != nil {
				return err
			}
		}
	}
	return nil
}
