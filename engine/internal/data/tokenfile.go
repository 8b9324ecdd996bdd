package data

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"gpubench-tui/internal/text"
)

const tokenBytes = 2

// tokenFile is little-endian uint16 tokens, as nanoGPT writes them. It stays on disk, and may be larger than RAM.
type tokenFile struct {
	file  *os.File // the collector closes it, with its dataset
	count int64
	// vocabulary is checked at every read, since the file may change during a run.
	vocabulary int
}

func openTokenFiles(ctx context.Context, request Request) (*Dataset, error) {
	var opened []*tokenFile
	var runs []tokenRun
	files, largest := newFingerprint(), int32(0)
	for _, path := range request.sources() {
		f, err := openTokenFile(path, request.Vocabulary)
		if err != nil {
			return nil, err
		}
		run := tokenRun{f.count, f.read}
		err = run.scan(ctx, func(piece []int32, first int64) {
			request.report(Progress{What: "checking the tokens", Done: first, Total: f.count})
			largest = max(largest, slices.Max(piece))
		})
		if err != nil {
			return nil, err
		}
		opened, runs = append(opened, f), append(runs, run)
		files.add(filepath.Base(path), f.count*tokenBytes)
	}
	dataset, err := tokenDataset(request, runs, "token")
	if err != nil {
		return nil, err
	}
	dataset.Vocabulary, dataset.Fingerprint = int(largest)+1, files.String()
	for _, f := range opened {
		f.vocabulary = max(request.Vocabulary, dataset.Vocabulary)
	}
	return dataset, nil
}

// openTokenFile takes any token if the vocabulary is 0.
func openTokenFile(path string, vocabulary int) (*tokenFile, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, unreadable(path, err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%q is a pipe or a device, and tokens are read from all over a file; save them in one", path)
	case info.Size()%tokenBytes != 0:
		return nil, fmt.Errorf("%q has an odd size, %s, and a token takes 2; it is cut off, or does not hold uint16 tokens",
			path, text.Plural(info.Size(), "byte"))
	}
	if vocabulary == 0 {
		vocabulary = math.MaxUint16 + 1
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return &tokenFile{file: file, count: info.Size() / tokenBytes, vocabulary: vocabulary}, nil
}

// read puts the file's bytes in the upper half of the slice, and widens them in place.
func (f *tokenFile) read(into []int32, first int64) error {
	packed := bytesOf(into)[len(into)*tokenBytes:]
	if _, err := f.file.ReadAt(packed, first*tokenBytes); errors.Is(err, io.EOF) {
		return fmt.Errorf("%q has become shorter since it was opened; run again when it is whole", f.file.Name())
	} else if err != nil {
		return unreadable(f.file.Name(), err)
	}
	for i := range into {
		token := binary.LittleEndian.Uint16(packed[i*tokenBytes:])
		if int(token) >= f.vocabulary {
			at := first + int64(i)
			return fmt.Errorf("%q: the token at index %d (byte %d) is %d, which is outside the vocabulary of %d; "+
				"raise the preset's vocabulary, or remove it to take the file's", f.file.Name(), at, at*tokenBytes, token, f.vocabulary)
		}
		into[i] = int32(token)
	}
	return nil
}
