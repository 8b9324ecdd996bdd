//go:build (amd64 || arm64) && !noasm

package kernel

import (
	"math"
	"runtime"
	"testing"
)

func TestDenormalsAreFlushedOnlyMeanwhile(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, set := range Sets() {
		double := func() uint32 {
			tiny := Matrix{Data: []float32{math.Float32frombits(1)}}
			(&Unit{Set: set}).Run(Add, 1, 1, tiny, tiny, tiny)
			return math.Float32bits(tiny.Data[0])
		}
		var within uint32
		Flushed(func() { within = double() })
		if after := double(); within != 0 || after != 2 {
			t.Errorf("%s: twice the least number has bits %d within and %d after, not 0 and 2", set.Name, within, after)
		}
	}
}
