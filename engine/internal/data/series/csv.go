package series

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"

	"gpubench-tui/internal/interrupt"
	"gpubench-tui/internal/text"
)

const (
	maxFileBytes = 2 << 30
	maxCells     = 100_000_000
)

func readTable(ctx context.Context, path string, label labelChoice) (*table, error) {
	t := &table{source: strconv.Quote(path), label: label}
	file, err := readFile(ctx, path, t.parse)
	t.files = []File{file}
	return t, err
}

// readFile puts the file's name before any error.
func readFile(ctx context.Context, path string, parse func(io.Reader) error) (_ File, err error) {
	defer func() {
		if inPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = fmt.Errorf("%w: give the path of a CSV file", inPath.Err)
		}
		if err != nil {
			err = fmt.Errorf("%q: %w", path, err)
		}
	}()
	file, err := interrupt.Open(ctx, path)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return File{}, err
	}
	if info.Size() > maxFileBytes {
		return File{}, fmt.Errorf("it has %d bytes, and the limit is 2 GiB: use a part of it", info.Size())
	}
	err = parse(&sizeLimit{file, maxFileBytes})
	return File{Name: printable(filepath.Base(path)), Bytes: info.Size()}, cmp.Or(ctx.Err(), err)
}

// sizeLimit refuses what runs past the limit in a file that does not state its size, such as a pipe.
type sizeLimit struct {
	from      io.Reader
	bytesLeft int64
}

func (l *sizeLimit) Read(into []byte) (int, error) {
	n, err := l.from.Read(into)
	if l.bytesLeft -= int64(n); l.bytesLeft < 0 {
		return 0, errors.New("it runs past the limit of 2 GiB: use a part of it")
	}
	return n, err
}

func (t *table) parse(file io.Reader) error {
	in, err := openRows(file, t.label.name)
	if err != nil {
		return err
	}
	s, err := newSheet(in.layout, t.label)
	if err != nil {
		return err
	}
	err = in.each(func(row record, last bool) error {
		if last && s.isCutShort(row, !in.in.ended) {
			t.notes = append(t.notes, t.source+": "+cutShortNote(row)+".")
			return nil
		}
		return s.add(row)
	})
	if err != nil {
		return err
	}
	t.understood = fmt.Sprintf("a time series of %s, %s", text.Plural(s.rows, "row"), in.describe())
	return s.sortColumns(t)
}
