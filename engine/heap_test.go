package engine

import (
	"runtime"
	"runtime/debug"
	"testing"

	"gpubench-tui/internal/limits"
)

func TestAJobKeepsTheHeapWithinRAMAndGivesItBack(t *testing.T) {
	held := func() int64 {
		var heap runtime.MemStats
		runtime.ReadMemStats(&heap)
		return int64(heap.HeapSys - heap.HeapReleased)
	}
	debug.FreeOSMemory()
	limitBefore, heldBefore := debug.SetMemoryLimit(-1), held()
	job := tinyJob(t)
	job.Data, job.Limits, job.NoEval = "mnist", steps(0), true
	job.Preset.Model.Input = [3]int{1, 28, 28}

	var limit int64
	follow(t, job, func(event Event, _ chan<- Control, _ func()) {
		if event.Setup != nil {
			limit = debug.SetMemoryLimit(-1)
		}
	})
	if total, _, err := limits.Memory(); err != nil || limit == 0 || limit > 2*int64(total) {
		t.Errorf("the heap's limit was %d bytes, with %d of RAM: %v", limit, total, err)
	}
	if after := debug.SetMemoryLimit(-1); after != limitBefore {
		t.Errorf("the limit is left at %d, not %d", after, limitBefore)
	}
	if kept := held() - heldBefore; kept > 20<<20 {
		t.Errorf("%d bytes are still held, of a dataset of 55 MB", kept)
	}
}
