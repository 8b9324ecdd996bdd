package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/models"
)

func openDataset(ctx context.Context, job Job, thorough bool, progress func(data.Progress)) (*data.Dataset, error) {
	dataset, err := data.Open(ctx, data.Request{
		Source: job.Data, TestSource: job.TestData, LabelColumn: job.LabelColumn,
		Sample: models.Sample(job.Preset), Config: job.Preset.Data, Seed: job.Seed, Batch: job.Batch,
		Tokens: job.Preset.IsTransformer(), Vocabulary: job.Preset.Model.Transformer.Vocabulary,
		Thorough: thorough, Progress: progress,
	})
	if errors.Is(err, data.ErrDownload) {
		return nil, err
	}
	return dataset, refuse(err)
}

func (r *run) openFeed(ctx context.Context, s segment) (*data.Feed, error) {
	options := s.feed
	options.Progress = r.loading
	feed, err := r.dataset.Feed(ctx, options)
	return feed, refuse(err)
}

// loading reports progress in setup, and keeps downloads off the clock.
func (r *run) loading(progress data.Progress) {
	if phase, loading := loadingOf(progress); phase != r.clock.phase || time.Since(r.lastReport) >= reportEvery {
		r.clock.enter(phase)
		r.report(Event{Loading: &loading})
	}
}

func loadingOf(progress data.Progress) (Phase, Loading) {
	loading := Loading{What: progress.What, Done: progress.Done, Total: progress.Total}
	if progress.Download {
		return Downloading, loading
	}
	return SettingUp, loading
}

func describeData(dataset *data.Dataset) Data {
	described := Data{
		Source: dataset.Source, Classes: dataset.Classes, Skipped: []Skip{}, Fingerprint: dataset.Fingerprint,
		Understood: dataset.Understood, Decoder: dataset.Decoder,
		ComputeOnly: dataset.Synthetic, Generated: dataset.Generated, Notes: slices.Concat(dataset.Notes, dataset.Cautions()),
		Images: dataset.Images, NeedsDecoding: dataset.NeedsDecoding(), Vocabulary: dataset.Vocabulary, Characters: dataset.Alphabet != nil,
	}
	described.TrainSamples, described.TestSamples = dataset.Samples()
	for _, skip := range dataset.Skipped() {
		described.Skipped = append(described.Skipped, Skip{Path: skip.Path, Reason: skip.Reason})
	}
	return described
}
