//go:build !cgo

package cudnn

import (
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/internal/version"
)

// Open always fails.
func Open(driver.Properties) (*Handle, error) { return nil, version.ErrNoCgo }

// These are never made. They only let their callers compile.
type (
	Handle struct {
		Version  string
		Use      func(driver.Stream) error
		Describe func(Pass, ops.Geometry, dtype.Precision) (*Convolution, error)
	}
	Convolution struct {
		Algorithms func(int) []Algorithm
		Free       func()
	}
	Algorithm struct {
		String func() string
		Run    func(driver.Stream, Operands) error
	}
	Operands struct{ X, Filters, Y, Workspace driver.Pointer }
	Pass     int
)

// The passes.
const (
	Forward Pass = iota
	InputGrad
	FilterGrad
)
