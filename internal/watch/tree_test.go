package watch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestTreeCountsEachSecondOnce(t *testing.T) {
	proc := t.TempDir()
	set := func(pid int, state string, parent, ownTicks, childTicks, started int) {
		folder := filepath.Join(proc, fmt.Sprint(pid))
		stat := fmt.Sprintf("%d (a) R 1 (b) %s %d 0 0 0 0 0 0 0 0 0 %d 0 %d 0 0 0 1 0 %d 0 %d 0\n", pid, state, parent, ownTicks, childTicks, started, pid)
		if err := errors.Join(os.MkdirAll(folder, 0o700), os.WriteFile(filepath.Join(folder, "stat"), []byte(stat), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	set(10, "S", 1, 100, 0, 5)
	set(3, "R", 20, 300, 0, 7) // a grandchild, after the ids went round
	set(20, "R", 10, 200, 0, 6)
	set(99, "R", 1, 9000, 0, 1)
	followed, err := newTree(proc, 10)
	if err != nil {
		t.Fatal(err)
	}
	expect := func(when string, seconds float64, pages, processes, runnable int, ended bool) {
		want := usage{cpuSeconds: seconds, largestBytes: uint64(pages * os.Getpagesize()), processes: processes, runnable: runnable, rootEnded: ended}
		if got := followed.look(); got != want {
			t.Errorf("%s: got %+v, want %+v", when, got, want)
		}
	}
	expect("at first", 6, 20, 3, 2, false)

	_ = os.RemoveAll(filepath.Join(proc, "20"))
	set(10, "S", 1, 100, 250, 5)
	set(3, "R", 1, 400, 0, 7)
	expect("when the child has been waited for, and its own is an orphan", 7.5, 10, 2, 1, false)

	set(3, "R", 1, 5000, 0, 8)
	set(10, "Z", 1, 150, 250, 5)
	expect("when the orphan's id is another's, and the root has ended", 8, 10, 0, 0, true)
}
