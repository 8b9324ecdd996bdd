// Package hostprobe measures the cores, RAM and disk that this process really gets.
//
// A probe takes about its budget of time, or as long as one valid measurement needs.
// If its context ends first, it returns the context's error. Each wants the machine to
// itself, so run them one at a time. None changes a setting or needs root.
package hostprobe

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"gpubench-tui/internal/text"
)

// ErrWrongResult marks the error of a probe that caught the machine computing or storing wrongly.
// Any other error only means that nothing could be measured.
var ErrWrongResult = errors.New("wrong result")

const wordBytes = 8

// mapMemory returns untouched, page-aligned memory from outside Go's heap, which
// unix.Munmap gives straight back to the system.
func mapMemory(bytes int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("cannot allocate %s of RAM: %w; close other programs, or raise the memory limit",
			text.Bytes(float64(bytes)), err)
	}
	return memory, nil
}

// words views memory as 8-byte values.
func words[T uint64 | float64](memory []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), len(memory)/wordBytes)
}
