package data

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gpubench-tui/engine/internal/data/picture"
)

// maxWrappers is how many folders deep a lone folder is followed.
const maxWrappers = 8

var (
	// Beside a folder of imagesName, one of companionName describes its images, and is no class.
	imagesName    = regexp.MustCompile(`(?i)^(images?|imgs?)$`)
	companionName = regexp.MustCompile(`(?i)^(annotations?|masks?|labels?|trimaps?|segmentations?)$`)
)

// unwrap follows a folder whose images are all in one other, as in an unpacked archive, unless that
// is a class. It returns where it stopped, and the folders there.
func (r *reader) unwrap(ctx context.Context, root, relative string) (string, []string, error) {
	folders, hasImages, err := subfolders(filepath.Join(root, relative))
	for depth := 0; err == nil && depth < maxWrappers && !hasImages; depth++ {
		lone := loneFolder(ctx, filepath.Join(root, relative), folders)
		if lone == "" || isAmong(r.known, lone) {
			break
		}
		inner := path.Join(relative, lone)
		below, imagesBelow, err := subfolders(filepath.Join(root, inner))
		_, isSplit := parseSplit(lone)
		trains, tests := splitFolders(below)
		holdsClasses := isSplit && relative == "" && len(below) > 1 && (len(trains) == 0 || len(tests) == 0)
		if err != nil || holdsClasses || len(below) == 0 && !isSplit && !fillerWord.MatchString(strings.ToLower(lone)) {
			break
		}
		relative, folders, hasImages = inner, below, imagesBelow
	}
	return relative, folders, err
}

// loneFolder returns the only one of some folders that has samples, or "".
func loneFolder(ctx context.Context, parent string, folders []string) string {
	if slices.ContainsFunc(folders, imagesName.MatchString) {
		folders = slices.DeleteFunc(slices.Clone(folders), companionName.MatchString)
	}
	if len(folders) > 1 {
		folders = withImages(ctx, parent, folders, 2)
	}
	if len(folders) != 1 {
		return ""
	}
	return folders[0]
}

// withImages returns the first few of some folders that have an image at any depth.
func withImages(ctx context.Context, parent string, folders []string, most int) (found []string) {
	for _, name := range folders {
		if len(found) < most && newWalk(nil, parent, []entry{examine(parent, ".")}, nil).findsImage(ctx, parent, examine(parent, name)) {
			found = append(found, name)
		}
	}
	return found
}

func subfolders(folder string) (folders []string, hasImages bool, err error) {
	names, err := visibleEntries(folder)
	for _, name := range names {
		if picture.HasImageName(name) && hasImages { // a large flat folder is not examined twice
			continue
		}
		if e := examine(folder, name); e.isFolder() {
			folders = append(folders, name)
		} else {
			hasImages = hasImages || e.isImage(folder)
		}
	}
	return folders, hasImages, err
}
