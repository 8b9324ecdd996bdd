// Package conformtest is the test suite that every back end must pass.
package conformtest

import (
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
)

// Run checks a device against the reference on every op case.
func Run(t *testing.T, device backend.Device) {
	for _, c := range conform.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			if _, err := c.Check(t.Context(), device); err != nil {
				t.Error(err)
			}
		})
	}
}
