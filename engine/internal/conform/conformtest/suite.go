// Package conformtest is the test suite that every back end must pass.
package conformtest

import (
	"context"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
)

// opener is the Open of a backend.Device.
type opener func(context.Context, backend.Program) (backend.Backend, error)

// Run checks a device against the reference on every op case, and then its training against PyTorch's.
func Run(t *testing.T, device backend.Device) {
	for _, c := range conform.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			if _, err := c.Check(t.Context(), device); err != nil {
				t.Error(err)
			}
		})
	}
	runTraining(t, device.Open)
	t.Run("memory by context", func(t *testing.T) { checkContextMemory(t, device) })
}

// runTraining checks that a back end trains and writes as PyTorch does, and keeps the
// promises of Submit. It holds for the reference too.
func runTraining(t *testing.T, open opener) {
	all := recordings(t)
	for _, r := range all {
		t.Run("PyTorch "+r.Name, func(t *testing.T) { r.follow(t, open).report(t) })
	}
	for _, r := range languageRuns(t) {
		t.Run("Hugging Face "+r.Name+" training", func(t *testing.T) { r.train(t, open).report(t) })
		t.Run("Hugging Face "+r.Name+" writing", func(t *testing.T) { r.write(t, open).report(t) })
	}
	t.Run("queued work", func(t *testing.T) { all[0].checkQueue(t, open) })
	t.Run("abandoned work", func(t *testing.T) { all[0].checkAbandoned(t, open) })
}
