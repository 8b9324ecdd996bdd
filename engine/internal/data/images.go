package data

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"
	"sync"
	"sync/atomic"

	"gpubench-tui/engine/internal/data/picture"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/resident"
	"gpubench-tui/presets"
)

// imageSource is the Source of labelled images, in files or in memory.
type imageSource struct {
	splits  [2]*imageSplit
	shape   ops.Shape // the model's input
	config  presets.Data
	heldOut bool // the seed chose the test split

	cacheMutex sync.Mutex
	cache      [2][]byte // each split's images at the model's size, once a loader has decoded them all
}

// imageSplit is a split's images, with the record of those that could not be read.
type imageSplit struct {
	images
	*sampleList
}

func newImageSplit(dataset string, split Split, list images) *imageSplit {
	samples := newSampleList(dataset, split, len(list.labels))
	samples.bad = make([]atomic.Bool, len(list.paths))
	return &imageSplit{images: list, sampleList: samples}
}

// decode writes an image at the given shape, and reports whether it could.
func (s *imageSplit) decode(ctx context.Context, pictures *picture.Reader, pixels []byte, shape ops.Shape, index int) bool {
	return s.tryRead(ctx, index, func() error { return s.load(ctx, pictures, pixels, shape, index) })
}

// tryRead calls read unless the image is known to be bad. If read fails, and ctx has not ended, it marks the image as bad.
func (s *imageSplit) tryRead(ctx context.Context, index int, read func() error) (ok bool) {
	if s.isBad(index) {
		return false
	}
	err := read()
	if err != nil && ctx.Err() == nil {
		s.markBad(index, Skip{Path: s.paths[index], Reason: err.Error()})
	}
	return err == nil
}

// soleClass reports whether all the usable images are of one class, and which.
func (s *imageSplit) soleClass() (class int32, alone bool) {
	for index, label := range s.labels {
		switch {
		case s.isBad(index):
		case alone && label != class:
			return 0, false
		default:
			class, alone = label, true
		}
	}
	return class, alone
}

func openImages(ctx context.Context, request Request) (*Dataset, error) {
	if c := request.Sample.C; c != 1 && c != 3 {
		return nil, fmt.Errorf("%q holds images, which are gray or RGB, but the model takes %d channels; "+
			"give its input 1 or 3, or use --data synthetic", request.Source, c)
	}
	r := &reader{request: request, files: newFingerprint()}
	found, err := r.read(ctx, request.Source, request.TestSource == "")
	if err != nil {
		return nil, err
	}
	if classes := found.train.classesPresent(); len(classes) < 2 {
		return nil, fmt.Errorf("%q has one class only, %s, with %d images; "+
			"give a dataset of two or more, such as a folder with a subfolder for each class%s",
			request.Source, listed(classes), len(found.train.labels), r.readable(ctx, found.train.paths))
	}
	if r.known = slices.Sorted(slices.Values(found.train.classes)); request.TestSource != "" {
		if found.test, err = r.readTest(ctx, request.TestSource); err != nil {
			return nil, err
		}
	}

	if r.allAlike(ctx, found.train) {
		r.note("the images all come out alike, so there is nothing to learn; look at them with `data --preview`")
	}
	heldOut, understood := len(found.test.labels) == 0, "images from "+found.train.origin
	if heldOut {
		found = found.train.holdOut(request.Seed)
		r.note("there is no test split, so 20%% of the images are held out, chosen by the seed")
	} else if err := r.checkTest(ctx, &found); err != nil {
		return nil, fmt.Errorf("%q: %w", request.Source, err)
	} else if request.TestSource != "" {
		understood += fmt.Sprintf(", tested on %q", request.TestSource)
	} else if found.test.origin != found.train.origin {
		understood += ", tested on " + found.test.origin
	}
	source := &imageSource{shape: request.Sample, config: request.Config, heldOut: heldOut}
	source.splits[Train] = newImageSplit(request.Source, Train, found.train)
	source.splits[Test] = newImageSplit(request.Source, Test, found.test)
	dataset := &Dataset{
		Source: request.Source, Sample: request.Sample, Classes: found.train.classes, Images: true,
		Fingerprint: r.files.String(), Understood: understood, Notes: r.notes, source: source,
	}
	if found.train.paths != nil || found.test.paths != nil {
		dataset.Decoder = picture.DecoderVersion
	}
	return dataset, nil
}

// checkTest numbers the test images' classes, and notes what limits the worth of their scores.
func (r *reader) checkTest(ctx context.Context, found *collection) error {
	untested, err := found.matchClasses()
	if err != nil {
		return err
	}
	if len(untested) > 0 && found.test.paths != nil { // a few packed test images may lack a class by chance
		r.note("the test set has no images of %s, so its scores leave them out", listed(untested))
	}
	if found.overlaps(ctx) {
		r.note(testsOnTraining)
	}
	return nil
}

func (m *imageSource) samples(split Split) *sampleList { return m.splits[split].sampleList }

func (m *imageSource) labels(sample sampleRef) []int32 {
	return row(m.splits[sample.split].labels, sample.index, 1)
}

// needsDecoding is false for images that are in memory at the model's size.
func (m *imageSource) needsDecoding(split Split) bool {
	s := m.splits[split]
	return s.count > 0 && s.shape != m.shape
}

func (m *imageSource) hostBytes(split Split, options Options) int {
	m.cacheMutex.Lock()
	defer m.cacheMutex.Unlock()
	samples, length := m.samples(split), m.shape.SampleLen()
	prefetched := prefetchedSamples(samples, length, options)
	total := prefetched * length * float32Bytes
	switch {
	case !m.needsDecoding(split):
	case options.Pipeline == Stream:
		total += (prefetched + decodeDepth(length, options.Workers)) * length
	case m.cache[split] == nil:
		total += samples.count * length
	}
	return total
}

func (m *imageSource) storeBytes(options Options) (total int64) {
	for _, split := range options.splits() {
		total += resident.Padded(m.splits[split].count * m.shape.SampleLen())
	}
	return total
}

// hash adds up the hashes of the images, so that their order does not matter.
// Held-out images count as training images, so that the seed does not either.
func (m *imageSource) hash(ctx context.Context, digest hash.Hash, workers int, progress func(Progress)) error {
	var sums [2]atomic.Uint64
	pictures := newPictures(0, workers)
	for split, s := range m.splits {
		sum := &sums[split]
		if m.heldOut {
			sum = &sums[Train]
		}
		err := s.forEach(ctx, workers, progress, func(index int) {
			image := sha256.New()
			fmt.Fprintln(image, s.labels[index])
			if s.tryRead(ctx, index, func() error { return s.dump(ctx, pictures, image, index) }) {
				sum.Add(binary.LittleEndian.Uint64(image.Sum(nil)))
			}
		})
		if err != nil {
			return err
		}
	}
	if train := m.splits[Train]; train.usable() == 0 {
		return train.noSamples()
	}
	fmt.Fprintln(digest, []uint64{sums[Train].Load(), sums[Test].Load()})
	return nil
}

func (m *imageSource) warnings() (warnings []string) {
	train := m.splits[Train]
	if class, alone := train.soleClass(); alone {
		warnings = append(warnings, fmt.Sprintf(
			"every usable training image is of class %q, so accuracy says little; add images of the others", train.classes[class]))
	}
	if m.splits[Test].usable() == 0 {
		warnings = append(warnings, "none of the test images can be read, so nothing is scored")
	}
	return warnings
}

func (m *imageSource) previewRange() (black, white float32) { return 0, 1 }
