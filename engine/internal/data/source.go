package data

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"slices"
	"strings"

	"gpubench-tui/engine/internal/data/fetch"
	"gpubench-tui/engine/internal/data/picture"
	"gpubench-tui/engine/internal/data/series"
	"gpubench-tui/engine/internal/foreign"
	"gpubench-tui/engine/internal/resident"
)

// Source is one kind of data: images, a time series, synthetic noise, or tokens. The rest of the
// package sees only these interfaces, so a new kind is an implementation and a case in recognise.
// Its methods are safe for concurrent use.
type Source interface {
	// samples returns a split's size, and which of its samples could not be read.
	samples(Split) *sampleList
	// newLoader does the work that comes before a pipeline's first batch.
	newLoader(context.Context, Options) (loader, error)

	// hostBytes is the RAM that a loader and its batches will newly take for a split that is not empty.
	hostBytes(Split, Options) int
	// needsDecoding reports whether a split's samples must be decoded or resized before use.
	needsDecoding(Split) bool

	// hash reads every sample into a digest.
	hash(ctx context.Context, digest hash.Hash, workers int, progress func(Progress)) error
	// warnings says what is wrong with the splits, as far as they have been read.
	warnings() []string
}

// classified is a Source whose samples each have a class, which is any but tokens. Its loader is a picker.
type classified interface {
	Source
	// labels returns a sample's labels, which must not be written to.
	labels(sampleRef) []int32
	// storeBytes is the device memory that the Device pipeline takes.
	storeBytes(Options) int64
	// previewRange returns the values that a preview draws as black and as white.
	previewRange() (black, white float32)
}

// loader is a Source prepared for one Options.
type loader interface {
	// batches starts making batches on the host, in the given order, until b is closed.
	batches(b *Batches, order *order) nextBatch
}

// picker is a loader that can serve the Device pipeline.
type picker interface {
	// fillStore adds what a device must hold to make the batches itself.
	fillStore(*resident.Store)
	// pick tells that device how to make one sample. It is valid after fillStore.
	pick(sampleRef) resident.Pick
}

// sampleRef names a sample, and the epoch that its random choices are drawn for.
type sampleRef struct {
	split        Split
	epoch, index int
}

// The named datasets that are not folders of images.
const (
	mnistName       = "mnist"
	sensorName      = "sensor"
	syntheticName   = "synthetic"
	shakespeareName = "shakespeare"
)

// Names lists the datasets that need no path.
func Names() []string {
	return slices.Concat([]string{mnistName}, fetch.Names(), []string{sensorName, syntheticName})
}

// sourceKind is what is known of a name or path before it is opened.
type sourceKind struct {
	holds      string // for messages; training and test data must agree in it
	generated  bool   // made from the seed, so it has no use for test data
	hasColumns bool   // a label column can be named
	open       func(context.Context, Request) (*Dataset, error)
}

// recognise picks the source for a name or a path, and refuses one that the model cannot read.
func (r Request) recognise(name string) (sourceKind, error) {
	holdsImages := name == mnistName || slices.Contains(fetch.Names(), name) && name != shakespeareName
	var info fs.FileInfo
	if !slices.Contains(Names(), name) {
		var err error
		if info, err = os.Stat(name); errors.Is(err, fs.ErrNotExist) {
			return sourceKind{}, fmt.Errorf("there is no dataset, folder or file %q; give a path, or one of %s", name, strings.Join(Names(), ", "))
		} else if err != nil {
			return sourceKind{}, unreadable(name, err)
		}
		if err := foreign.Data(name); err != nil {
			return sourceKind{}, fmt.Errorf("cannot read %q: %w", name, err)
		}
		holdsImages = info.IsDir()
	}
	tokenFile := !holdsImages && hasExtension(name, ".bin")
	if r.Tokens {
		switch {
		case name == syntheticName:
			return sourceKind{holds: "random tokens", generated: true, open: openSyntheticTokens}, nil
		case tokenFile:
			return sourceKind{holds: "tokens", open: openTokenFiles}, nil
		case !holdsImages && HoldsCharacters(name):
			return sourceKind{holds: "text", open: openText}, nil
		}
		return sourceKind{}, fmt.Errorf("a transformer reads a text, and %q is not one; "+
			"give shakespeare, synthetic, a .txt file, or a .bin file of tokens", name)
	}
	switch {
	case name == syntheticName:
		return sourceKind{holds: "random samples", generated: true, open: openSynthetic}, nil
	case name == sensorName:
		return sourceKind{holds: "a time series", generated: true, open: openSensor}, nil
	case holdsImages:
		return sourceKind{holds: "images", open: openImages}, nil
	case name != shakespeareName && series.HoldsPictures(name):
		return sourceKind{holds: "images", hasColumns: true, open: openImages}, nil
	case info != nil && info.Mode().IsRegular() && picture.HasImageName(name):
		return sourceKind{}, fmt.Errorf("%q is one image; give the folder that holds a subfolder of images for each class", name)
	case name == shakespeareName || tokenFile:
		return sourceKind{}, fmt.Errorf("%q is read as the tokens of a text, and the model is a CNN; "+
			"use a transformer's preset, such as shakespeare, or give a folder of images", name)
	}
	return sourceKind{holds: "a time series", hasColumns: true, open: openCSV}, nil
}
