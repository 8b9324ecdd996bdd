package engine

import (
	"context"
	"errors"
	"testing"
)

func TestAnInterruptedInspectionIsNoRefusal(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	job := photoJob(t, "")
	for _, when := range []string{"while decoding", "before it starts"} {
		_, err := Inspect(ctx, job, Survey{Whole: true, Progress: func(Phase, Loading) { stop() }})
		if !errors.Is(err, context.Canceled) || errors.Is(err, ErrRefused) {
			t.Errorf("stopped %s: %v", when, err)
		}
	}
	job.Data += "/absent"
	if _, err := Inspect(t.Context(), job, Survey{}); !errors.Is(err, ErrRefused) {
		t.Errorf("without data: %v", err)
	}
}
