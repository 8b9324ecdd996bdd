package data

import (
	"context"

	"gpubench-tui/engine/internal/resident"
	"gpubench-tui/presets"
)

// The pipelines.
const (
	// Stream decodes each image whenever its turn comes.
	Stream = "stream"
	// Cached decodes each image once, beforehand.
	Cached = "cached"
	// Device decodes as Cached does. The device then holds the dataset, and makes the batches itself.
	Device = "device"
)

const (
	float32Bytes = 4
	int32Bytes   = 4
	// prefetchBytes bounds the batches made ahead, unless two batches alone are larger.
	prefetchBytes = 64 << 20
)

// Options says how batches are made.
type Options struct {
	Pipeline       string // Stream, Cached or Device
	Workers, Batch int    // at least 1
	Seed           uint64
	Shuffle        bool
	Augment        presets.Augment
	// NoTest says that no batch of the test split will be asked for, so none of it is decoded or held.
	NoTest bool
	// PlannedBytes is the RAM that the job has yet to take, HostBytes included. Decoding leaves it free.
	PlannedBytes int64
	// Progress, unless nil, is called on the goroutine that calls Feed.
	Progress func(Progress)

	unnormalised bool // for a preview: images are not shifted and scaled by their mean and deviation
}

func (o Options) splits() []Split {
	if o.NoTest {
		return splits[:1]
	}
	return splits[:]
}

// batchSize is the size of a full batch of a split.
func (o Options) batchSize(samples *sampleList) int { return min(o.Batch, samples.count) }

// Feed is a dataset prepared for one pipeline.
type Feed struct {
	source  Source
	loader  loader
	options Options
	store   *resident.Store // nil unless the pipeline is Device
}

// HostBytes is the RAM that Feed and one Batches of each split will newly take.
// It leaves out the decoders' own memory, which is limited to what is then free.
func (d *Dataset) HostBytes(options Options) int64 {
	total := 0
	for _, split := range options.splits() {
		samples := d.source.samples(split)
		batch := options.batchSize(samples)
		if batch <= 0 {
			continue
		}
		if total += d.source.hostBytes(split, options); d.Vocabulary == 0 {
			total += samples.count * int32Bytes // the epoch's order
		}
		if options.Pipeline == Device {
			total += batch * pickBytes
		}
	}
	return int64(total)
}

// Feed prepares a pipeline. All but Stream decode every image now, unless an earlier Feed has.
func (d *Dataset) Feed(ctx context.Context, options Options) (*Feed, error) {
	loader, err := d.source.newLoader(ctx, options)
	if err != nil {
		return nil, err
	}
	if train := d.source.samples(Train); train.usable() == 0 {
		return nil, train.noSamples()
	}
	f := &Feed{source: d.source, loader: loader, options: options}
	if options.Pipeline == Device {
		f.store = &resident.Store{}
		loader.(picker).fillStore(f.store)
	}
	return f, nil
}
