package data

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"gpubench-tui/engine/internal/data/fetch"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
)

// ErrDownload is in the error of a download that failed.
var ErrDownload = fetch.ErrDownload

// Request names a dataset, and the model that will read it.
type Request struct {
	// Source and TestSource are each one of Names, a folder or a file. TestSource may be empty.
	Source, TestSource, LabelColumn string
	// Sample is the model's input: H, W and C.
	Sample ops.Shape
	Config presets.Data
	// Tokens asks for a transformer's data, with Sample.W as the context. Vocabulary is 0 if the data decides it.
	Tokens     bool
	Vocabulary int
	Seed       uint64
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

func (r Request) fetch(ctx context.Context, name string) (folder string, err error) {
	return fetch.Folder(ctx, name, func(done, total int64) {
		r.report(Progress{What: "downloading " + name, Download: true, Done: done, Total: total})
	})
}

// sources lists the source and, if there is one, the test source.
func (r Request) sources() []string {
	if r.TestSource == "" {
		return []string{r.Source}
	}
	return []string{r.Source, r.TestSource}
}

// Open fetches and lists a dataset. It decodes only a few images, and lists none as skipped. Any error
// other than the context's and ErrDownload is a fault in the request or its files.
func Open(ctx context.Context, request Request) (*Dataset, error) {
	kind, err := request.recognise(request.Source)
	if err != nil {
		return nil, err
	}
	if err := request.check(kind); err != nil {
		return nil, err
	}
	request.Sample.N = 1
	dataset, err := kind.open(ctx, request)
	if err == nil && !dataset.Images && sameContent(ctx, request.Source, request.TestSource) {
		dataset.Notes = append(dataset.Notes, testsOnTraining)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return dataset, err
}

// check refuses options that do not suit the source, before anything is downloaded.
func (r Request) check(kind sourceKind) error {
	const madeUp = "%s data is made up, so it cannot be used with --test-data"
	switch {
	case r.LabelColumn != "" && !kind.hasColumns:
		return fmt.Errorf("--label-column names a column of a CSV file, and %q is not one", r.Source)
	case r.TestSource == "":
		return nil
	case kind.generated:
		return fmt.Errorf(madeUp, r.Source)
	}
	switch testKind, err := r.recognise(r.TestSource); {
	case err != nil:
		return err
	case testKind.generated:
		return fmt.Errorf(madeUp, r.TestSource)
	case testKind.holds != kind.holds:
		return fmt.Errorf("%q holds %s, but the test data %q holds %s; give two of a kind",
			r.Source, kind.holds, r.TestSource, testKind.holds)
	}
	return nil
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
