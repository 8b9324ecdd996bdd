package data

import (
	"context"

	"gpubench-tui/engine/internal/data/augment"
	"gpubench-tui/engine/internal/data/picture"
	"gpubench-tui/engine/internal/resident"
	"gpubench-tui/internal/limits"
	"gpubench-tui/presets"
)

// imageLoader decodes, augments and normalises images for one pipeline.
type imageLoader struct {
	source   *imageSource
	options  Options
	sampler  *augment.Sampler
	pictures *picture.Reader
	// pixels holds each split's images at the model's size, or nil for a split that streams.
	pixels [2][]byte
	// storeOffsets says where each split's pixels start in the device's store, in bytes.
	storeOffsets [2]int64
}

func (m *imageSource) newLoader(ctx context.Context, options Options) (loader, error) {
	mean, std := m.config.Mean, m.config.Std
	if options.unnormalised {
		mean, std = nil, nil
	}
	l := &imageLoader{
		source: m, options: options,
		sampler: augment.NewSampler(m.shape, mean, std), pictures: newPictures(options.PlannedBytes, options.Workers),
	}
	for _, split := range options.splits() {
		var err error
		switch {
		case !m.needsDecoding(split):
			l.pixels[split] = m.splits[split].pixels
		case options.Pipeline == Stream:
			err = l.findUsable(ctx, split)
		default:
			l.pixels[split], err = l.decodeAll(ctx, split)
		}
		if err != nil {
			return nil, err
		}
	}
	return l, nil
}

// newPictures makes a reader of image files that uses at most the available RAM, less plannedBytes.
func newPictures(plannedBytes int64, workers int) *picture.Reader {
	_, available, _ := limits.Memory() // if it is unknown, images are decoded one at a time
	return picture.NewReader(int64(available)-plannedBytes, workers)
}

func (l *imageLoader) decode(ctx context.Context, split Split, index int, pixels []byte) bool {
	return l.source.splits[split].decode(ctx, l.pictures, pixels, l.source.shape, index)
}

// findUsable decodes images until one is good, so that a split with none is known before it streams.
func (l *imageLoader) findUsable(ctx context.Context, split Split) error {
	pixels := make([]byte, l.source.shape.SampleLen())
	for index := range l.source.samples(split).count {
		if ctx.Err() != nil || l.decode(ctx, split, index, pixels) {
			break
		}
	}
	return ctx.Err()
}

// decodeAll returns a split's images, with a gap for each bad one. The source caches them for later loaders.
func (l *imageLoader) decodeAll(ctx context.Context, split Split) ([]byte, error) {
	m := l.source
	m.cacheMutex.Lock()
	defer m.cacheMutex.Unlock()
	if m.cache[split] != nil {
		return m.cache[split], nil
	}
	samples, length := m.samples(split), m.shape.SampleLen()
	pixels := make([]byte, samples.count*length)
	err := samples.forEach(ctx, l.options.Workers, l.options.Progress, func(index int) {
		l.decode(ctx, split, index, row(pixels, index, length))
	})
	if err != nil {
		return nil, err
	}
	m.cache[split] = pixels
	return pixels, nil
}

// affine returns an image's augmentation in an epoch. Only training images are augmented.
func (l *imageLoader) affine(sample sampleRef) augment.Affine {
	var ranges presets.Augment
	if sample.split == Train {
		ranges = l.options.Augment
	}
	return augment.Draw(ranges, l.source.shape, l.options.Seed, sample.epoch, sample.index)
}

func (l *imageLoader) batches(b *Batches, order *order) nextBatch {
	reader := sampleReader{length: l.source.shape.SampleLen(), labels: l.source.labels, read: l.read}
	if split := order.samples.split; l.pixels[split] == nil {
		reader.decode = func(ctx context.Context, index int, pixels []byte) bool { return l.decode(ctx, split, index, pixels) }
	}
	return startPipeline(b, order, reader, l.options)
}

func (l *imageLoader) read(values []float32, sample sampleRef, pixels []byte) {
	if pixels == nil {
		pixels = row(l.pixels[sample.split], sample.index, len(values))
	}
	l.sampler.Sample(values, pixels, l.affine(sample))
}

func (l *imageLoader) fillStore(store *resident.Store) {
	store.Levels = l.sampler.Levels()
	for split, pixels := range l.pixels {
		l.storeOffsets[split] = store.Add(pixels)
	}
}

func (l *imageLoader) pick(sample sampleRef) resident.Pick {
	offset := int64(sample.index) * int64(l.source.shape.SampleLen())
	return resident.Pick{StartByte: l.storeOffsets[sample.split] + offset, Affine: l.affine(sample)}
}
