// Package data opens datasets and turns them into batches. A batch's contents depend
// only on the seed and its place in the run, never on the pipeline or the number of workers.
//
// Open picks a Source for a name or path, Dataset.Feed prepares it for a pipeline, and
// Feed.Batches iterates over a split.
package data

import (
	"cmp"
	"errors"
	"slices"

	"gpubench-tui/engine/internal/ops"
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

var splits = [...]Split{Train, Test}

func (s Split) String() string { return [...]string{Train: "training", Test: "test"}[s] }

// Progress says how far a slow step has come.
type Progress struct {
	What     string
	Download bool
	// Done and Total count bytes in a download, and otherwise samples. Total is 0 if unknown.
	Done, Total int64
}

// Skip is a file that could not be used. Both fields hold outside text, not yet escaped.
type Skip struct{ Path, Reason string }

// Dataset is a list of labelled samples. Its methods are safe for concurrent use.
type Dataset struct {
	Source string
	// Sample is the shape of one sample. It is the model's, except that a series is as wide as its columns.
	Sample  ops.Shape
	Classes []string
	// Vocabulary counts the kinds of token, which have no Classes. Alphabet is set if they are characters.
	Vocabulary int
	Alphabet   Alphabet
	// Synthetic data is noise, Generated data is a made-up series, and only Images can be augmented.
	Synthetic, Generated, Images bool
	// Fingerprint hashes the relative names and sizes of the files.
	Fingerprint string
	// Understood says in a line how files were read. Decoder is the version that reads image files, if there are any.
	Understood string
	Decoder    int
	// Notes say what was decided on the user's behalf.
	Notes []string

	source Source
}

// Samples counts the listed samples, less those found bad so far.
func (d *Dataset) Samples() (train, test int) {
	return d.source.samples(Train).usable(), d.source.samples(Test).usable()
}

// Skipped lists the files found bad so far, sorted by path.
func (d *Dataset) Skipped() []Skip {
	return sortedByPath(append(d.source.samples(Train).skipped(), d.source.samples(Test).skipped()...))
}

func sortedByPath(skips []Skip) []Skip {
	slices.SortFunc(skips, func(a, b Skip) int { return cmp.Compare(a.Path, b.Path) })
	return skips
}

// Cautions says what is wrong with the splits, such as that bad files have left only one class.
func (d *Dataset) Cautions() []string { return d.source.warnings() }

// NeedsDecoding reports whether the Stream pipeline has to decode or resize the training samples.
func (d *Dataset) NeedsDecoding() bool { return d.source.needsDecoding(Train) }

// row returns the index-th of the equal parts of all.
func row[T any](all []T, index, length int) []T {
	return all[index*length : (index+1)*length : (index+1)*length]
}
