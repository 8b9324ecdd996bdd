package emulator

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Counts is what a process has asked of all its emulated GPUs.
type Counts struct {
	// Kernels are those launched directly, and GraphKernels those in the graphs that were launched.
	Kernels, GraphLaunches, GraphKernels int64
	UploadedBytes                        int64
	// Waits counts the times that a thread blocked on a stream, or kept asking about one event.
	Waits int64

	// GlobalBytes is what kernels moved with load_global, fetch_global, store_global and cp_async.
	GlobalBytes int64
	// SharedAccesses counts each warp's ldmatrix, cp_async, load_shared and store_shared instructions.
	SharedAccesses int64
	// BankConflicts counts the extra wavefronts that those instructions would take.
	BankConflicts int64
	// MMAs counts each warp's mma instructions.
	MMAs int64
}

// Count must be called Inside, before any GPU is used. Each call of the function
// that it returns gives the counts since the call before.
func Count(t *testing.T) func() Counts {
	t.Helper()
	var before Counts
	path := shareFile(t, "GPUBENCH_EMULATED_COUNTERS", make([]byte, binary.Size(before)))
	return func() Counts {
		t.Helper()
		var now Counts
		raw, err := os.ReadFile(path)
		if err == nil {
			_, err = binary.Decode(raw, binary.NativeEndian, &now)
		}
		if err != nil {
			t.Fatal(err)
		}
		since := Counts{
			Kernels: now.Kernels - before.Kernels, GraphLaunches: now.GraphLaunches - before.GraphLaunches,
			GraphKernels: now.GraphKernels - before.GraphKernels, UploadedBytes: now.UploadedBytes - before.UploadedBytes,
			Waits: now.Waits - before.Waits, GlobalBytes: now.GlobalBytes - before.GlobalBytes,
			SharedAccesses: now.SharedAccesses - before.SharedAccesses, BankConflicts: now.BankConflicts - before.BankConflicts,
			MMAs: now.MMAs - before.MMAs,
		}
		before = now
		return since
	}
}

// Launched must be called Inside, before any GPU is used. The function that it
// returns gives the sorted names of all the kernels that have run since then,
// in this process and in children that inherit its environment.
func Launched(t *testing.T) func() []string {
	t.Helper()
	path := shareFile(t, "GPUBENCH_EMULATED_LAUNCHED", nil)
	return func() []string {
		t.Helper()
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return slices.Compact(slices.Sorted(strings.FieldsSeq(string(text))))
	}
}

// shareFile makes a file, and names it to the emulator in a variable.
func shareFile(t *testing.T, variable string, contents []byte) (path string) {
	path = filepath.Join(t.TempDir(), variable)
	//nolint:usetesting // t.Setenv refuses a parallel test, though Inside gives it a process of its own
	if err := errors.Join(os.Setenv(variable, path), os.WriteFile(path, contents, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}
