package data

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"slices"

	"gpubench-tui/internal/interrupt"
)

// This file's checks notice data that would train, but whose scores would mean nothing.

const testsOnTraining = "the test data is the same as training data, so its scores say nothing of new data; give another test set"

// triedImages is how many images each check looks at.
const triedImages = 32

// spread returns up to triedImages indices, evenly spaced over a list of count items.
func spread(count int) (indices []int) {
	for i := range min(count, triedImages) {
		indices = append(indices, i*count/min(count, triedImages))
	}
	return indices
}

// allAlike says whether the images that it tries all come out the same at the model's size. It usually decodes two.
func (r *reader) allAlike(ctx context.Context, m images) bool {
	const tolerance = 2
	pictures, shape := newPictures(0, 1), r.request.Sample
	var first []byte
	alike := 0
	for _, index := range spread(len(m.labels)) {
		pixels := make([]byte, shape.SampleLen())
		if m.load(ctx, pictures, pixels, shape, index) != nil {
			continue
		}
		if alike++; first == nil {
			first = pixels
		}
		if !slices.EqualFunc(first, pixels, func(a, b byte) bool { return max(a, b)-min(a, b) <= tolerance }) {
			return false
		}
	}
	return alike >= 4
}

// overlaps says whether most of the test images that it tries are training images too, of the same class and name.
func (c collection) overlaps(ctx context.Context) bool {
	if c.test.paths == nil {
		return c.train.shape == c.test.shape && bytes.HasPrefix(c.train.pixels, c.test.pixels)
	}
	type identity struct {
		label int32
		name  string
	}
	tried, copies := map[identity]string{}, 0
	for _, index := range spread(len(c.test.paths)) {
		tried[identity{c.test.labels[index], filepath.Base(c.test.paths[index])}] = c.test.paths[index]
	}
	count := len(tried)
	for i, path := range c.train.paths {
		if key := (identity{c.train.labels[i], filepath.Base(path)}); tried[key] != "" && sameContent(ctx, path, tried[key]) {
			delete(tried, key)
			copies++
		}
	}
	return 2*copies > count
}

// sameContent is false for anything but two regular files.
func sameContent(ctx context.Context, a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	if errA != nil || errB != nil || !first.Mode().IsRegular() || !second.Mode().IsRegular() || first.Size() != second.Size() {
		return false
	}
	return os.SameFile(first, second) || checksum(ctx, a) == checksum(ctx, b)
}

// checksum is the path itself if the file cannot be read.
func checksum(ctx context.Context, path string) string {
	file, err := interrupt.Open(ctx, path)
	if err != nil {
		return path
	}
	defer file.Close()
	digest := sha256.New()
	if _, err := io.Copy(digest, file); err != nil {
		return path
	}
	return string(digest.Sum(nil))
}
