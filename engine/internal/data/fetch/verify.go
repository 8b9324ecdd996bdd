package fetch

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// verify compares the file at path with the published checksum, if there is one.
func (s source) verify(ctx context.Context, path string) error {
	if s.hash == 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := s.hash.New()
	if _, err := io.Copy(hash, watched{file, func(int) error { return ctx.Err() }}); err != nil {
		return err
	}
	if sum := hex.EncodeToString(hash.Sum(nil)); sum != s.sum {
		return fmt.Errorf("its %v checksum is %s, not the published %s", s.hash, sum, s.sum)
	}
	return nil
}

// countImages compares the images in the class folders under dir with the published counts.
func (d dataset) countImages(dir string) error {
	for _, split := range slices.Sorted(maps.Keys(d.images)) {
		images, err := fs.Glob(os.DirFS(dir), split+"/*/[^.]*.jpg")
		if err != nil {
			return err
		}
		if len(images) != d.images[split] {
			return fmt.Errorf("it has %d images in %s, not %d", len(images), split, d.images[split])
		}
	}
	return nil
}
