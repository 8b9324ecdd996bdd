package engine

import (
	"cmp"
	"context"
	"errors"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/meter"
	"gpubench-tui/engine/internal/plan"
)

// obey carries out the controls that have come. It is called between steps.
func (r *run) obey(ctx context.Context) error {
	for {
		if err := r.obeyPause(ctx); err != nil || len(r.changes) == 0 {
			return err
		}
		change := r.changes[0]
		r.changes = r.changes[1:]
		if err := r.change(ctx, change); err != nil {
			return err
		}
	}
}

// obeyPause receives the pending controls and blocks during a pause. It queues the other changes for obey.
func (r *run) obeyPause(ctx context.Context) error {
	phase := r.clock.phase
	for {
		control, ok := r.nextControl(ctx)
		if !ok {
			return ctx.Err()
		}
		if control != (Control{Pause: control.Pause, Resume: control.Resume}) {
			r.changes = append(r.changes, control)
		}
		switch {
		case control.Pause && r.clock.phase != Paused:
			if err := r.rest(ctx); err != nil {
				return err
			}
			r.enter(Paused)
		case control.Resume && r.clock.phase == Paused:
			r.enter(phase)
		}
	}
}

// nextControl receives a control, and blocks only during a pause. Closing the channel resumes the job.
func (r *run) nextControl(ctx context.Context) (control Control, ok bool) {
	if r.clock.phase != Paused {
		select {
		case control, ok = <-r.controls:
		default:
		}
		return control, ok
	}
	select {
	case control, ok = <-r.controls:
		control.Resume = control.Resume || !ok
		return control, true
	case <-ctx.Done():
		return control, false
	}
}

// rest lets the device finish and stops the input workers, so that nothing is done off the clock.
func (r *run) rest(ctx context.Context) error {
	if err := r.backend.Wait(ctx); err != nil {
		return err
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	r.reportInterval()
	r.stopBatches()
	return nil
}

// change starts a new segment, or says why not and lets the old one go on.
func (r *run) change(ctx context.Context, control Control) error {
	if err := r.rest(ctx); err != nil {
		return err
	}
	r.enter(SettingUp)
	if err := r.rebuild(ctx, control); interrupted(ctx, err) {
		return err
	} else if err != nil {
		r.report(Event{Declined: err.Error()})
	} else {
		r.mark.Time = r.clock.in(Running)
		r.settled, r.meter, r.graphProblem = r.mark, meter.New(r.mark.Since(r.unmetered)), ""
		if r.job.generates() { // a new back end has no cache, so the round starts again
			r.place.Position, r.firstTokens = 0, firstTokens{}
		}
		r.announce()
	}
	r.enter(Running)
	return nil
}

// rebuild applies a control's settings. It opens the new feed and back end before it closes the old, so a failure changes nothing.
func (r *run) rebuild(ctx context.Context, control Control) error {
	job := r.job
	job.Device, job.Threads = cmp.Or(control.Device, r.segment.device.Info().Name), cmp.Or(control.Threads, job.Threads)
	job.Augment, job.Pipeline = cmp.Or(control.Augment, job.Augment), cmp.Or(control.Pipeline, job.Pipeline)
	job.Precision = cmp.Or(control.Precision, job.Precision)
	job, err := job.resolve()
	if err != nil {
		return err
	}
	stays := job.Device == r.segment.device.Info().Name && job.Threads == r.job.Threads && job.Precision == r.job.Precision
	// A job that moves to the CPU keeps its GPU-only pipeline and precision for its return, so only the control's own are checked.
	if _, _, err := deviceFor(Job{Device: job.Device, Threads: job.Threads, Pipeline: control.Pipeline, Precision: control.Precision, Kernels: "builtin"}); err != nil {
		return err
	}
	var built *segment
	if stays {
		built = &r.segment
	}
	next, err := planSegment(job, r.model, r.dataset, built)
	if err != nil {
		return err
	}
	feed, err := r.openFeed(ctx, next)
	if err != nil {
		return err
	}
	if !stays {
		moved, err := r.move(ctx, next, feed)
		if err != nil {
			return err
		}
		_ = r.backend.Close() // its state is safe, and nothing more is asked of it
		r.backend = moved
		if r.skippedSteps != nil {
			r.earlierSkips = *r.skippedSteps
		}
	} else if next.holdsData() != r.segment.holdsData() {
		if err := r.hold(ctx, r.backend, feed); err != nil {
			return err
		}
	}
	r.job, r.segment, r.feed = job, next, feed
	return nil
}

// move copies the run's state to a new back end.
func (r *run) move(ctx context.Context, to segment, feed *data.Feed) (backend.Backend, error) {
	moved, err := to.device.Open(ctx, to.program)
	if err != nil {
		return nil, err
	}
	state := r.model.Sizes
	if r.job.trains() {
		state[plan.Optimizer] = to.program.Optimizer.Slots() * state[plan.Params]
	}
	for space, size := range state {
		if size == 0 {
			continue
		}
		if err := backend.Copy(moved, r.backend, plan.Space(space), size/plan.WordBytes); err != nil {
			return nil, errors.Join(err, moved.Close())
		}
	}
	if err := r.prime(ctx, moved, to, feed); err != nil {
		return nil, errors.Join(err, moved.Close())
	}
	return moved, nil
}
