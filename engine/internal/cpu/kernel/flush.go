//go:build (amd64 || arm64) && !noasm

package kernel

import "runtime"

// Flushed calls work with denormal numbers taken as zero, since they would make
// its time depend on the data. That is a setting of the thread, to which the
// goroutine is therefore tied meanwhile.
func Flushed(work func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := readControl()
	writeControl(before | flushDenormals)
	defer writeControl(before)
	work()
}
