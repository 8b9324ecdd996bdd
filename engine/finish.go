package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/weights"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/outfile"
)

// wrapUp stops the clock and reports what is left, however the loop ended.
func (r *run) wrapUp() {
	r.clock.enter(Finishing)
	r.stopBatches()
	r.reportInterval()
	r.reportEpoch(Score{}, true)
	r.report(Event{Data: r.newSkips()})
	if reading := r.reading(); !r.job.trains() && (reading.Steady.Steps > 0 || r.firstTokens.rounds > 0) {
		first := r.settled.Steps - r.unmetered.Steps - reading.Steady.Steps
		r.end.Latency = &Latency{
			MedianSeconds: number.Of(r.latencies.Seconds(0.5, first)), P99Seconds: number.Of(r.latencies.Seconds(0.99, first)),
			FirstTokenSeconds: number.Of(r.firstTokens.seconds()),
		}
	}
}

func (r *run) save(ctx context.Context) error {
	if r.job.Save == "" {
		return nil
	}
	debug.FreeOSMemory() // the memory plan counts one copy of the weights, so release the initial one
	final, err := weights.From(r.backend, r.model)
	if err != nil {
		return err
	}
	if !final.Finite() { // the last update may have diverged, and no loss follows it
		return fmt.Errorf("a weight after step %d %w", r.mark.Steps, errDiverged)
	}
	return outfile.WriteContext(ctx, r.job.Save, final.Encode)
}

// measureCeiling replays one batch, which takes input away. It comes after
// scoring and saving, and with a learning rate of 0. It is kept to about a
// hundredth of the run, and left out if a step is longer than that, unless
// waiting for input mattered.
func (r *run) measureCeiling(ctx context.Context) error {
	measured := r.reading().Steady
	if measured.Steps == 0 || r.job.generates() { // generation has no input pipeline
		return nil
	}
	budget := min(max(r.mark.Time/100, 100*time.Millisecond), time.Second)
	if measured.InputWait >= measured.Time/20 {
		budget = max(budget, 400*time.Millisecond)
	} else if measured.Busy/time.Duration(measured.Steps) > budget {
		return nil
	}

	batches := r.feed.Batches(r.segment.timed, data.Place{})
	batch, err := batches.Next(ctx)
	work := r.work(r.job.planMode(), batch)
	work.Input, work.Picks, work.Labels = slices.Clone(work.Input), slices.Clone(work.Picks), slices.Clone(work.Labels)
	work.Rates.Step, work.Rates.Shrink = 0, 0
	batches.Close()

	start, samples := awake.Now(), 0
	for ; err == nil && awake.Since(start) < budget; samples += work.Samples {
		err = r.backend.Submit(ctx, work)
	}
	if err == nil {
		err = r.backend.Wait(ctx)
	}
	if err == nil {
		// A replay this short is noisy, and the ceiling cannot be below the speed that was measured with input.
		r.end.CeilingSamplesPerSecond = number.Of(max(float64(samples)/awake.Since(start).Seconds(), measured.Rate()))
	}
	if interrupted(ctx, err) { // the job itself is done
		return nil
	}
	return err
}
