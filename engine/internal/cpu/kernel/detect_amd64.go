//go:build !noasm

package kernel

import "github.com/klauspost/cpuid/v2"

func vectorSets() []*Set {
	if !cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3) {
		return nil
	}
	if !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL) {
		return []*Set{&setAVX2}
	}
	return []*Set{&setAVX512, &setAVX2}
}

// flushDenormals is the flush-to-zero and denormals-are-zero bits of MXCSR.
const flushDenormals = 1<<15 | 1<<6
