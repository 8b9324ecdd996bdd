// Package engine trains models, runs them forward and generates with them, on the CPU and on
// NVIDIA GPUs. It runs one job at a time: events come out, controls go in.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cuda"
	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/meter"
	"gpubench-tui/internal/awake"
)

// Run does a job, until one of its limits is reached or the context ends, and
// returns how it ended. Controls may be nil. Emit is called for one event at a
// time, last with the End; the job waits for it, so it must not block.
func Run(ctx context.Context, job Job, controls <-chan Control, emit func(Event)) End {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	defer debug.FreeOSMemory() // or this job's data would count against the next one's room and peak
	defer awake.Track()()
	r := &run{job: job, controls: controls, emit: emit, clock: startClock(), meter: meter.New(meter.Mark{})}
	r.report(Event{})
	err := r.do(ctx)

	r.end.Status = Finished
	switch {
	case err == nil:
	case interrupted(ctx, err):
		r.end.Status = Stopped
	case errors.Is(err, errDiverged):
		r.end.Status, r.end.Error = Diverged, err.Error()
	default:
		r.end.Status, r.end.Error = Failed, err.Error()
		r.end.Refused = errors.Is(err, ErrRefused)
	}
	r.clock.enter(Ended)
	r.report(Event{End: &r.end})
	return r.end
}

// run is a job under way.
type run struct {
	job      Job
	controls <-chan Control
	changes  []Control // taken from controls, and due before the next step
	emit     func(Event)
	clock    clock

	dataset *data.Dataset
	model   *graph.Model
	segment segment
	backend backend.Backend
	feed    *data.Feed
	batches *data.Batches
	place   data.Place // of the next batch
	prompt  []int32    // nil for a random one
	// nextWriting is when the next Writing event is due, on the training clock. writingPasses counts the passes
	// that have written text, and is the step number that seeds their sampling.
	nextWriting   time.Duration
	writingPasses int64

	tally
	meter      *meter.Meter // of the current segment
	lastReport time.Time
	skipped    int // files reported so far
	end        End
}

func (r *run) do(ctx context.Context) (err error) {
	defer func() {
		if fault := recover(); fault != nil { // the caller may have a terminal to restore and results to keep
			err = fmt.Errorf("internal error: %v; please report it, with the command that you ran", fault)
		}
	}()
	defer func() {
		if closeErr := r.close(); err == nil {
			err = closeErr
		}
	}()
	if err := r.setUp(ctx); err != nil || r.job.DryRun {
		return err
	}
	err = r.loop(ctx)
	if interrupted(ctx, err) {
		r.settleBriefly()
	}
	r.wrapUp()
	if err == nil || interrupted(ctx, err) {
		err = cmp.Or(r.keepUnfinishedText(), err)
	}
	if err != nil && (!interrupted(ctx, err) || r.mark.Steps == 0) { // a failed run, or one with no step, must not overwrite saved weights
		return err
	}
	if saveErr := r.save(ctx); saveErr != nil {
		return saveErr
	}
	if err != nil {
		return err
	}
	return r.measureCeiling(ctx)
}

func (r *run) close() error {
	r.clock.enter(Finishing)
	r.stopBatches()
	if r.backend == nil {
		return nil
	}
	return r.backend.Close()
}

func (r *run) stopBatches() {
	if r.batches != nil {
		r.batches.Close()
		r.batches = nil
	}
}

func interrupted(ctx context.Context, err error) bool {
	return ctx.Err() != nil && errors.Is(err, ctx.Err())
}

// ErrRefused marks an error in what was asked, as opposed to a failure in doing it.
var ErrRefused = errors.New("refused")

type refusal struct{ error }

func (r refusal) Unwrap() []error { return []error{r.error, ErrRefused} }

// refuse marks an error as ErrRefused. It leaves a GPU's earlier fault unmarked, since the request did not cause it.
func refuse(err error) error {
	if err == nil || cuda.IsFault(err) {
		return err
	}
	return refusal{err}
}
