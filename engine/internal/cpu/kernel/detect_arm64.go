//go:build !noasm

package kernel

import "github.com/klauspost/cpuid/v2"

func vectorSets() []*Set {
	if !cpuid.CPU.Supports(cpuid.ASIMD) {
		return nil
	}
	return []*Set{&setNEON}
}

// flushDenormals is the flush-to-zero bit of FPCR.
const flushDenormals = 1 << 24
