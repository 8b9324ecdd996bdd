// Package heap measures how much memory a piece of work allocates, for tests that put a bound on it.
package heap

import (
	"runtime"
	"testing"
)

// Allocated returns the bytes that the whole process allocates during work, whether or not they are freed again.
func Allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// Within fails the test if work allocates more than limitBytes. The test must not be parallel.
func Within(tb testing.TB, limitBytes int, work func()) {
	tb.Helper()
	if used := Allocated(work); used > limitBytes {
		tb.Fatalf("allocated %d bytes, over the limit of %d", used, limitBytes)
	}
}
