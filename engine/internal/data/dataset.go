// Package data opens datasets and turns them into batches. What a batch holds
// depends on the seed and its place alone, never on the pipeline or the number
// of workers.
package data

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/presets"
)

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

	config presets.Data
	seed   uint64
	splits [2]samples

	caching sync.Mutex // guards each split's cache
	skips   sync.Mutex
	skipped []Skip
}

// samples is one split. Images have pixels or load, a series has window, and noise has none of them.
type samples struct {
	labels []int32
	// pixels holds images that came in memory at the model's size.
	pixels []byte
	// load writes an image at the model's size, and cache holds all of them once a cached feed has asked.
	load  func(ctx context.Context, index int, pixels []byte) error
	cache []byte
	// path names the file of an image whose load can fail.
	path   func(index int) string
	window func(index int, values []float32)

	bad      []atomic.Bool // as long as labels wherever there is a load
	badCount atomic.Int64
}

func (s *samples) isBad(index int) bool { return s.bad != nil && s.bad[index].Load() }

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

// decode loads an image, and lists it as skipped if the file is at fault.
func (d *Dataset) decode(ctx context.Context, s *samples, index int, pixels []byte) (ok bool) {
	if s.isBad(index) {
		return false
	}
	err := s.load(ctx, index, pixels)
	if err != nil && ctx.Err() == nil && !s.bad[index].Swap(true) {
		s.badCount.Add(1)
		d.skips.Lock()
		defer d.skips.Unlock()
		d.skipped = append(d.skipped, Skip{Path: s.path(index), Reason: err.Error()})
	}
	return err == nil
}

// row returns the index-th of the equal parts of all.
func row[T any](all []T, index, length int) []T {
	return all[index*length : (index+1)*length : (index+1)*length]
}
