package engine

import (
	"context"
	"math"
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
	for !r.atLimit() {
		if err := r.obey(ctx); err != nil {
			return err
		}
		endsEpoch, err := r.step(ctx)
		if err != nil {
			return err
		}
		if endsEpoch {
			if err := r.endEpoch(ctx); err != nil {
				return err
			}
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

// step submits one batch, and takes in whatever results are ready.
func (r *run) step(ctx context.Context) (endsEpoch bool, err error) {
	asked := awake.Now()
	if r.batches == nil {
		r.batches = r.feed.Batches(r.segment.timed, r.place)
	}
	batch, err := r.batches.Next(ctx)
	if err != nil {
		return false, err
	}
	submitted := awake.Now()
	if err := r.backend.Submit(ctx, r.work(r.job.planMode(), batch)); err != nil {
		return false, err
	}
	r.pending = append(r.pending, pendingStep{submitted: submitted, waited: submitted.Sub(asked)})
	r.place = batch.Next
	r.scored = r.scored && !r.job.trains()

	if !r.meter.Due(r.clock.in(Running)) {
		return batch.EndsEpoch, r.collect()
	}
	if err := r.settle(ctx); err != nil {
		return false, err
	}
	r.meter.Add(r.settled)
	return batch.EndsEpoch, nil
}

func (r *run) work(mode plan.Mode, batch data.Batch) backend.Work {
	train, number := r.job.Preset.Train, uint32(r.submitted())
	learningRate := train.Optimizer.LearningRate * math.Pow(train.LearningRateDecay, float64(r.place.Epoch))
	return backend.Work{
		Mode: mode, Samples: batch.Samples, Input: batch.Input, Picks: batch.Picks, Labels: batch.Labels,
		Step:  ops.Step{Number: number, Scale: 1 / float32(batch.Samples)},
		Rates: r.segment.program.Optimizer.At(learningRate, number-uint32(r.earlierSkips)),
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
		limits.Steady && steady(r.meter.Read(r.mark)) ||
		r.end.SecondsToAccuracy != nil
}
