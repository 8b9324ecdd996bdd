package data

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"gpubench-tui/engine/internal/foreign"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/text"
)

// classFolders is the images in the subfolders of one folder.
type classFolders struct {
	images
	folder string   // relative to the root
	loose  []string // images beside the subfolders, which have no class
}

// readFolder lists a folder of classes, or a folder of splits.
func (r *reader) readFolder(ctx context.Context, root string, wantTest bool) (collection, error) {
	top, folders, err := r.unwrap(ctx, root, "")
	if err != nil {
		return collection{}, err
	}
	trainNames, testNames := splitFolders(folders)
	var train classFolders
	var trainName string
	// A folder named "train" with only images in it is a class, unless it has none but splits beside it.
	hasNoClassBesideIt := len(trainNames) > 0 && len(withImages(ctx, filepath.Join(root, top), without(folders, slices.Concat(trainNames, testNames)), 1)) == 0
	for _, trainName = range trainNames {
		if train, err = r.readSplit(ctx, root, path.Join(top, trainName), hasNoClassBesideIt); err != nil {
			return collection{}, err
		}
		if len(train.classes) > 0 {
			break
		}
	}
	if len(train.classes) == 0 {
		return r.readUnsplit(ctx, root, top, wantTest)
	}

	found := collection{train: train.images}
	loose, unused := len(train.loose), slices.DeleteFunc(folders, func(name string) bool { return name == trainName })
	if !wantTest {
		testNames, unused = nil, nil
	}
	r.known = train.classes
	for _, name := range testNames {
		test, err := r.readTestSplit(ctx, root, path.Join(top, name))
		if err != nil {
			return collection{}, err
		}
		if len(test.classes) > 0 {
			found.test, loose = test.images, loose+len(test.loose)
			unused = slices.DeleteFunc(unused, func(other string) bool { return other == name })
			break
		}
		r.note("%q has no classes to score by", name)
	}
	if len(unused) > 0 {
		r.note("the classes are in %q; not used: %s", trainName, listed(unused))
	}
	r.noteLoose(loose)
	return found, nil
}

// readSplit lists a folder's class folders or, if it has none and byName allows, takes the classes from its images' names.
func (r *reader) readSplit(ctx context.Context, root, split string, byName bool) (classFolders, error) {
	split, _, err := r.unwrap(ctx, root, split)
	if err != nil {
		return classFolders{}, err
	}
	found, err := r.listClasses(ctx, root, split)
	if found.origin = "class folders in " + place(split); err == nil && byName && len(found.classes) == 0 {
		r.relabel(root, &found, namedClasses(found.loose, r.known), "classes in the names of the files in "+place(split))
	}
	return found, err
}

func place(relative string) string {
	if relative == "" {
		return "the folder"
	}
	return fmt.Sprintf("%q", relative)
}

// readTestSplit is readSplit, but also takes the classes from a file that lists them. A lone subfolder
// that is no training class, such as test/unknown, counts as images without a class.
func (r *reader) readTestSplit(ctx context.Context, root, split string) (classFolders, error) {
	found, err := r.readSplit(ctx, root, split, true)
	if len(found.classes) == 1 && !isAmong(r.known, found.classes[0]) {
		found = classFolders{loose: found.paths}
	}
	if err == nil && len(found.classes) == 0 {
		classes, list := listedClasses(filepath.Join(root, split), found.loose, r.known)
		r.relabel(root, &found, classes, fmt.Sprintf("the classes that %q lists", path.Join(split, list)))
	}
	return found, err
}

func (r *reader) readUnsplit(ctx context.Context, root, top string, wantTest bool) (collection, error) {
	const layout = "put the images of each class in a subfolder named for it, or name them as cat.1.jpg and dog.1.jpg are"
	all, err := r.readSplit(ctx, root, top, true)
	trainNames, testNames := splitFolders(all.classes)
	switch {
	case err != nil:
		return collection{}, err
	case len(all.classes) == 0 && len(all.loose) > 0:
		return collection{}, fmt.Errorf("%q has %d images but no class folders, so one class only; %s%s",
			root, len(all.loose), layout, r.readable(ctx, all.loose))
	case len(all.classes) == 0:
		return collection{}, fmt.Errorf("%q has no images, IDX files or CIFAR batches; %s", root, whatIsIn(root))
	case len(all.classes) == len(trainNames)+len(testNames):
		return collection{}, fmt.Errorf("%q has images in %s but no training folder with classes in it; under \"train\", %s",
			root, listed(all.classes), layout)
	}
	r.noteLoose(len(all.loose))
	if len(trainNames) > 0 && len(testNames) > 0 {
		r.note("%q and %q are taken for classes; if they are splits, %s", trainNames[0], testNames[0], layout)
	}
	found := r.splitWithinClasses(filepath.Join(root, all.folder), all.images)
	if !wantTest {
		found.test = images{}
	}
	return found, nil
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

func whatIsIn(folder string) string {
	names, _ := visibleEntries(folder)
	if len(names) == 0 {
		return "it is empty"
	}
	for _, name := range names[:min(len(names), mostListed)] {
		if err := foreign.Data(filepath.Join(folder, name)); err != nil {
			return fmt.Sprintf("it holds %s. As for %q, %v", listed(names), name, err)
		}
	}
	return "it holds " + listed(names) + ". A table is given as the file, not its folder"
}

func (r *reader) noteLoose(count int) {
	if count > 0 {
		r.note("images outside the class folders are not used: %d", count)
	}
}

// listClasses lists the folder root/split. A subfolder with no image in it is no class.
func (r *reader) listClasses(ctx context.Context, root, split string) (classFolders, error) {
	found, folder := classFolders{folder: split}, filepath.Join(root, split)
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
