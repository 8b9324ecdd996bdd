package engine

import (
	"math"
	"slices"
	"time"

	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/meter"
	"gpubench-tui/internal/number"
)

const reportEvery = 200 * time.Millisecond

// report completes an event and sends it.
func (r *run) report(event Event) {
	event.Phase = r.clock.phase
	event.Totals = Totals{
		Seconds: r.clock.seconds(), Steps: r.mark.Steps, Samples: r.mark.Samples,
		Speed: speedOf(r.reading()), FirstLosses: slices.Clip(r.firstLosses), SkippedSteps: r.skippedSteps,
	}
	event.Totals.Seconds.InputWait, event.Totals.Seconds.Communication = r.mark.InputWait.Seconds(), r.communication.Seconds()
	event.Totals.Speed.GraphProblem = r.graphProblem
	if r.job.generates() {
		event.Totals.Rounds = r.place.Epoch
	}
	if r.feed != nil {
		event.Totals.Done, event.Totals.RemainingSeconds = r.progress(event.Totals.Speed)
	}
	r.lastReport = time.Now()
	r.emit(event)
}

func (r *run) enter(phase Phase) {
	r.clock.enter(phase)
	r.report(Event{})
}

// reading measures the current segment: while it runs, up to the last step seen to have
// finished, and otherwise up to the last moment at which the device had no work left.
func (r *run) reading() meter.Reading {
	if r.clock.phase == Running {
		return r.readingAt(r.mark)
	}
	return r.readingAt(r.settled)
}

// roundsForDrift is the least number of rounds for which generation reports drift. With fewer,
// the slowdown within each round, as the key-value cache grows, would pass for drift.
const roundsForDrift = 16

func (r *run) readingAt(end meter.Mark) meter.Reading {
	reading := r.meter.Read(end.Since(r.unmetered))
	if r.job.generates() && reading.Steady.Steps/roundsForDrift < int64(r.job.Tokens) {
		reading.Drift = math.NaN()
	}
	return reading
}

func speedOf(reading meter.Reading) Speed {
	s := reading.Steady
	return Speed{
		SamplesPerSecond: number.Of(s.Rate()), WarmUpSeconds: reading.WarmUp.Time.Seconds(),
		Seconds: s.Time.Seconds(), Steps: s.Steps, BusySeconds: s.Busy.Seconds(),
		InputWaitSeconds: s.InputWait.Seconds(), Drift: number.Of(reading.Drift),
	}
}

// steady says whether a speed is worth quoting: it has held for two seconds, or been watched for five.
func steady(reading meter.Reading) bool {
	s := reading.Steady
	return s.Steps >= 3 && (s.Time >= 5*time.Second || s.Time >= 2*time.Second && math.Abs(reading.Drift) <= 0.05)
}

// progress goes by the limit that is nearest. A target accuracy has no known distance.
func (r *run) progress(speed Speed) (done, remainingSeconds *float64) {
	limits, share, seconds := r.job.Limits, math.Inf(-1), math.Inf(1)
	toward := func(reached, goal, perSecond float64) {
		share, seconds = max(share, min(reached/goal, 1)), min(seconds, max(goal-reached, 0)/perSecond)
	}
	if limits.Steps != nil {
		toward(float64(r.mark.Steps), float64(*limits.Steps), float64(speed.Steps)/speed.Seconds)
	}
	if limits.Epochs > 0 && r.job.generates() {
		perRound := float64(r.job.Tokens)
		toward(float64(r.place.Epoch)*perRound+float64(r.place.Position), float64(limits.Epochs)*perRound, float64(speed.Steps)/speed.Seconds)
	} else if limits.Epochs > 0 {
		perEpoch, test := r.dataset.Samples()
		if r.segment.timed == data.Test {
			perEpoch = test
		}
		toward(float64(r.mark.Samples), float64(limits.Epochs)*float64(perEpoch), number.Value(speed.SamplesPerSecond))
	}
	if limits.Duration > 0 {
		toward(r.clock.in(Running).Seconds(), limits.Duration.Seconds(), 1)
	}
	return number.Of(share), number.Of(seconds)
}

func (r *run) reportInterval() {
	if r.interval.samples == 0 {
		return
	}
	span := r.mark.Since(r.intervalStart)
	interval := Interval{Samples: span.Samples, Seconds: span.Time.Seconds(), InputWaitSeconds: span.InputWait.Seconds()}
	if !r.job.generates() {
		interval.Loss, interval.Accuracy = r.interval.loss(), r.accuracy(r.interval)
	}
	r.report(Event{Interval: &interval})
	r.interval, r.intervalStart = average{}, r.mark
}

func (r *run) reportEpoch(score Score, partial bool) {
	if r.epoch.samples == 0 {
		return
	}
	r.report(Event{Data: r.newSkips(), Epoch: &Epoch{
		Seconds: r.mark.Since(r.epochStart).Time.Seconds(), Samples: r.epoch.samples,
		Loss: r.epoch.loss(), Accuracy: r.accuracy(r.epoch),
		TestLoss: score.Loss, TestAccuracy: score.Accuracy, Partial: partial,
	}})
	r.epoch, r.epochStart = average{}, r.mark
}

// accuracy is missing on random samples, where it would mean nothing.
func (r *run) accuracy(of average) *float64 {
	if r.dataset.Synthetic {
		return nil
	}
	return of.accuracy(r.model.Labels())
}

// newSkips describes the data again if more files have proved unreadable.
func (r *run) newSkips() *Data {
	described := describeData(r.dataset)
	if len(described.Skipped) == r.skipped {
		return nil
	}
	r.skipped = len(described.Skipped)
	return &described
}
