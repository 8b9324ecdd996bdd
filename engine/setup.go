package engine

import (
	"context"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/weights"
	"gpubench-tui/internal/outfile"
)

// setUp takes the quick checks first, so that a bad job is refused at once.
func (r *run) setUp(ctx context.Context) (err error) {
	if r.job, err = r.job.resolve(); err != nil {
		return refuse(err)
	}
	if r.job.Save != "" {
		if err := outfile.Check(r.job.Save); err != nil {
			return refuse(err)
		}
	}
	device, _, err := deviceFor(r.job)
	if err != nil {
		return refuse(err)
	}
	whole := r.job
	whole.Batch = min(whole.Batch*replicas(device), maxBatch) // so that a synthetic epoch leaves no GPU short
	if r.dataset, err = openDataset(ctx, whole, false, r.loading); err != nil {
		return err
	}
	r.clock.enter(SettingUp)
	if r.model, err = r.job.model(r.dataset.Sample, max(len(r.dataset.Classes), r.dataset.Vocabulary)); err != nil {
		return refuse(err)
	}
	if r.prompt, err = encodePrompt(r.job, r.dataset); err != nil {
		return refuse(err)
	}
	if r.segment, err = planSegment(r.job, r.model, r.dataset, nil); err != nil {
		return refuse(err)
	}
	if r.job.DryRun {
		r.announce()
		return nil
	}
	if err := confineHeap(r.segment, r.dataset); err != nil {
		return err
	}

	start, err := r.firstWeights(ctx)
	if err != nil {
		return refuse(err)
	}
	defer start.Close()
	r.dataset.Notes = append(r.dataset.Notes, start.Notes...)
	if r.feed, err = r.openFeed(ctx, r.segment); err != nil {
		return err
	}
	if err := r.allowForSkips(ctx); err != nil {
		return err
	}
	r.report(Event{Loading: &Loading{What: "building the model"}})
	if r.backend, err = r.segment.device.Open(ctx, r.segment.program); err != nil {
		return err
	}
	if err := start.To(ctx, r.backend); err != nil {
		return err
	}
	if err := r.prime(ctx, r.backend, r.segment, r.feed); err != nil {
		return err
	}
	r.announce()
	return nil
}

// prime gives a new back end what it needs besides the weights.
func (r *run) prime(ctx context.Context, b backend.Backend, s segment, feed *data.Feed) error {
	if r.job.generates() {
		return r.writePrompts(b, s.batch)
	}
	return r.hold(ctx, b, feed)
}

// model builds the job's model for a sample shape and a class count, which to a transformer is the vocabulary.
func (j Job) model(sample ops.Shape, classes int) (*graph.Model, error) {
	model, err := models.New(j.Preset, sample, classes)
	switch {
	case err != nil:
		return nil, err
	case j.generates():
		return model.Generating(j.generation()), nil
	case j.writes():
		return model.Generating(j.writingGeneration()), nil
	}
	return model, nil
}

// allowForSkips plans again if the feed found bad files: batches may be smaller, and the test set gone.
func (r *run) allowForSkips(ctx context.Context) (err error) {
	if len(r.dataset.Skipped()) == 0 {
		return nil
	}
	job, plannedBytes := r.job, r.segment.feed.PlannedBytes
	job.Pipeline, job.Batch = r.segment.feed.Pipeline, r.segment.batch // so what was found to fit still does
	if r.segment, err = planSegment(job, r.model, r.dataset, &r.segment); err != nil {
		return refuse(err)
	}
	r.segment.feed.PlannedBytes = plannedBytes // the back end is still to be built
	r.feed, err = r.openFeed(ctx, r.segment)
	return err
}

func (r *run) firstWeights(ctx context.Context) (weights.Source, error) {
	if r.job.Load != "" {
		return weights.Load(ctx, r.job.Load, r.model)
	}
	return weights.Initial(r.model, r.job.Preset.Model.Init, r.job.Seed), nil
}

// announce reports the setup of a segment that is about to start.
func (r *run) announce() {
	setup := Setup{
		Config: r.segment.config(r.job), Device: describeDevice(r.segment.device), Data: describeData(r.dataset),
		NoGPU: r.segment.noGPU, Limits: r.job.Limits,
	}
	r.skipped = len(setup.Data.Skipped)
	if r.job.trains() && r.segment.program.Precision.ScalesLoss() && r.skippedSteps == nil {
		r.skippedSteps = new(int64)
	}
	r.report(Event{Setup: &setup})
}
