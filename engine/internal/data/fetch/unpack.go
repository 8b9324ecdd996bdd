package fetch

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const maxEntries = 100_000

// unpack extracts a zip or a gzipped tar archive into dir, and copies any other file there.
func unpack(ctx context.Context, path, dir string, maxBytes int64) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var written int64
	out := extractor{root: root, wrote: func(count int) error {
		if written += int64(count); written > maxBytes {
			return tooLarge(maxBytes)
		}
		return ctx.Err()
	}}
	if strings.HasSuffix(path, ".zip") {
		return out.zip(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if strings.HasSuffix(path, ".tar.gz") || strings.HasSuffix(path, ".tgz") {
		return out.tar(file)
	}
	return out.entry(filepath.Base(path), 0, file)
}

// extractor writes an archive's entries below a root.
type extractor struct {
	root    *os.Root
	wrote   func(count int) error
	entries int
}

func (e *extractor) zip(path string) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, file := range archive.File {
		content, err := file.Open()
		if err != nil {
			return fmt.Errorf("entry %q: %w", file.Name, err)
		}
		if err := errors.Join(e.entry(file.Name, file.Mode(), content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (e *extractor) tar(packed io.Reader) error {
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return err
	}
	archive := tar.NewReader(unzipped)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		mode := header.FileInfo().Mode()
		if header.Typeflag == tar.TypeLink {
			mode = fs.ModeSymlink // the mode of a hard link says that it is a file
		}
		if err := e.entry(header.Name, mode, archive); err != nil {
			return err
		}
	}
}

func (e *extractor) entry(name string, mode fs.FileMode, content io.Reader) error {
	e.entries++
	switch {
	case e.entries > maxEntries:
		return fmt.Errorf("it has more than %d entries, so it is not the published file", maxEntries)
	case !filepath.IsLocal(name):
		return fmt.Errorf("entry %q is refused: it lies outside the archive's folder", name)
	case !mode.IsDir() && !mode.IsRegular():
		return fmt.Errorf("entry %q is refused: it is a link or a device, not a file", name)
	}
	err := e.write(filepath.Clean(name), mode, content)
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err // its path repeats the name, unquoted
	}
	if err != nil {
		return fmt.Errorf("entry %q: %w", name, err)
	}
	return nil
}

func (e *extractor) write(name string, mode fs.FileMode, content io.Reader) error {
	if mode.IsDir() {
		return e.root.MkdirAll(name, 0o755)
	}
	if err := e.root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	out, err := e.root.Create(name)
	if err != nil {
		return err
	}
	return save(out, watched{content, e.wrote})
}

// unwrap returns the one folder that an archive wraps its content in, or else dir.
func unwrap(dir string) string {
	entries, _ := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		return strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__MACOSX"
	})
	if len(entries) == 1 && entries[0].IsDir() {
		return filepath.Join(dir, entries[0].Name())
	}
	return dir
}
