package data

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/text"
)

// The names of split folders, in any letter case, best first.
var (
	trainFolders = []string{"train", "training"}
	testFolders  = []string{"val", "valid", "validation", "test", "testing"}
)

// classFolders is the images in the subfolders of one folder.
type classFolders struct {
	images
	loose []string // images beside the subfolders, which have no class
}

// readFolder lists a folder of classes, or a folder of splits.
func (r *reader) readFolder(ctx context.Context, root string, names []string, wantTest bool) (collection, error) {
	train, trainName, err := r.firstSplit(ctx, root, names, trainFolders)
	if err != nil {
		return collection{}, err
	}
	if trainName == "" {
		return r.readUnsplit(ctx, root)
	}
	var test classFolders
	var testName string
	if wantTest {
		if test, testName, err = r.firstSplit(ctx, root, names, testFolders); err != nil {
			return collection{}, err
		}
	}
	unused := slices.DeleteFunc(names, func(name string) bool {
		return name == trainName || name == testName || !examine(root, name).isFolder()
	})
	if wantTest && len(unused) > 0 {
		r.note("the classes are in %q; not used: %s", trainName, listed(unused))
	}
	r.noteLoose(len(train.loose) + len(test.loose))
	return collection{train: train.images, test: test.images}, nil
}

// firstSplit lists the first of some folders that holds classes. A folder
// named "train" with only images in it is no split, and may be a class.
func (r *reader) firstSplit(ctx context.Context, root string, names, wanted []string) (classFolders, string, error) {
	for _, want := range wanted {
		for _, name := range names {
			if !strings.EqualFold(name, want) || !examine(root, name).isFolder() {
				continue
			}
			if split, err := r.listClasses(ctx, root, name); err != nil || len(split.classes) > 0 {
				return split, name, err
			}
		}
	}
	return classFolders{}, "", nil
}

func (r *reader) readUnsplit(ctx context.Context, root string) (collection, error) {
	const layout = "put the images of each class in a subfolder named for it"
	all, err := r.listClasses(ctx, root, "")
	switch {
	case err != nil:
		return collection{}, err
	case len(all.classes) == 0 && len(all.loose) > 0:
		return collection{}, fmt.Errorf("%q has %d images but no class folders, so one class only; %s%s",
			root, len(all.loose), layout, r.readable(ctx, all.loose))
	case len(all.classes) == 0:
		return collection{}, fmt.Errorf("%q has no images, IDX files or CIFAR batches; %s", root, whatIsIn(root))
	case !slices.ContainsFunc(all.classes, isNoSplitName):
		return collection{}, fmt.Errorf("%q has images in %s but no training folder with classes in it; under \"train\", %s",
			root, listed(all.classes), layout)
	}
	r.noteLoose(len(all.loose))
	return collection{train: all.images}, nil
}

// readable returns a sentence for a refusal: how many of the files decode, and why the others do not.
// It is empty unless the request is Thorough.
func (r *reader) readable(ctx context.Context, paths []string) string {
	if !r.request.Thorough || len(paths) == 0 {
		return ""
	}
	s := newImageSplit(r.request.Source, Train, images{paths: paths, labels: make([]int32, len(paths))})
	workers := runtime.GOMAXPROCS(0)
	pictures := newPictures(0, workers)
	_ = s.forEach(ctx, workers, r.request.Progress, func(index int) { // Open reports an ended context
		s.decode(ctx, pictures, make([]byte, 1), ops.Shape{N: 1, H: 1, W: 1, C: 1}, index)
	})
	var skipped []string
	for _, skip := range sortedByPath(s.skipped()) {
		skipped = append(skipped, fmt.Sprintf("%q (%s)", filepath.Base(skip.Path), skip.Reason))
	}
	account := fmt.Sprintf(". Images read: %d; skipped: %d", s.usable(), len(skipped))
	if len(skipped) > 0 {
		account += ": " + text.List(skipped, mostListed)
	}
	return account
}

func isNoSplitName(name string) bool {
	return !slices.Contains(slices.Concat(trainFolders, testFolders), strings.ToLower(name))
}

func whatIsIn(folder string) string {
	if names, _ := visibleEntries(folder); len(names) > 0 {
		return "it holds " + listed(names)
	}
	return "it is empty"
}

func (r *reader) noteLoose(count int) {
	if count > 0 {
		r.note("images outside the class folders are not used: %d", count)
	}
}

// listClasses lists the folder root/split. A subfolder with no image in it is no class.
func (r *reader) listClasses(ctx context.Context, root, split string) (classFolders, error) {
	var found classFolders
	folder := filepath.Join(root, split)
	names, err := visibleEntries(folder)
	if err != nil {
		return found, err
	}
	above := []entry{examine(root, "."), examine(folder, ".")}
	for _, name := range names {
		before := len(found.labels)
		switch e := examine(folder, name); {
		case ctx.Err() != nil:
			return found, ctx.Err()
		case e.isImage(folder):
			found.loose = append(found.loose, filepath.Join(folder, name))
		case e.isFolder():
			if err := newWalk(r, root, above, &found.images).list(ctx, path.Join(split, name), e); err != nil {
				return found, err
			}
		}
		if len(found.labels) > before {
			found.classes = append(found.classes, name)
		}
	}
	return found, nil
}
