// Package history keeps every run, each in a result file of its own under
// $XDG_DATA_HOME/gpubench-tui, so that processes need no lock and damage to one
// file touches no other run.
package history

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"gpubench-tui/internal/home"
	"gpubench-tui/internal/result"
)

const extension = ".json"

// The errors of Load and Delete wrap these when no id begins as asked, and when several do.
var (
	ErrNoSuchRun   = errors.New("no such run in history")
	ErrSeveralRuns = errors.New("ambiguous")
)

// folder is where the runs are.
func folder() string { return filepath.Join(home.Data(), "runs") }

func pathOf(id string) string { return filepath.Join(folder(), id+extension) }

var plainID = regexp.MustCompile(`^\w[\w-]*$`)

// Save stores a run atomically, in place of any earlier checkpoint with its id.
func Save(run result.Run) error {
	if !plainID.MatchString(run.ID) {
		return fmt.Errorf("cannot save a run with the id %q, which cannot name a file", run.ID)
	}
	content, err := encode(run)
	if err != nil {
		return fmt.Errorf("cannot save run %s: %w", run.ID, err)
	}
	if err = os.MkdirAll(folder(), 0o700); err == nil {
		err = renameio.WriteFile(pathOf(run.ID), content, 0o666, renameio.WithTempDir(folder()))
	}
	if err != nil {
		return fmt.Errorf("cannot save to history: %w; set XDG_DATA_HOME to a folder that can be written, or pass --no-history", err)
	}
	return nil
}

// Listing is what history holds.
type Listing struct {
	// Runs are in the order that they started.
	Runs []result.Run
	// Damaged has an error, naming the file, for each that could not be read.
	Damaged []error
}

// List is quick, because its runs may lack their series, epochs and first losses. Load has those.
func List() (Listing, error) { return list(readBrief) }

// All is List with whole runs.
func All() (Listing, error) { return list(result.ReadFile) }

func list(read func(path string) ([]result.Run, error)) (Listing, error) {
	ids, err := savedIDs()
	if err != nil {
		return Listing{}, err
	}
	runs, failures := make([]result.Run, len(ids)), make([]error, len(ids))
	var readers sync.WaitGroup
	count := runtime.GOMAXPROCS(0)
	for first := range count {
		readers.Go(func() {
			for i := first; i < len(ids); i += count {
				runs[i], failures[i] = readOne(ids[i], read)
			}
		})
	}
	readers.Wait()

	listing := Listing{Runs: runs[:0]}
	for i, failure := range failures {
		if failure != nil {
			listing.Damaged = append(listing.Damaged, failure)
		} else {
			listing.Runs = append(listing.Runs, runs[i])
		}
	}
	slices.SortFunc(listing.Runs, func(a, b result.Run) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Lane, b.Lane), cmp.Compare(a.ID, b.ID))
	})
	return listing, nil
}

// readOne gives a run its file's name as id, since that is what Load finds it by.
func readOne(id string, read func(path string) ([]result.Run, error)) (result.Run, error) {
	path := pathOf(id)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return result.Run{}, fmt.Errorf("%s: not a file; move it out of history", path)
	}
	runs, err := read(path)
	if err != nil {
		return result.Run{}, err
	}
	if len(runs) != 1 {
		return result.Run{}, fmt.Errorf("%s: holds %d runs where history keeps one; move it, and give its path to compare", path, len(runs))
	}
	runs[0].ID = id
	return runs[0], nil
}

// Load returns the whole run that has an id, or the only one whose id begins so.
func Load(prefix string) (result.Run, error) {
	id, err := find(prefix)
	if err != nil {
		return result.Run{}, err
	}
	return readOne(id, result.ReadFile)
}

// Delete removes runs for good, and returns the ids of those that it removed. Each is named as for Load, and may be
// damaged. If a name fits no run, or several, nothing is removed.
func Delete(prefixes ...string) (deleted []string, err error) {
	var ids []string
	for _, prefix := range prefixes {
		id, err := find(prefix)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for i, id := range ids {
		if err := os.Remove(pathOf(id)); err != nil {
			return ids[:i], fmt.Errorf("cannot delete run %s: %w", id, err)
		}
	}
	return ids, nil
}

// find returns the saved id that is, or alone begins with, a prefix.
func find(prefix string) (string, error) {
	if plainID.MatchString(prefix) {
		if _, err := os.Lstat(pathOf(prefix)); err == nil {
			return prefix, nil
		}
	}
	ids, err := savedIDs()
	if err != nil {
		return "", err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return prefix == "" || !strings.HasPrefix(id, prefix) })
	switch {
	case len(ids) == 0:
		return "", fmt.Errorf("%s: %w; the history command lists the ids", prefix, ErrNoSuchRun)
	case len(ids) == 1, slices.Contains(ids, prefix):
		return slices.Min(ids), nil
	}
	return "", fmt.Errorf("%s: %w: it begins the ids of %d runs, such as %s and %s; give more of the id", prefix, ErrSeveralRuns, len(ids), ids[0], ids[1])
}

func savedIDs() ([]string, error) {
	entries, err := os.ReadDir(folder())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read history: %w; check XDG_DATA_HOME and the folder's permissions", err)
	}
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), extension); ok && !strings.HasPrefix(id, ".") {
			ids = append(ids, id)
		}
	}
	return ids, nil
}
