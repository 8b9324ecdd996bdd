package data

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"sync"

	"gpubench-tui/engine/internal/data/picture"
)

// Inspection is what reading a whole dataset shows.
type Inspection struct {
	// Digest hashes the decoded samples and their class numbers. Images count at their
	// own size, in any order, so it depends on no format, file name, model or seed.
	Digest string
	// PerClass counts the usable samples of each Split and class.
	PerClass [2][]int
}

// Inspect decodes every sample and keeps none. After it, Samples and Skipped are complete.
// progress, unless nil, is called on the caller's goroutine.
func (d *Dataset) Inspect(ctx context.Context, workers int, progress func(Progress)) (Inspection, error) {
	digest := sha256.New()
	var err error
	switch {
	case d.Images:
		err = d.hashImages(ctx, digest, workers, progress)
	case d.Synthetic:
		d.drawLabels()
		hashValues(digest, d.newNoise(0).values)
		hashValues(digest, d.splits[Train].labels)
	default:
		fmt.Fprintln(digest, d.Sample.H, d.Sample.W)
		hashValues(digest, d.series.Values)
		for split := range d.splits {
			hashValues(digest, d.splits[split].starts)
			hashValues(digest, d.splits[split].labels)
		}
	}
	if err != nil {
		return Inspection{}, err
	}

	inspection := Inspection{Digest: hex.EncodeToString(digest.Sum(nil)[:8])}
	for split := range d.splits {
		s := &d.splits[split]
		inspection.PerClass[split] = make([]int, len(d.Classes))
		for index, label := range s.labels {
			if !s.isBad(index) {
				inspection.PerClass[split][label]++
			}
		}
	}
	return inspection, nil
}

// hashValues writes in pieces, because binary.Write copies what it is given.
func hashValues[T int32 | float32](digest hash.Hash, values []T) {
	const piece = 1 << 16
	fmt.Fprintln(digest, len(values))
	for part := range slices.Chunk(values, piece) {
		_ = binary.Write(digest, binary.LittleEndian, part) // a hash takes anything
	}
}

// hashImages adds up the images' own hashes, for a sum is the same in any order.
func (d *Dataset) hashImages(ctx context.Context, digest hash.Hash, workers int, progress func(Progress)) error {
	var adding sync.Mutex
	var sums [2]uint64
	pictures := newPictures(0, workers)
	for split := range d.splits {
		s, sum := &d.splits[split], &sums[split]
		if d.heldOut {
			sum = &sums[Train]
		}
		err := d.sweep(ctx, Split(split), workers, progress, func(index int) {
			image := sha256.New()
			fmt.Fprintln(image, s.labels[index])
			if !d.attempt(ctx, s, index, func() error { return s.dump(ctx, pictures, image, index) }) {
				return
			}
			adding.Lock()
			defer adding.Unlock()
			*sum += binary.LittleEndian.Uint64(image.Sum(nil))
		})
		if err != nil {
			return err
		}
	}
	if d.splits[Train].usable() == 0 {
		return d.noSamples(Train)
	}
	fmt.Fprintln(digest, sums)
	return nil
}

func (m images) dump(ctx context.Context, pictures *picture.Reader, to hash.Hash, index int) error {
	if m.paths != nil {
		return pictures.Dump(ctx, to, m.paths[index])
	}
	picture.Dump(to, row(m.pixels, index, m.shape.SampleLen()), m.shape)
	return nil
}
