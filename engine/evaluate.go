package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/number"
)

// scores says whether the job scores a test set.
func (r *run) scores() bool {
	_, test := r.dataset.Samples()
	return r.job.scores() && test > 0
}

// evaluate scores the test set, if the job does so. The device must be settled.
func (r *run) evaluate(ctx context.Context) (Score, error) {
	if !r.scores() {
		return Score{}, nil
	}
	r.reportInterval()
	// Batches prepared in the meantime would be work that training gets for free.
	r.stopBatches()
	r.enter(Evaluating)
	batches := r.feed.Batches(data.Test, data.Place{})
	defer batches.Close()

	var sum average
	var outcomes []backend.Outcome
	_, total := r.dataset.Samples()
	for last := false; !last; {
		if err := r.obeyPause(ctx); err != nil {
			return Score{}, err
		}
		batch, err := batches.Next(ctx)
		if errors.Is(err, data.ErrNoSamples) && r.job.Limits.TargetAccuracy == 0 { // its files went bad in mid-run
			return Score{}, r.discardOutcomes(ctx)
		}
		if err == nil {
			err = r.backend.Submit(ctx, r.work(plan.Infer, batch))
		}
		if last = batch.EndsEpoch; last && err == nil {
			err = r.backend.Wait(ctx)
		}
		if err == nil {
			outcomes, err = r.backend.Collect(outcomes[:0])
		}
		if err != nil {
			return Score{}, err
		}
		for _, outcome := range outcomes {
			sum.add(outcome)
		}
		if time.Since(r.lastReport) >= reportEvery {
			r.report(Event{Loading: &Loading{What: "scoring the test set", Done: sum.samples, Total: int64(total)}})
		}
	}
	if sum.loss() == nil {
		return Score{}, fmt.Errorf("the test loss after step %d %w", r.mark.Steps, errDiverged)
	}
	return r.recordScore(sum), nil
}

// discardOutcomes keeps the work under way, such as an abandoned evaluation, from counting as steps.
func (r *run) discardOutcomes(ctx context.Context) error {
	if err := r.backend.Wait(ctx); err != nil {
		return err
	}
	_, err := r.backend.Collect(nil)
	return err
}

func (r *run) recordScore(sum average) Score {
	score := Score{Loss: sum.loss(), Accuracy: sum.accuracy(r.model.Labels())}
	if target := r.job.Limits.TargetAccuracy; target > 0 && number.Value(score.Accuracy) >= target {
		r.end.SecondsToAccuracy = number.Of(r.clock.seconds().Total)
	}
	r.scored = true
	r.report(Event{Score: &score})
	return score
}
