package data

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"gpubench-tui/engine/internal/data/augment"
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
	prefetchBytes    = 64 << 20
	progressInterval = 100 * time.Millisecond
)

// Options says how batches are made.
type Options struct {
	Pipeline       string // Stream, Cached or Device
	Workers, Batch int
	Seed           uint64
	Shuffle        bool
	Augment        presets.Augment
	// Progress, unless nil, is called on the goroutine that calls Feed.
	Progress func(Progress)
}

// Feed is a dataset made ready for one pipeline.
type Feed struct {
	dataset *Dataset
	options Options
	sampler *augment.Sampler
	// pixels holds each split's images at the model's size, or nil for a split that streams.
	pixels [2][]byte
	// On the Device pipeline, store is set, and splitStarts says where in it each split's images are.
	store       *resident.Store
	splitStarts [2]int64
}

// HostBytes is the memory that Feed and one Batches of each split will newly take.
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
	switch {
	case options.Pipeline != Stream && options.Pipeline != Cached && options.Pipeline != Device:
		return nil, fmt.Errorf("there is no pipeline %q; use %s, %s or %s", options.Pipeline, Stream, Cached, Device)
	case options.Workers < 1 || options.Batch < 1:
		return nil, errors.New("a pipeline needs at least one worker, and one sample in a batch")
	}
	d.drawLabels()
	f := &Feed{dataset: d, options: options}
	if d.Images {
		f.sampler = augment.NewSampler(d.Sample, d.config.Mean, d.config.Std)
	}
	for split := range d.splits {
		s := &d.splits[split]
		var err error
		switch {
		case !d.needsDecoding(s):
			f.pixels[split] = s.pixels
		case options.Pipeline == Stream:
			err = d.findUsable(ctx, s)
		default:
			f.pixels[split], err = d.cached(ctx, Split(split), options)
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

// findUsable decodes until an image is good, so that a split with none is known before it streams.
func (d *Dataset) findUsable(ctx context.Context, s *samples) error {
	pixels := make([]byte, d.Sample.SampleLen())
	for index := range s.labels {
		if ctx.Err() != nil || d.decode(ctx, s, index, pixels) {
			break
		}
	}
	return ctx.Err()
}

// cached returns a split's images, with a gap for each bad one.
func (d *Dataset) cached(ctx context.Context, split Split, options Options) ([]byte, error) {
	d.caching.Lock()
	defer d.caching.Unlock()
	s, length := &d.splits[split], d.Sample.SampleLen()
	if s.cache != nil {
		return s.cache, nil
	}
	cache := make([]byte, len(s.labels)*length)
	err := d.sweep(ctx, split, options.Workers, options.Progress, func(index int) {
		d.decode(ctx, s, index, row(cache, index, length))
	})
	if err != nil {
		return nil, err
	}
	s.cache = cache
	return cache, nil
}

// sweep takes each sample of a split once, on several threads.
func (d *Dataset) sweep(ctx context.Context, split Split, workers int, progress func(Progress), work func(index int)) error {
	total := int64(len(d.splits[split].labels))
	var taken, done atomic.Int64
	var threads sync.WaitGroup
	for range max(workers, 1) {
		threads.Go(func() {
			for index := taken.Add(1) - 1; index < total && ctx.Err() == nil; index = taken.Add(1) - 1 {
				work(int(index))
				done.Add(1)
			}
		})
	}
	finished := make(chan struct{})
	go func() {
		threads.Wait()
		close(finished)
	}()

	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for running := total > 0; running; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-finished:
			running = false
		case <-ticker.C:
		}
		if progress != nil {
			progress(Progress{What: "decoding the " + split.String() + " samples", Done: done.Load(), Total: total})
		}
	}
	return ctx.Err()
}
