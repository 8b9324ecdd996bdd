package data

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/engine/internal/data/fetch"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
)

// The datasets that need no files.
const (
	mnistName     = "mnist"
	sensorName    = "sensor"
	syntheticName = "synthetic"
)

// ErrDownload is in the error of a download that failed.
var ErrDownload = fetch.ErrDownload

// Request names a dataset, and the model that will read it.
type Request struct {
	// Source and TestSource are each one of Names, a folder or a CSV file. TestSource may be empty.
	Source, TestSource, LabelColumn string
	// Sample is the model's input: H, W and C.
	Sample ops.Shape
	Config presets.Data
	Seed   uint64
	// Batch rounds up an epoch of synthetic data.
	Batch int
	// Thorough decodes images that are refused for being of one class, to say which of them can be read.
	Thorough bool
	// Progress, unless nil, is called on the goroutine that calls Open.
	Progress func(Progress)
}

func (r Request) report(progress Progress) {
	if r.Progress != nil {
		r.Progress(progress)
	}
}

// Names lists the datasets that need no path.
func Names() []string {
	return slices.Concat([]string{mnistName}, fetch.Names(), []string{sensorName, syntheticName})
}

// Open fetches and lists a dataset, and decodes no folder of images. Every
// error but the context's and ErrDownload is a fault in the request or its files.
func Open(ctx context.Context, request Request) (*Dataset, error) {
	kind, err := request.kind()
	if err != nil {
		return nil, err
	}
	d := &Dataset{Source: request.Source, Sample: request.Sample, config: request.Config, seed: request.Seed}
	d.Sample.N = 1
	switch kind {
	case noiseKind:
		d.openSynthetic(request.Batch)
	case seriesKind:
		err = d.openSeries(ctx, request)
	case imagesKind:
		err = d.openImages(ctx, request)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

// kind is what a source holds, in words for a message.
type kind string

const (
	noiseKind  kind = "random samples"
	seriesKind kind = "a time series"
	imagesKind kind = "images"
)

// kind checks that a request's parts go together, before anything is downloaded.
func (r Request) kind() (kind, error) {
	holds, err := kindOf(r.Source)
	if err != nil {
		return "", err
	}
	if r.LabelColumn != "" && (holds != seriesKind || r.Source == sensorName) {
		return "", fmt.Errorf("--label-column names a column of a CSV file, and %q is not one", r.Source)
	}
	if r.TestSource == "" {
		return holds, nil
	}
	for _, source := range []string{r.Source, r.TestSource} {
		if source == syntheticName || source == sensorName {
			return "", fmt.Errorf("%s data is made up, so it cannot be used with --test-data", source)
		}
	}
	testHolds, err := kindOf(r.TestSource)
	if err == nil && testHolds != holds {
		err = fmt.Errorf("%q holds %s, but the test data %q holds %s; give two of a kind",
			r.Source, holds, r.TestSource, testHolds)
	}
	return holds, err
}

func kindOf(source string) (kind, error) {
	switch {
	case source == syntheticName:
		return noiseKind, nil
	case source == sensorName:
		return seriesKind, nil
	case slices.Contains(Names(), source):
		return imagesKind, nil
	}
	info, err := os.Stat(source)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no dataset, folder or file %q; give a path, or one of %s",
			source, strings.Join(Names(), ", "))
	case err != nil:
		return "", unreadable(source, err)
	case info.IsDir():
		return imagesKind, nil
	}
	return seriesKind, nil
}

// unreadable quotes the path, which the system's own error does not.
func unreadable(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("cannot read %q: %w", path, err)
}

// mostListed is the number of names that a message spells out.
const mostListed = 8

// listed quotes the first few of some names.
func listed(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, strconv.Quote(name))
	}
	return text.List(quoted, mostListed)
}
