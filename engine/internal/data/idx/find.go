package idx

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// fileName captures the prefix, the split and the content from a name in lower case.
var fileName = regexp.MustCompile(`^([^.].*[-_.])?(train|t10k|test)[-_.](images|labels)[-_.]idx\d[-_.]ubyte(?:\.gz)?$`)

// pair is the two files of a split. A missing file has no name.
type pair struct{ images, labels File }

// dataset is the files that share a folder and a prefix.
type dataset struct{ train, test pair }

// find returns the training pair and, if there is one, the test pair.
func find(fsys fs.FS) ([]pair, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return nil, err
	}
	found := datasets{}
	found.collect(fsys, ".", entries)
	if len(found) == 0 {
		for _, entry := range entries {
			if entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			raw := entry.Name()
			if !strings.EqualFold(raw, "raw") {
				raw = path.Join(raw, "raw")
			}
			inside, _ := fs.ReadDir(fsys, raw) // most folders have no raw folder
			found.collect(fsys, raw, inside)
		}
	}
	switch names := slices.Sorted(maps.Keys(found)); len(names) {
	case 0:
		return nil, ErrNone
	case 1:
		return found[names[0]].pairs()
	default:
		return nil, fmt.Errorf("there are IDX files of several datasets, %q: give a folder that holds only one", names)
	}
}

// datasets is keyed by a pattern of the files' paths.
type datasets map[string]*dataset

func (found datasets) collect(fsys fs.FS, dir string, entries []fs.DirEntry) {
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if !strings.Contains(name, "ubyte") {
			continue
		}
		parts := fileName.FindStringSubmatch(name)
		if parts == nil {
			continue
		}
		key := path.Join(dir, parts[1]+"*")
		if found[key] == nil {
			found[key] = &dataset{}
		}
		slot := found[key].slot(parts[2], parts[3])
		// The larger of two copies is the unpacked one, or else the only whole one.
		if file := locate(fsys, path.Join(dir, entry.Name())); slot.Name == "" || file.Bytes > slot.Bytes {
			*slot = file
		}
	}
}

func (d *dataset) slot(split, content string) *File {
	files := &d.test
	if split == "train" {
		files = &d.train
	}
	if content == "images" {
		return &files.images
	}
	return &files.labels
}

// locate returns the file of that name or, for a folder, the IDX file in it. What cannot be examined is
// returned without a size, so that reading it gives the reason.
func locate(fsys fs.FS, name string) File {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return File{Name: name}
	}
	if !info.IsDir() {
		return File{Name: name, Bytes: info.Size()}
	}
	inside, _ := fs.ReadDir(fsys, name)
	for _, entry := range inside {
		if !entry.IsDir() && fileName.MatchString(strings.ToLower(entry.Name())) {
			return locate(fsys, path.Join(name, entry.Name()))
		}
	}
	return File{Name: name}
}

func (d *dataset) pairs() ([]pair, error) {
	var pairs []pair
	for _, files := range []pair{d.train, d.test} {
		switch {
		case files == pair{}:
		case files.labels.Name == "":
			return nil, fmt.Errorf("%q has no labels: put its labels-idx1-ubyte file beside it", files.images.Name)
		case files.images.Name == "":
			return nil, fmt.Errorf("%q has no images: put its images-idx3-ubyte file beside it", files.labels.Name)
		default:
			pairs = append(pairs, files)
		}
	}
	if d.train == (pair{}) {
		return nil, fmt.Errorf("%q holds test images only: put train-images-idx3-ubyte and train-labels-idx1-ubyte beside it",
			d.test.images.Name)
	}
	return pairs, nil
}
