package engine

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/meter"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/number"
)

const firstLossCount = 20

var errDiverged = errors.New("is not a finite number; lower the learning rate, or check the weights and the data")

// tally is the results of the steps that the device has finished.
type tally struct {
	pending  []pendingStep
	outcomes []backend.Outcome
	// mark is the totals now, and settled those when the device last had no work left.
	mark, settled meter.Mark
	// unmetered is the part of both that the speed leaves out.
	unmetered     meter.Mark
	communication time.Duration
	graphProblem  string // in the current segment
	// skippedSteps is nil until the job trains in fp16. A back end knows
	// of its own skips, but not of the earlierSkips from before it was opened.
	skippedSteps *int64
	earlierSkips int64

	firstLosses []*float64
	latencies   meter.Latencies // by metered step
	firstTokens firstTokens
	// The interval and the epoch under way, each with the mark that it began at.
	interval, epoch           average
	intervalStart, epochStart meter.Mark
	// scored is set while the latest score is that of the present weights.
	scored bool
}

// pendingStep is a step under way, and how long the host waited for its batch.
type pendingStep struct {
	submitted time.Time
	waited    time.Duration
	// prompt marks generation's pass over the prompt. It is unmetered, or left out of the speed, unless
	// a round has no other pass. An unmetered step is always the only one under way.
	prompt, unmetered bool
}

// firstTokens holds the times of a segment's passes over the prompt.
type firstTokens struct {
	times  meter.Latencies
	rounds int64
}

func (f *firstTokens) add(took time.Duration) {
	f.times.Add(f.rounds, took)
	f.rounds++
}

// seconds is the median time. It leaves out the first pass, which is cold, if there are others.
func (f *firstTokens) seconds() float64 { return f.times.Seconds(0.5, min(f.rounds-1, 1)) }

func (t *tally) submitted() int64 { return t.mark.Steps + int64(len(t.pending)) }

// collect takes in the steps that have finished.
func (r *run) collect() (err error) {
	if r.outcomes, err = r.backend.Collect(r.outcomes[:0]); err != nil || len(r.outcomes) == 0 {
		return err
	}
	metered := r.mark.Since(r.unmetered)
	r.mark.Time = r.clock.in(Running)
	for i, outcome := range r.outcomes {
		r.count(outcome, r.pending[i])
		if loss := float64(outcome.Loss); math.IsNaN(loss) || math.IsInf(loss, 0) {
			return fmt.Errorf("the loss of step %d %w", r.mark.Steps, errDiverged)
		}
	}
	if r.pending[0].unmetered {
		r.unmetered = r.mark.Since(metered)
	}
	if r.pending = slices.Delete(r.pending, 0, len(r.outcomes)); len(r.pending) == 0 {
		r.settled = r.mark
	}
	// Early intervals are short, so that even a run of a moment has a curve.
	if r.mark.Time-r.intervalStart.Time >= min(max(r.mark.Time/20, 10*time.Millisecond), reportEvery) {
		r.reportInterval()
	}
	return nil
}

func (r *run) count(outcome backend.Outcome, step pendingStep) {
	// A device's own clock runs on while the process is suspended in the middle of a step.
	outcome.Busy = min(outcome.Busy, awake.Since(step.submitted))
	outcome.Communication = min(outcome.Communication, outcome.Busy)
	if !r.job.trains() && outcome.Samples == r.segment.feed.Batch && !step.unmetered {
		r.latencies.Add(r.mark.Steps-r.unmetered.Steps, outcome.Busy)
	}
	if step.prompt {
		r.firstTokens.add(outcome.Busy)
	}
	r.mark.Steps++
	r.mark.Samples += int64(outcome.Samples)
	r.mark.Busy += outcome.Busy
	r.communication += outcome.Communication
	r.graphProblem = outcome.GraphProblem
	if outcome.Skipped {
		r.skippedSteps = new(*r.skippedSteps + 1) // a new pointer, since emitted events hold the old one
	}
	// A GPU works through its queue while the host waits for a batch, and idles for other
	// reasons too. So input cost at most the lesser of the host's wait and the GPU's idle time.
	r.mark.InputWait += min(step.waited, outcome.Idle)
	r.interval.add(outcome)
	if r.job.generates() { // its loss only shows divergence, and its rounds are not listed
		return
	}
	r.epoch.add(outcome)
	if len(r.firstLosses) < firstLossCount {
		r.firstLosses = append(r.firstLosses, number.Of(float64(outcome.Loss)))
	}
}

// average weighs the outcomes of batches by their sizes.
type average struct {
	samples, correct int64
	lossSum          float64
}

func (a *average) add(outcome backend.Outcome) {
	a.samples += int64(outcome.Samples)
	a.correct += int64(outcome.Correct)
	a.lossSum += float64(outcome.Loss) * float64(outcome.Samples)
}

func (a average) loss() *float64 { return number.Of(a.lossSum / float64(a.samples)) }

func (a average) accuracy(labelsPerSample int) *float64 {
	return number.Of(float64(a.correct) / float64(a.samples) / float64(labelsPerSample))
}
