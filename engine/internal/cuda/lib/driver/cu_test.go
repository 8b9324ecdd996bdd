//go:build cu

package driver

import (
	"errors"
	"testing"

	"gpubench-tui/internal/test/emulator"
)

// cu's init ends a process that has no GPU, so start this test, alone, with scripts/with-emulated-gpu.
func TestCuIsTheBinding(t *testing.T) {
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_FAIL=cuDevicePrimaryCtxRetain:1:700") {
		return
	}
	d := must(Open())
	_, isCu := d.(gorgonia)
	if _, hasGraphs := d.(Graphs); !isCu || hasGraphs {
		t.Errorf("the driver is a %T; it has graphs: %v", d, hasGraphs)
	}
	if failure, ok := errors.AsType[*Error](d.Bind(0)); !ok || !failure.Sticky() || failure.Text != "IllegalAddress" {
		t.Errorf("a fault came as %v", failure)
	}
}
