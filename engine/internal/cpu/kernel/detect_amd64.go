//go:build !noasm

package kernel

import (
	"runtime"

	"github.com/klauspost/cpuid/v2"
)

func vectorSets() []*Set {
	if !cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3) {
		return nil
	}
	if !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ) {
		return []*Set{&setAVX2}
	}
	return []*Set{&setAVX512, &setAVX2}
}

// flushDenormals is the flush-to-zero and denormals-are-zero bits of MXCSR.
const flushDenormals = 1<<15 | 1<<6

// Flushed calls work with denormal numbers taken as zero, since they would make
// its time depend on the data. That is a setting of the thread, to which the
// goroutine is therefore tied meanwhile.
func Flushed(work func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := readMXCSR()
	writeMXCSR(before | flushDenormals)
	defer writeMXCSR(before)
	work()
}
