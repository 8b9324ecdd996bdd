package cpu

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"gpubench-tui/internal/platform"
	"gpubench-tui/internal/text"
)

const floatBytes = 4

// allocate returns zeroed memory from outside Go's heap, where it does not
// raise the collector's target, and where running out is an error.
func allocate(elements int) ([]float32, error) {
	bytes, err := unix.Mmap(-1, 0, elements*floatBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("allocating %s of RAM: %w; use a smaller batch or model", text.Bytes(float64(elements*floatBytes)), err)
	}
	platform.AdviseHugePages(bytes)
	return unsafe.Slice((*float32)(unsafe.Pointer(&bytes[0])), elements), nil
}

// release returns to the system what allocate gave.
func release(memory []float32) error {
	if len(memory) == 0 {
		return nil
	}
	return unix.Munmap(unsafe.Slice((*byte)(unsafe.Pointer(&memory[0])), len(memory)*floatBytes))
}
