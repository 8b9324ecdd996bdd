// Package fetch downloads the named datasets into the user's cache.
//
//	fashion-mnist  four IDX files, checked by MD5
//	cifar-10       binary batches, checked by SHA-256
//	cats-dogs      train/ and validation/; no checksum is published, so 2,000 + 1,000 images are counted
//	imagenette     train/ and val/, checked by MD5
//	shakespeare    one text, checked by SHA-256
//
// A dataset lives in $XDG_CACHE_HOME/gpubench-tui/NAME; delete that folder to fetch it anew. It is built
// in a hidden folder beside it, under a lock, and renamed into place once it is whole, so no crash and no
// second process leaves half of one. What has been downloaded waits in another hidden folder, so that
// a broken download resumes, in that call or a later one.
//
// Downloads honour HTTPS_PROXY, NO_PROXY and GPUBENCH_MIRROR. A connection counts as broken after 30 seconds
// without a byte. A published file that the user has put in $XDG_CACHE_HOME/gpubench-tui/archives is verified
// and used in place of its download, and is never changed or removed. An archive is refused if it has a link,
// an entry outside its folder, or more than 2 GiB or 100,000 entries.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gpubench-tui/internal/home"
)

const mirrorVariable = "GPUBENCH_MIRROR"

// ErrDownload is in every error of Folder but those for an unknown name and a cancelled context.
var ErrDownload = errors.New("could not fetch")

// Folder returns the local folder of a dataset in Names, fetching the dataset first if it is not there.
//
// During a download, and only then, progress is called on the caller's goroutine with the bytes received and
// expected over all files; total is 0 when a server does not say. It may be nil.
func Folder(ctx context.Context, name string, progress func(done, total int64)) (string, error) {
	set, ok := named(name)
	if !ok {
		return "", fmt.Errorf("there is no dataset %q to download; use %s", name, strings.Join(Names(), ", "))
	}
	return userCache().folder(ctx, set, progress)
}

// Missing says whether a source is one of Names that is not in the cache yet.
func Missing(source string) bool {
	_, known := named(source)
	return known && !hasEntries(filepath.Join(userCache().root, source))
}

func userCache() cache {
	return cache{root: home.Cache(), mirror: os.Getenv(mirrorVariable), patience: 30 * time.Second, maxBytes: 2 << 30}
}

// cache is a folder of datasets.
type cache struct {
	root     string
	mirror   string        // unless empty, it stands in for the publishers
	patience time.Duration // how long a connection may stay silent
	maxBytes int64         // of a dataset, packed or unpacked
}

func (c cache) archives() string { return filepath.Join(c.root, "archives") }

func (c cache) folder(ctx context.Context, set dataset, progress func(done, total int64)) (string, error) {
	target := filepath.Join(c.root, set.name)
	workshop := filepath.Join(c.root, "."+set.name+".partial")
	if hasEntries(target) && !hasEntries(workshop) {
		return target, nil
	}
	err := c.install(ctx, set, target, workshop, progress)
	switch {
	case err == nil:
		return target, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	}
	return "", fmt.Errorf("%w %s: %w. %s", ErrDownload, set.name, err, c.remedy(set))
}

func (c cache) remedy(set dataset) string {
	var urls []string
	for _, file := range set.sources {
		urls = append(urls, file.url)
	}
	return fmt.Sprintf("To bring it by hand, download %s into the folder %q, without unpacking, and run again. "+
		"Or set %s to an address that has the same, or use --data synthetic, which needs no files.",
		strings.Join(urls, " and "), c.archives(), mirrorVariable)
}

func (c cache) install(ctx context.Context, set dataset, target, workshop string, progress func(done, total int64)) error {
	set, err := set.at(c.mirror)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.archives(), 0o755); err != nil {
		return fmt.Errorf("%w; set XDG_CACHE_HOME to a folder that can be written", err)
	}
	held, err := lock(ctx, filepath.Join(c.root, "."+set.name+".lock"))
	if err != nil {
		return err
	}
	defer held.Close()
	if err := os.RemoveAll(workshop); err != nil {
		return err
	}
	if hasEntries(target) {
		return nil
	}
	defer os.RemoveAll(workshop)
	unpacked, downloads := filepath.Join(workshop, "unpacked"), filepath.Join(c.root, "."+set.name+".download")
	if err := cmp.Or(os.MkdirAll(unpacked, 0o755), os.MkdirAll(downloads, 0o755)); err != nil {
		return err
	}
	paths, err := c.gather(ctx, set.sources, downloads, progress)
	if err != nil {
		return err
	}
	content, err := c.build(ctx, set, paths, unpacked)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// Whole files have either served or proved wrong.
	if err := cmp.Or(err, os.RemoveAll(downloads)); err != nil {
		return err
	}
	_ = os.Remove(target) // an empty folder would be in the way
	return os.Rename(content, target)
}

// build verifies a dataset's files and unpacks them into dir. It returns the folder that has their content.
func (c cache) build(ctx context.Context, set dataset, paths []string, dir string) (string, error) {
	for i, path := range paths {
		if err := set.sources[i].verify(ctx, path); err != nil {
			return "", c.blame(set.sources[i], path, err)
		}
		if err := unpack(ctx, path, dir, c.maxBytes); err != nil {
			return "", c.blame(set.sources[i], path, err)
		}
	}
	content := unwrap(dir)
	if err := set.countImages(content); err != nil {
		return "", c.blame(set.sources[0], paths[0], err)
	}
	return content, nil
}

// gather returns a local path for each source: the user's own copy, or else a download into dir.
func (c cache) gather(ctx context.Context, sources []source, dir string, progress func(done, total int64)) ([]string, error) {
	var paths []string
	var missing []source
	for _, file := range sources {
		path := filepath.Join(c.archives(), file.fileName())
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			path = filepath.Join(dir, file.fileName())
			missing = append(missing, file)
		}
		paths = append(paths, path)
	}
	return paths, c.download(ctx, missing, dir, progress)
}

// blame names the user's own copy, or else the address, of a file that failed.
func (c cache) blame(file source, path string, err error) error {
	if filepath.Dir(path) == c.archives() {
		return fmt.Errorf("%q: %w; replace or remove that file", path, err)
	}
	return fmt.Errorf("%s: %w; the next try will download it anew", file, err)
}

func hasEntries(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) > 0
}
