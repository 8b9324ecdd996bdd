//go:build !cgo

package cublaslt

import (
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/internal/version"
)

// Open always fails.
func Open(driver.Properties) (*Handle, error) { return nil, version.ErrNoCgo }

// These are never made. They only let their callers compile.
type (
	Handle struct {
		Version  string
		Describe func(Product) (*Matmul, error)
	}
	Matmul struct {
		Algorithms func(int) []Algorithm
		Free       func()
	}
	Algorithm struct {
		String func() string
		Run    func(driver.Stream, Operands) error
	}
)
