package data

import (
	"context"

	"gpubench-tui/engine/internal/data/augment"
	"gpubench-tui/engine/internal/data/picture"
	"gpubench-tui/engine/internal/resident"
	"gpubench-tui/presets"
)

// The pipelines.
const (
	// Stream decodes each image whenever its turn comes.
	Stream = "stream"
	// Cached decodes each image once, beforehand.
	Cached = "cached"
	// Device decodes as Cached does, and leaves the rest to a device that holds the bytes.
	Device = "device"
)

const (
	float32Bytes = 4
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
	// PlannedBytes is the RAM that the job has yet to take, HostBytes included. Decoding leaves it free.
	PlannedBytes int64
	// Progress, unless nil, is called on the goroutine that calls Feed.
	Progress func(Progress)
}

// Feed is a dataset made ready for one pipeline.
type Feed struct {
	dataset *Dataset
	options Options
	// Only images have sampler and pictures.
	sampler  *augment.Sampler
	pictures *picture.Reader
	// pixels holds each split's images at the model's size, or nil for a split that streams.
	pixels [2][]byte
	// On the Device pipeline, store is set, and splitStarts says where in it each split's images are.
	store       *resident.Store
	splitStarts [2]int64
}

// HostBytes is the memory that Feed and one Batches of each split will newly take.
// Decoding comes on top, and keeps to what is left.
func (d *Dataset) HostBytes(options Options) int64 {
	d.caching.Lock()
	defer d.caching.Unlock()
	length, total := d.Sample.SampleLen(), 0
	for i := range d.splits {
		s := &d.splits[i]
		batch := min(options.Batch, len(s.labels))
		if batch <= 0 {
			continue
		}
		total += len(s.labels) * float32Bytes // the epoch's order
		ahead := prefetchDepth(batch*length, options.Workers) * batch
		if options.Pipeline == Device {
			total, ahead = total+batch*pickBytes, 0
			batch = 1 // of noise
		}
		if d.Synthetic {
			total += (noisePeriod + batch*length) * float32Bytes
			continue
		}
		total += ahead * length * float32Bytes
		switch {
		case d.needsDecoding(s) && options.Pipeline == Stream:
			total += (ahead + decodeDepth(length, options.Workers)) * length
		case d.needsDecoding(s) && s.cache == nil:
			total += len(s.labels) * length
		}
	}
	return int64(total)
}

// prefetchDepth is the number of batches in being: one with the trainer, and the rest on their way.
func prefetchDepth(batchLen, workers int) int {
	return max(2, min(prefetchBytes/(batchLen*float32Bytes), 2+2*workers))
}

// Feed prepares a pipeline. All but Stream decode every image now, unless an earlier Feed has.
func (d *Dataset) Feed(ctx context.Context, options Options) (*Feed, error) {
	d.drawLabels()
	f := &Feed{dataset: d, options: options}
	if d.Images {
		f.sampler = augment.NewSampler(d.Sample, d.config.Mean, d.config.Std)
		f.pictures = newPictures(options.PlannedBytes, options.Workers)
	}
	for split := range d.splits {
		s := &d.splits[split]
		var err error
		switch {
		case !d.needsDecoding(s):
			f.pixels[split] = s.pixels
		case options.Pipeline == Stream:
			err = f.findUsable(ctx, s)
		default:
			f.pixels[split], err = f.cached(ctx, Split(split))
		}
		if err != nil {
			return nil, err
		}
	}
	if d.splits[Train].usable() == 0 {
		return nil, d.noSamples(Train)
	}
	if options.Pipeline == Device {
		f.fillStore()
	}
	return f, nil
}

// affine is the map that an image is read through in an epoch. Only training images are augmented.
func (f *Feed) affine(split Split, epoch, index int) augment.Affine {
	var ranges presets.Augment
	if split == Train {
		ranges = f.options.Augment
	}
	return augment.Draw(ranges, f.dataset.Sample, f.options.Seed, epoch, index)
}

// findUsable decodes until an image is good, so that a split with none is known before it streams.
func (f *Feed) findUsable(ctx context.Context, s *samples) error {
	pixels := make([]byte, f.dataset.Sample.SampleLen())
	for index := range s.labels {
		if ctx.Err() != nil || f.dataset.decode(ctx, f.pictures, s, index, pixels) {
			break
		}
	}
	return ctx.Err()
}

// cached returns a split's images, with a gap for each bad one.
func (f *Feed) cached(ctx context.Context, split Split) ([]byte, error) {
	d := f.dataset
	d.caching.Lock()
	defer d.caching.Unlock()
	s, length := &d.splits[split], d.Sample.SampleLen()
	if s.cache != nil {
		return s.cache, nil
	}
	cache := make([]byte, len(s.labels)*length)
	err := d.sweep(ctx, split, f.options.Workers, f.options.Progress, func(index int) {
		d.decode(ctx, f.pictures, s, index, row(cache, index, length))
	})
	if err != nil {
		return nil, err
	}
	s.cache = cache
	return cache, nil
}
