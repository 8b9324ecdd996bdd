package data

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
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
	if err := d.source.hash(ctx, digest, workers, progress); err != nil {
		return Inspection{}, err
	}
	inspection := Inspection{Digest: hex.EncodeToString(digest.Sum(nil)[:8])}
	for _, split := range splits {
		samples, counts := d.source.samples(split), make([]int, len(d.Classes))
		source, hasClasses := d.source.(classified)
		for index := 0; hasClasses && index < samples.count; index++ {
			if samples.isBad(index) {
				continue
			}
			for _, label := range source.labels(sampleRef{split: split, index: index}) {
				counts[label]++
			}
		}
		inspection.PerClass[split] = counts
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
