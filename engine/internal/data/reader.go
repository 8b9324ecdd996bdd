package data

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"gpubench-tui/engine/internal/data/cifar"
	"gpubench-tui/engine/internal/data/fetch"
	"gpubench-tui/engine/internal/data/idx"
	"gpubench-tui/engine/internal/data/series"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/interrupt"
)

//go:embed mnist/*.gz
var embedded embed.FS

// reader finds the images of a request's sources, and keeps an account of what it used.
type reader struct {
	request Request
	files   fingerprint
	notes   []string
	listed  int64    // image files so far
	known   []string // the training classes, sorted; nil until they have been listed
}

func (r *reader) note(format string, values ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, values...))
}

// read takes a name or a folder. Without wantTest, it need not look for a test split.
func (r *reader) read(ctx context.Context, source string, wantTest bool) (collection, error) {
	if source == mnistName {
		files, _ := fs.Sub(embedded, "mnist") // a valid name
		return r.readPacked(ctx, files, nil)
	}
	folder := source
	if slices.Contains(fetch.Names(), source) {
		var err error
		if folder, err = r.request.fetch(ctx, source); err != nil {
			return collection{}, err
		}
	}

	if !examine(folder, "").isFolder() {
		return r.readTable(ctx, folder)
	}
	if _, err := visibleEntries(folder); err != nil {
		return collection{}, err
	}
	found, err := r.readPacked(ctx, os.DirFS(folder), fetch.Classes(source))
	switch {
	case errors.Is(err, cifar.ErrNone):
		return r.readFolder(ctx, folder, wantTest)
	case err != nil:
		return collection{}, fmt.Errorf("in %q: %w", folder, err)
	}
	return found, nil
}

// readTable reads a CSV file with an image in each row.
func (r *reader) readTable(ctx context.Context, path string) (collection, error) {
	r.request.report(Progress{What: "reading the table of pixels"})
	table, err := series.ReadPictures(ctx, path, r.request.LabelColumn)
	if err != nil {
		return collection{}, err
	}
	r.files.add(table.File.Name, table.File.Bytes)
	r.notes = append(r.notes, table.Notes...)
	return collection{train: images{
		classes: table.Classes, labels: table.Labels, pixels: table.Pixels, origin: "a table: " + table.Understood,
		shape: ops.Shape{N: 1, H: table.Side, W: table.Side, C: table.Channels},
	}}, nil
}

// readTest takes a source's own test split or, if it has none, all of it.
func (r *reader) readTest(ctx context.Context, source string) (images, error) {
	found, err := r.read(ctx, source, true)
	if len(found.test.labels) == 0 {
		return found.train, err
	}
	r.note("the test images are the test split of %q", source)
	return found.test, err
}

// readPacked reads IDX files or CIFAR batches. With neither, its error is cifar.ErrNone.
func (r *reader) readPacked(ctx context.Context, files fs.FS, classes []string) (collection, error) {
	files = interrupt.FS(ctx, files)
	set, err := idx.Read(files)
	origin := "IDX files"
	if errors.Is(err, idx.ErrNone) {
		var batches *cifar.Set
		if batches, err = cifar.Read(files); err == nil {
			set, classes, origin = &batches.Set, batches.Classes, "CIFAR batches"
		}
	}
	if err != nil {
		return collection{}, cmp.Or(ctx.Err(), err)
	}
	for _, file := range set.Files {
		r.files.add(file.Name, file.Bytes)
	}
	list := func(split idx.Split) images {
		m := images{
			origin: origin, classes: classes, labels: make([]int32, len(split.Labels)),
			pixels: split.Pixels, shape: ops.Shape{N: 1, H: set.Height, W: set.Width, C: set.Channels},
		}
		for i, label := range split.Labels {
			if m.labels[i] = int32(label); int(label) >= len(m.classes) {
				m.classes = numberedClasses(int(label) + 1)
			}
		}
		return m
	}
	return collection{train: list(set.Train), test: list(set.Test)}, nil
}
