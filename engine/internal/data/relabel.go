package data

import (
	"bufio"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file finds the classes and the splits of images whose folders do not simply give them.

var (
	// classThenNumber matches cat.0, american_bulldog_12 and cat (3), and numberThenClass 12_cat.
	classThenNumber = regexp.MustCompile(`^(.*\pL)[ ._(-]*\d+\)?$`)
	numberThenClass = regexp.MustCompile(`^\d+[ ._-]+(\pL.*)$`)
	// notAClass matches what cameras and programs start a name with.
	notAClass = regexp.MustCompile(`(?i)^_?(img|image|dsc[fn]?|p|pxl|pic|picture|photo|frame|scan|screenshot|file|sample|untitled|download|train|test|val)s?$`)
	// aView matches names such as 10_left and 10_mask, which are of one sample.
	aView    = regexp.MustCompile(`(?i)^\d+[ ._-]+(left|right|mask|depth)$`)
	listName = regexp.MustCompile(`(?i)(annotation|label).*\.(txt|csv|tsv)$`)
)

// namedClasses returns the class in each file's name, or nil unless all have one, and they look like
// classes: the known ones if there are any, or else two or more with several images each.
func namedClasses(paths, known []string) (classes []string) {
	distinct := map[string]bool{}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		match := classThenNumber.FindStringSubmatch(name)
		if match == nil {
			match = numberThenClass.FindStringSubmatch(name)
		}
		if match == nil || notAClass.MatchString(match[1]) || aView.MatchString(name) || known != nil && !isAmong(known, match[1]) {
			return nil
		}
		classes, distinct[match[1]] = append(classes, match[1]), true
	}
	if known == nil && (len(distinct) < 2 || 2*len(distinct) > len(paths)) {
		return nil
	}
	return classes
}

// listedClasses returns the class of each file from a list in a folder, such as Tiny ImageNet's
// val_annotations.txt, whose lines start with a name and a known class. It returns nil unless one has them all.
func listedClasses(folder string, paths, known []string) (classes []string, list string) {
	names, _ := visibleEntries(folder) // it has just been listed
	for _, list := range names {
		if !listName.MatchString(list) || len(paths) == 0 {
			continue
		}
		byName := readList(filepath.Join(folder, list), known)
		classes = nil
		for _, path := range paths {
			classes = append(classes, byName[filepath.Base(path)])
		}
		if !slices.Contains(classes, "") {
			return classes, list
		}
	}
	return nil, ""
}

func readList(path string, known []string) map[string]string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	byName := map[string]string{}
	for lines := bufio.NewScanner(file); lines.Scan(); {
		cells := strings.FieldsFunc(lines.Text(), func(c rune) bool { return strings.ContainsRune("\t ,;\"\ufeff", c) })
		if len(cells) < 2 {
			continue
		}
		if class, isKnown := slices.BinarySearch(known, cells[1]); isKnown {
			byName[strings.Clone(filepath.Base(cells[0]))] = known[class]
		}
	}
	return byName
}

// relabel gives a folder's loose images their classes, unless those are nil.
func (r *reader) relabel(root string, found *classFolders, classes []string, origin string) {
	if classes == nil {
		return
	}
	found.images = images{classes: slices.Compact(slices.Sorted(slices.Values(classes))), paths: found.loose, origin: origin}
	found.loose = nil
	for i, path := range found.paths {
		label, _ := slices.BinarySearch(found.classes, classes[i])
		found.labels = append(found.labels, int32(label))
		r.files.add(strings.TrimPrefix(path, filepath.Clean(root)+"/"), examine(path, "").size())
	}
}

// splitWithinClasses splits images that are laid out as cats/train/1.jpg and cats/test/2.jpg. If any is not, all are training images.
func (r *reader) splitWithinClasses(folder string, all images) collection {
	inner, pairs := make([]string, len(all.paths)), map[[2]string]bool{}
	for i, path := range all.paths {
		relative, _ := filepath.Rel(folder, path) // it was listed from there
		parts := strings.SplitN(relative, "/", 3)
		if len(parts) < 3 {
			return collection{train: all}
		}
		inner[i], pairs[[2]string(parts)] = parts[1], true
	}
	names := slices.Compact(slices.Sorted(slices.Values(inner)))
	train, test := splitFolders(names)
	if len(train) == 0 || len(test) == 0 || len(train)+len(test) < len(names) {
		if len(names) > 1 && len(all.classes) > 1 && len(pairs) == len(names)*len(all.classes) {
			r.note("every class folder holds the same folders, %s; if those are the classes, give one such as %q", listed(names), filepath.Join(folder, all.classes[0]))
		}
		return collection{train: all}
	}
	if unused := slices.Concat(train[1:], test[1:]); len(unused) > 0 {
		r.note("not used, within each class folder: %s", listed(unused))
	}
	part := func(name string) images {
		var indices []int32
		for i := range inner {
			if inner[i] == name {
				indices = append(indices, int32(i))
			}
		}
		m := all.subset(indices)
		m.origin = place(name) + " within each class folder"
		return m
	}
	return collection{train: part(train[0]), test: part(test[0])}
}
