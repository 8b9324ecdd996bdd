package cifar

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"gpubench-tui/engine/internal/data/idx"
)

var (
	trainName        = regexp.MustCompile(`^data_batch_\d+\.bin$`)
	otherVersionName = regexp.MustCompile(`^data_batch_\d+(\.mat)?$`)
)

// entriesBelow is how much of each subfolder is looked at, so that class folders of any size cost little.
const entriesBelow = 256

// layout is the CIFAR files of one folder.
type layout struct {
	train, test  []idx.File
	names        idx.File
	otherVersion string // a batch in Python's or Matlab's format
}

func find(fsys fs.FS) (layout, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return layout{}, err
	}
	var found layout
	if err := found.collect(fsys, ".", entries); err != nil {
		return layout{}, err
	}
	if len(found.train) == 0 {
		if err := found.collectBelow(fsys, entries); err != nil {
			return layout{}, err
		}
	}
	switch {
	case len(found.train) > 0:
		slices.SortFunc(found.train, func(a, b idx.File) int {
			return cmp.Or(len(a.Name)-len(b.Name), strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)))
		})
		return found, nil
	case found.otherVersion != "":
		return layout{}, fmt.Errorf("%q is from the Python or Matlab version of CIFAR-10: "+
			"get the binary version, cifar-10-binary.tar.gz, or use --data cifar-10", found.otherVersion)
	case len(found.test) > 0:
		return layout{}, fmt.Errorf("%q holds test images only: put data_batch_1.bin and the other batches beside it", found.test[0].Name)
	}
	return layout{}, ErrNone
}

func (l *layout) collectBelow(fsys fs.FS, entries []fs.DirEntry) error {
	for _, entry := range entries {
		if entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		var below layout
		if err := below.collect(fsys, entry.Name(), firstEntries(fsys, entry.Name())); err != nil {
			return err
		}
		switch {
		case len(below.train) > 0 && len(l.train) > 0:
			return fmt.Errorf("both %q and %q hold CIFAR batches: give one of the two", path.Dir(l.train[0].Name), entry.Name())
		case len(below.train) > 0:
			*l = below
		default:
			l.otherVersion = cmp.Or(l.otherVersion, below.otherVersion)
		}
	}
	return nil
}

// firstEntries returns nothing for what is not a readable folder.
func firstEntries(fsys fs.FS, dir string) []fs.DirEntry {
	if info, err := fs.Stat(fsys, dir); err != nil || !info.IsDir() {
		return nil
	}
	file, err := fsys.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	folder, ok := file.(fs.ReadDirFile)
	if !ok {
		return nil
	}
	entries, _ := folder.ReadDir(entriesBelow)
	return entries
}

func (l *layout) collect(fsys fs.FS, dir string, entries []fs.DirEntry) error {
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if entry.IsDir() || !strings.Contains(name, "batch") {
			continue
		}
		file := idx.File{Name: path.Join(dir, entry.Name())}
		info, err := fs.Stat(fsys, file.Name)
		if err == nil {
			file.Bytes = info.Size()
		}
		switch {
		case trainName.MatchString(name):
			l.train = append(l.train, file)
		case name == "test_batch.bin":
			l.test = append(l.test, file)
		case name == "batches.meta.txt":
			l.names = file
		case otherVersionName.MatchString(name):
			l.otherVersion = cmp.Or(l.otherVersion, file.Name)
		default:
			continue
		}
		if err != nil {
			return err
		}
	}
	return nil
}
