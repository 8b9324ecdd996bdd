package engine

import (
	"context"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/awake"
)

// loop takes steps until a limit is reached, and scores the test set after each epoch and at the end.
func (r *run) loop(ctx context.Context) error {
	if r.job.steps() {
		r.enter(Running)
	}
	step := r.step
	if r.job.generates() {
		step = r.generate
	}
	for !r.atLimit() {
		if err := r.obey(ctx); err != nil {
			return err
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	r.stopBatches()
	if r.scored {
		return nil
	}
	score, err := r.evaluate(ctx)
	r.reportEpoch(score, true)
	return err
}

// step submits one batch, and ends the epoch if that was its last.
func (r *run) step(ctx context.Context) error {
	if err := r.writeIfDue(ctx); err != nil {
		return err
	}
	asked := awake.Now()
	if r.batches == nil {
		r.batches = r.feed.Batches(r.segment.timed, r.place)
	}
	batch, err := r.batches.Next(ctx)
	if err != nil {
		return err
	}
	submitted := awake.Now()
	if err := r.backend.Submit(ctx, r.work(r.job.planMode(), batch)); err != nil {
		return err
	}
	r.place = batch.Next
	r.scored = r.scored && !r.job.trains()
	if err := r.track(ctx, pendingStep{submitted: submitted, waited: submitted.Sub(asked)}); err != nil || !batch.EndsEpoch {
		return err
	}
	return r.endEpoch(ctx)
}

// track notes a step that was just submitted, and takes in whatever results are ready.
func (r *run) track(ctx context.Context, step pendingStep) error {
	r.pending = append(r.pending, step)
	if step.unmetered {
		return r.settle(ctx)
	}
	if !r.meter.Due(r.clock.in(Running) - r.unmetered.Time) {
		return r.collect()
	}
	if err := r.settle(ctx); err != nil {
		return err
	}
	r.meter.Add(r.settled.Since(r.unmetered))
	return nil
}

func (r *run) work(mode plan.Mode, batch data.Batch) backend.Work {
	rate, number := learningRate(r.job.Preset.Train, r.submitted(), r.place.Epoch), uint32(r.submitted())
	return backend.Work{
		Mode: mode, Samples: batch.Samples, Input: batch.Input, Picks: batch.Picks, Labels: batch.Labels,
		Step:  ops.Step{Number: number, Scale: 1 / float32(batch.Samples*r.model.Labels())},
		Rates: r.segment.program.Optimizer.At(rate, number-uint32(r.earlierSkips)),
	}
}

// settle waits until the device has finished all its steps.
func (r *run) settle(ctx context.Context) error {
	if len(r.pending) == 0 {
		return nil
	}
	if err := r.backend.Wait(ctx); err != nil {
		return err
	}
	return r.collect()
}

// settleBriefly counts the steps that were under way at a stop, if they end soon.
func (r *run) settleBriefly() {
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	_ = r.settle(ctx) // the result then holds the steps before them
}

func (r *run) endEpoch(ctx context.Context) error {
	if err := r.settle(ctx); err != nil {
		return err
	}
	r.reportInterval()
	var score Score
	var err error
	switch {
	case r.job.trains():
		score, err = r.evaluate(ctx)
	case r.scores(): // prediction has just been through the test set
		score = r.recordScore(r.epoch)
	}
	r.reportEpoch(score, false)
	if err == nil && r.clock.phase != Running && !r.atLimit() {
		r.enter(Running)
	}
	return err
}

func (r *run) atLimit() bool {
	limits := r.job.Limits
	return limits.Steps != nil && r.submitted() >= *limits.Steps ||
		limits.Epochs > 0 && r.place.Epoch >= limits.Epochs ||
		limits.Duration > 0 && r.submitted() > 0 && r.clock.in(Running) >= limits.Duration ||
		limits.Steady && steady(r.readingAt(r.mark)) ||
		r.end.SecondsToAccuracy != nil
}
