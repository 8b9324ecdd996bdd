// Package data opens datasets and turns them into batches. What a batch holds
// depends on the seed and its place alone, never on the pipeline or the number
// of workers.
package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"gpubench-tui/engine/internal/data/picture"
	"gpubench-tui/engine/internal/data/series"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/presets"
)

// ErrNoSamples is in the error for a split that is empty, or whose files are all bad.
var ErrNoSamples = errors.New("no usable samples")

// Split is a part of a dataset.
type Split int

// The splits.
const (
	Train Split = iota
	Test
)

func (s Split) String() string { return [...]string{Train: "training", Test: "test"}[s] }

// Progress says how far a slow step has come.
type Progress struct {
	What     string
	Download bool
	// Done and Total count bytes in a download, and otherwise samples. Total is 0 if unknown.
	Done, Total int64
}

// Skip is a file that could not be used. Both fields hold outside text as it came.
type Skip struct{ Path, Reason string }

// Dataset is a list of labelled samples. Its methods are safe for concurrent use.
type Dataset struct {
	Source string
	// Sample is the shape of one sample: the model's, but that a series' width follows its columns.
	Sample  ops.Shape
	Classes []string
	// Synthetic data is noise, Generated data is a made-up series, and only Images can be augmented.
	Synthetic, Generated, Images bool
	// Fingerprint hashes the relative names and sizes of the files.
	Fingerprint string
	// Notes say what was decided on the user's behalf.
	Notes []string

	config  presets.Data
	seed    uint64
	splits  [2]samples
	series  *series.Series
	heldOut bool // the seed chose the test split

	drawing sync.Once  // of synthetic labels
	caching sync.Mutex // guards each split's cache
	skips   sync.Mutex
	skipped []Skip
}

// samples is one split. Every kind has labels; a series also has starts, and images have the rest.
type samples struct {
	images
	starts []int32 // each window's first row

	// cache holds the images at the model's size, once a cached feed has asked.
	cache    []byte
	bad      []atomic.Bool // for each path
	badCount atomic.Int64
}

func (s *samples) isBad(index int) bool { return len(s.bad) > 0 && s.bad[index].Load() }

func (s *samples) usable() int { return len(s.labels) - int(s.badCount.Load()) }

// Samples counts the listed samples, less those found bad so far.
func (d *Dataset) Samples() (train, test int) {
	return d.splits[Train].usable(), d.splits[Test].usable()
}

// Skipped lists the files found bad so far, sorted by path.
func (d *Dataset) Skipped() []Skip {
	d.skips.Lock()
	defer d.skips.Unlock()
	slices.SortFunc(d.skipped, func(a, b Skip) int { return cmp.Compare(a.Path, b.Path) })
	return slices.Clone(d.skipped)
}

// Cautions says what the images found bad so far, or held out, have done to the splits.
func (d *Dataset) Cautions() (cautions []string) {
	if !d.Images {
		return nil
	}
	if class, alone := d.splits[Train].soleClass(); alone {
		cautions = append(cautions, fmt.Sprintf(
			"every usable training image is of class %q, so accuracy says little; add images of the others", d.Classes[class]))
	}
	if d.splits[Test].usable() == 0 {
		cautions = append(cautions, "none of the test images can be read, so nothing is scored")
	}
	return cautions
}

func (s *samples) soleClass() (class int32, alone bool) {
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

// NeedsDecoding reports whether a stream has to decode or resize the training images.
func (d *Dataset) NeedsDecoding() bool { return d.needsDecoding(&d.splits[Train]) }

// needsDecoding reports whether a split holds images that are not in memory at the model's size.
func (d *Dataset) needsDecoding(s *samples) bool {
	return d.Images && len(s.labels) > 0 && s.shape != d.Sample
}

// decode writes an image at the model's size.
func (d *Dataset) decode(ctx context.Context, pictures *picture.Reader, s *samples, index int, pixels []byte) (ok bool) {
	return d.attempt(ctx, s, index, func() error { return s.load(ctx, pictures, pixels, d.Sample, index) })
}

// attempt reads an image not known to be bad, and lists it as skipped if its file is at fault.
func (d *Dataset) attempt(ctx context.Context, s *samples, index int, read func() error) (ok bool) {
	if s.isBad(index) {
		return false
	}
	err := read()
	if err != nil && ctx.Err() == nil {
		d.skips.Lock()
		defer d.skips.Unlock()
		if !s.bad[index].Swap(true) {
			s.badCount.Add(1)
			d.skipped = append(d.skipped, Skip{Path: s.paths[index], Reason: err.Error()})
		}
	}
	return err == nil
}

func (d *Dataset) noSamples(split Split) error {
	err := fmt.Errorf("%w in the %s split of %q", ErrNoSamples, split, d.Source)
	if paths := d.splits[split].paths; len(paths) > 0 {
		for _, skip := range d.Skipped() {
			if skip.Path == paths[0] {
				return fmt.Errorf("%w: none of its %d files can be read; the first, %q: %s", err, len(paths), skip.Path, skip.Reason)
			}
		}
	}
	return err
}

// row returns the index-th of the equal parts of all.
func row[T any](all []T, index, length int) []T {
	return all[index*length : (index+1)*length : (index+1)*length]
}
