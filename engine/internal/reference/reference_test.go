package reference_test

import (
	"context"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform/conformtest"
	"gpubench-tui/engine/internal/reference"
)

func TestTraining(t *testing.T) {
	conformtest.RunTraining(t, func(_ context.Context, program backend.Program) (backend.Backend, error) {
		return reference.Open(program), nil
	})
}
