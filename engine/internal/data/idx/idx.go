// Package idx reads a dataset in the IDX format of MNIST.
//
// A dataset is train-images-idx3-ubyte with train-labels-idx1-ubyte and, optionally, the same pair named
// t10k or test. A name may be in any letter case, have a dot before "idx" and carry a prefix
// (emnist-digits-). A file may be gzipped, whatever its name; where both forms are present the unpacked one
// is read. The files lie in the folder itself, in torchvision's raw or NAME/raw, or each in a folder of its
// own name, as Kaggle ships them.
//
// Values are unsigned bytes. Images are count x height x width, with an optional last dimension of 1 or 3
// channels. A file holds at most 4 GiB of them, and exactly as many as its header says.
package idx

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"sync"
)

// ErrNone says that a folder holds no IDX files. Every other error of Read is a fault in files that it found.
var ErrNone = errors.New("no IDX files")

// Set is a whole dataset in memory.
type Set struct {
	Height, Width, Channels int
	Train                   Split
	Test                    Split  // empty when the folder has no test files
	Files                   []File // the files read: training images and labels, then test images and labels
}

// Split is the training or the test images.
type Split struct {
	Pixels []byte // one image after another, each height x width x channels
	Labels []byte // one class number for each image
}

// File is a file that was read.
type File struct {
	Name  string // relative to the folder, with slashes
	Bytes int64  // as stored
}

// Read finds the IDX files in fsys and reads them. It allocates each file's values once, and only after it
// has seen that the file can hold them. Errors name files relative to fsys.
func Read(fsys fs.FS) (*Set, error) {
	pairs, err := find(fsys)
	if err != nil {
		return nil, err
	}
	splits := make([]loaded, len(pairs))
	faults := make([]error, len(pairs))
	var group sync.WaitGroup
	for i, files := range pairs {
		group.Go(func() { splits[i], faults[i] = readPair(fsys, files) })
	}
	group.Wait()
	if err := cmp.Or(faults...); err != nil {
		return nil, err
	}
	shape := splits[0].shape
	set := &Set{Height: shape[0], Width: shape[1], Channels: shape[2], Train: splits[0].Split}
	for _, files := range pairs {
		set.Files = append(set.Files, files.images, files.labels)
	}
	if len(splits) > 1 {
		if splits[1].shape != shape {
			return nil, fmt.Errorf("%q has images of %v (height, width, channels) but %q of %v: use the files of one dataset",
				pairs[0].images.Name, shape, pairs[1].images.Name, splits[1].shape)
		}
		set.Test = splits[1].Split
	}
	return set, nil
}

type loaded struct {
	Split
	shape [3]int // height, width, channels
}

func readPair(fsys fs.FS, files pair) (loaded, error) {
	labels, err := readArray(fsys, files.labels)
	if err != nil {
		return loaded{}, err
	}
	if len(labels.dims) != 1 {
		return loaded{}, fmt.Errorf("%q has the dimensions %v, but labels have one: check that the names of images and labels are not swapped",
			files.labels.Name, labels.dims)
	}
	images, err := readArray(fsys, files.images)
	if err != nil {
		return loaded{}, err
	}
	dims := images.dims
	if len(dims) == 3 {
		dims = append(dims, 1)
	}
	if len(dims) != 4 || dims[3] != 1 && dims[3] != 3 {
		return loaded{}, fmt.Errorf("%q has the dimensions %v: images must be count, height, width, and optionally 1 or 3 channels",
			files.images.Name, images.dims)
	}
	if dims[0] != labels.dims[0] {
		return loaded{}, fmt.Errorf("%q holds %d images but %q holds %d labels: use the files of one dataset",
			files.images.Name, dims[0], files.labels.Name, labels.dims[0])
	}
	return loaded{Split{Pixels: images.values, Labels: labels.values}, [3]int(dims[1:])}, nil
}
