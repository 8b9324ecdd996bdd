//go:build !cgo

package driver

import "gpubench-tui/internal/version"

// Open always fails, so nothing else in the layers above is reached.
func Open() (Driver, error) { return nil, version.ErrNoCgo }

// Error is a failed call to the driver, which this build never makes.
type Error struct {
	error
	Sticky, OutOfMemory, Taken func() bool
}
