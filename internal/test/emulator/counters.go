package emulator

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
)

// Counts is what a process has asked of all its emulated GPUs.
type Counts struct {
	// Kernels are those launched directly, and GraphKernels those in the graphs that were launched.
	Kernels, GraphLaunches, GraphKernels int64
	UploadedBytes                        int64
	// Waits counts the times that a thread blocked on a stream, or kept asking about one event.
	Waits int64
}

// Count must be called Inside, before any GPU is used. Each call of the function
// that it returns gives the counts since the call before.
func Count(t *testing.T) func() Counts {
	t.Helper()
	path := filepath.Join(t.TempDir(), "counters")
	t.Setenv("GPUBENCH_EMULATED_COUNTERS", path)
	var before Counts
	if err := os.WriteFile(path, make([]byte, binary.Size(before)), 0o600); err != nil {
		t.Fatal(err)
	}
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
			Waits: now.Waits - before.Waits,
		}
		before = now
		return since
	}
}
