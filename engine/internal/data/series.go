package data

import (
	"context"
	"fmt"
	"hash"
	"strings"

	"gpubench-tui/engine/internal/data/series"
	"gpubench-tui/engine/internal/resident"
)

// previewDeviations is the number of standard deviations from a preview's mid-gray to its black or white.
const previewDeviations = 2.5

// seriesSource is the Source of a time series. A sample is a window of its rows, and windows overlap.
type seriesSource struct {
	series  *series.Series
	windows [2]series.Windows
	lists   [2]*sampleList
}

// openSensor generates a series from the seed.
func openSensor(_ context.Context, request Request) (*Dataset, error) {
	if err := checkOneChannel(request); err != nil {
		return nil, err
	}
	s, err := series.Generate(request.Seed, request.Config.Series)
	if err != nil {
		return nil, err
	}
	dataset := seriesDataset(request, s)
	dataset.Generated, dataset.Fingerprint = true, fingerprintOf(sensorName)
	return dataset, nil
}

func openCSV(ctx context.Context, request Request) (*Dataset, error) {
	if err := checkOneChannel(request); err != nil {
		return nil, err
	}
	request.report(Progress{What: "reading the time series"})
	options := series.Options{Config: request.Config.Series, LabelColumn: request.LabelColumn, TestPath: request.TestSource}
	s, err := series.Read(ctx, request.Source, options)
	if err != nil {
		return nil, err
	}
	files := newFingerprint()
	for _, file := range s.Files {
		files.add(file.Name, file.Bytes)
	}
	dataset := seriesDataset(request, s)
	dataset.Fingerprint = files.String()
	return dataset, nil
}

func checkOneChannel(request Request) error {
	if request.Sample.C == 1 {
		return nil
	}
	return fmt.Errorf("%q is read as a time series, whose windows have one channel, but the model takes %d; "+
		"use the sensor preset, or give a folder of images", request.Source, request.Sample.C)
}

func seriesDataset(request Request, s *series.Series) *Dataset {
	source := &seriesSource{series: s, windows: [2]series.Windows{Train: s.Train, Test: s.Test}}
	for _, split := range splits {
		source.lists[split] = newSampleList(request.Source, split, len(source.windows[split].Labels))
	}
	shape := request.Sample
	shape.H, shape.W = s.Window, s.Width
	return &Dataset{Source: request.Source, Sample: shape, Classes: s.Classes, Understood: s.Understood, Notes: seriesNotes(s), source: source}
}

func seriesNotes(s *series.Series) []string {
	notes := []string{"columns used: " + strings.Join(s.Columns, ", ")}
	var leftOut []string
	for _, column := range s.LeftOut {
		leftOut = append(leftOut, column.String())
	}
	if len(leftOut) > 0 {
		notes = append(notes, "columns left out: "+strings.Join(leftOut, ", "))
	}
	notes = append(notes, "classes: "+s.Labelling)
	return append(notes, s.Notes...)
}

func (s *seriesSource) sampleLen() int { return s.series.Window * s.series.Width }

func (s *seriesSource) firstRow(sample sampleRef) int32 {
	return s.windows[sample.split].Starts[sample.index]
}

func (s *seriesSource) samples(split Split) *sampleList { return s.lists[split] }

func (s *seriesSource) labels(sample sampleRef) []int32 {
	return row(s.windows[sample.split].Labels, sample.index, 1)
}

func (s *seriesSource) newLoader(_ context.Context, options Options) (loader, error) {
	return seriesLoader{source: s, options: options}, nil
}

func (s *seriesSource) hostBytes(split Split, options Options) int {
	return prefetchedSamples(s.lists[split], s.sampleLen(), options) * s.sampleLen() * float32Bytes
}

func (s *seriesSource) storeBytes(Options) int64 { return int64(len(s.series.Values)) * float32Bytes }

func (s *seriesSource) needsDecoding(Split) bool { return false }

func (s *seriesSource) hash(_ context.Context, digest hash.Hash, _ int, _ func(Progress)) error {
	fmt.Fprintln(digest, s.series.Window, s.series.Width)
	hashValues(digest, s.series.Values)
	for _, windows := range s.windows {
		hashValues(digest, windows.Starts)
		hashValues(digest, windows.Labels)
	}
	return nil
}

func (s *seriesSource) warnings() []string { return nil }

func (s *seriesSource) previewRange() (black, white float32) {
	return -previewDeviations, previewDeviations
}

// seriesLoader copies windows into batches.
type seriesLoader struct {
	source  *seriesSource
	options Options
}

func (l seriesLoader) batches(b *Batches, order *order) nextBatch {
	s := l.source
	read := func(values []float32, sample sampleRef, _ []byte) { copy(values, s.series.Sample(s.firstRow(sample))) }
	return startPipeline(b, order, sampleReader{length: s.sampleLen(), labels: s.labels, read: read}, l.options)
}

func (l seriesLoader) fillStore(store *resident.Store) { store.Add(bytesOf(l.source.series.Values)) }

func (l seriesLoader) pick(sample sampleRef) resident.Pick {
	return resident.Pick{StartByte: int64(l.source.firstRow(sample)) * int64(l.source.series.Width) * float32Bytes}
}
