//go:build !cgo

package nccl

import (
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/internal/version"
)

// Load always fails.
func Load() error { return version.ErrNoCgo }

// Connect always fails.
func Connect([]int) (*Clique, error) { return nil, version.ErrNoCgo }

// Clique is never made. It only lets its callers compile.
type Clique struct {
	Place      func(int, driver.Stream, driver.Pointer, int)
	Sum, Check func() error
	Leave      func(int, bool) error
}
