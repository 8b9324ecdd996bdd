// Package cifar reads the binary version of CIFAR-10.
//
// A dataset is one or more files data_batch_N.bin, read in the order of N, with an optional test_batch.bin
// and optional class names in batches.meta.txt. Names may be in any letter case. The files lie in the folder
// itself or in one folder below it, as the archive unpacks. A record is a label byte and 32x32 bytes each of
// red, green and blue; a split holds at most 4 GiB of records. The Python and Matlab versions are recognised
// and refused, with the name of the one to get.
package cifar

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gpubench-tui/engine/internal/data/idx"
)

const (
	side          = 32
	channels      = 3
	planeBytes    = side * side
	imageBytes    = channels * planeBytes
	recordBytes   = 1 + imageBytes
	usualClasses  = 10
	maxSplitBytes = 4 << 30
	maxNamesBytes = 64 << 10
)

// ErrNone says that a folder holds no CIFAR batches. Every other error of Read is a fault in files that it found.
var ErrNone = errors.New("no CIFAR batches")

// Set is a whole dataset in memory, in the same form as an IDX one. Its Files are the batches.
type Set struct {
	idx.Set
	// Classes has a name for every label: the lines of batches.meta.txt as they stand, or else "0" to "9".
	Classes []string
}

// Read finds the batches in fsys and reads them. Errors name files relative to fsys.
func Read(fsys fs.FS) (*Set, error) {
	files, err := find(fsys)
	if err != nil {
		return nil, err
	}
	set := &Set{Set: idx.Set{Height: side, Width: side, Channels: channels}}
	if set.Classes, err = readClasses(fsys, files.names); err != nil {
		return nil, err
	}
	if set.Train, err = readSplit(fsys, files.train, len(set.Classes)); err != nil {
		return nil, err
	}
	if set.Test, err = readSplit(fsys, files.test, len(set.Classes)); err != nil {
		return nil, err
	}
	set.Files = slices.Concat(files.train, files.test)
	return set, nil
}

func readClasses(fsys fs.FS, file idx.File) ([]string, error) {
	var classes []string
	if file.Bytes > maxNamesBytes {
		return nil, fmt.Errorf("%q is too large for a list of class names (the limit is 64 KiB): replace or remove it", file.Name)
	}
	if file.Name != "" {
		content, err := fs.ReadFile(fsys, file.Name)
		if err != nil {
			return nil, err
		}
		decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", file.Name, err)
		}
		for _, line := range strings.FieldsFunc(string(decoded), func(r rune) bool { return r == '\n' || r == '\r' }) {
			if name := strings.TrimSpace(line); name != "" {
				classes = append(classes, name)
			}
		}
	}
	if len(classes) > 0 {
		return classes, nil
	}
	for label := range usualClasses {
		classes = append(classes, strconv.Itoa(label))
	}
	return classes, nil
}

func readSplit(fsys fs.FS, batches []idx.File, classes int) (idx.Split, error) {
	var total int64
	for _, batch := range batches {
		if batch.Bytes == 0 || batch.Bytes%recordBytes != 0 {
			return idx.Split{}, fmt.Errorf("%q has %d bytes, not one or more whole CIFAR-10 records of %d: get a new copy of the file",
				batch.Name, batch.Bytes, recordBytes)
		}
		if total += batch.Bytes; total > maxSplitBytes {
			return idx.Split{}, fmt.Errorf("%q takes the batches past the limit of 4 GiB: use fewer", batch.Name)
		}
	}
	count := total / recordBytes
	split := idx.Split{Pixels: make([]byte, 0, count*imageBytes), Labels: make([]byte, 0, count)}
	for _, batch := range batches {
		if err := appendBatch(&split, fsys, batch, classes); err != nil {
			return idx.Split{}, fmt.Errorf("%q: %w", batch.Name, err)
		}
	}
	return split, nil
}

func appendBatch(split *idx.Split, fsys fs.FS, batch idx.File, classes int) error {
	file, err := fsys.Open(batch.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReaderSize(file, 32*recordBytes)
	var record [recordBytes]byte
	for number := range batch.Bytes / recordBytes {
		if _, err := io.ReadFull(in, record[:]); err != nil {
			return err
		}
		label, planes := record[0], record[1:]
		if int(label) >= classes {
			return fmt.Errorf("record %d has the label %d, but there are %d classes: get new copies of the batch and batches.meta.txt",
				number+1, label, classes)
		}
		split.Labels = append(split.Labels, label)
		pixels := split.Pixels
		for i := range planeBytes {
			pixels = append(pixels, planes[i], planes[planeBytes+i], planes[2*planeBytes+i])
		}
		split.Pixels = pixels
	}
	return nil
}
