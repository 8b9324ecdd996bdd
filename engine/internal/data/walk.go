package data

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gpubench-tui/engine/internal/data/picture"
)

// listedBetweenReports is the number of files from one report of progress to the next.
const listedBetweenReports = 5000

// entry is a file or a folder, with any link followed.
type entry struct {
	name string
	info fs.FileInfo // nil for a broken link
}

func (e entry) isFolder() bool { return e.info != nil && e.info.IsDir() }

func (e entry) size() int64 {
	if e.info == nil {
		return 0
	}
	return e.info.Size()
}

// isImage trusts a name that promises an image, so that listing opens few
// files, and so that a broken one is reported when its turn comes.
func (e entry) isImage(folder string) bool {
	if e.info == nil {
		return picture.HasImageName(e.name)
	}
	return e.info.Mode().IsRegular() &&
		(picture.HasImageName(e.name) || picture.HasImageContent(filepath.Join(folder, e.name)))
}

// visibleEntries returns a folder's names in order, without those that systems and editors leave about.
func visibleEntries(folder string) ([]string, error) {
	file, err := os.Open(folder)
	if err != nil {
		return nil, unreadable(folder, err)
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	if err != nil {
		return nil, unreadable(folder, err)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return strings.HasPrefix(name, ".") || name == "__MACOSX" || name == "@eaDir" || name == "lost+found"
	})
	slices.Sort(names)
	return names, nil
}

func examine(folder, name string) entry {
	info, _ := os.Stat(filepath.Join(folder, name))
	return entry{name: name, info: info}
}

// walk lists one class, through any depth of folders. It enters none twice, so links cannot make it loop.
type walk struct {
	*reader
	root string
	into *images // the class is the one after its last
	seen map[folderID]bool
}

type folderID struct{ device, inode uint64 }

func newWalk(r *reader, root string, above []entry, into *images) walk {
	w := walk{reader: r, root: root, into: into, seen: make(map[folderID]bool)}
	for _, folder := range above {
		w.enter(folder)
	}
	return w
}

// enter reports whether an entry is a folder not seen before.
func (w walk) enter(e entry) bool {
	if !e.isFolder() {
		return false
	}
	stat := e.info.Sys().(*syscall.Stat_t)
	id := folderID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on macOS
	isNew := !w.seen[id]
	w.seen[id] = true
	return isNew
}

// list adds the images below a folder, whose path is relative to the root.
func (w walk) list(ctx context.Context, relative string, self entry) error {
	if !w.enter(self) {
		return nil
	}
	folder := filepath.Join(w.root, relative)
	names, err := visibleEntries(folder)
	if err != nil {
		return err
	}
	for _, name := range names {
		switch e := examine(folder, name); {
		case ctx.Err() != nil:
			return ctx.Err()
		case e.isImage(folder):
			w.add(relative+"/"+name, e)
		case e.isFolder():
			if err := w.list(ctx, relative+"/"+name, e); err != nil {
				return err
			}
		}
	}
	return nil
}

// findsImage says whether an entry of a folder is an image or holds one. It leaves any error for list to report.
func (w walk) findsImage(ctx context.Context, parent string, e entry) bool {
	if !w.enter(e) {
		return e.isImage(parent)
	}
	folder := filepath.Join(parent, e.name)
	names, err := visibleEntries(folder)
	return err != nil || ctx.Err() != nil || slices.ContainsFunc(names, func(name string) bool { return w.findsImage(ctx, folder, examine(folder, name)) })
}

func (w walk) add(relative string, file entry) {
	w.files.add(relative, file.size())
	w.into.paths = append(w.into.paths, filepath.Join(w.root, relative))
	w.into.labels = append(w.into.labels, int32(len(w.into.classes)))
	if w.listed++; w.listed%listedBetweenReports == 0 {
		w.request.report(Progress{What: "listing images", Done: w.listed})
	}
}
