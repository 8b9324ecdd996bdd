package conformtest

import (
	"context"
	"math"
	"slices"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/reference"
)

func openReference(_ context.Context, program backend.Program) (backend.Backend, error) {
	return reference.Open(program), nil
}

func TestTheReferenceTrainsAsPyTorchDoes(t *testing.T) { runTraining(t, openReference) }

func TestWrongSettingsAreCaught(t *testing.T) {
	mistakes := map[string]func(*recording){
		"momentum 0.1% low":    func(r *recording) { r.Optimizer.Momentum *= 0.999 },
		"decay 0.1% low":       func(r *recording) { r.Optimizer.Decay *= 0.999 },
		"epsilon 1% low":       func(r *recording) { r.Optimizer.Epsilon *= 0.99 },
		"a rate that is fixed": func(r *recording) { r.Rates = slices.Repeat(r.Rates[:1], len(r.Rates)) },
		"a rate that is NaN":   func(r *recording) { r.Rates = slices.Repeat([]float64{math.NaN()}, len(r.Rates)) },
	}
	for _, right := range recordings(t) {
		for name, mistake := range mistakes {
			wrong := right
			mistake(&wrong)
			if wrong.Optimizer == right.Optimizer && slices.Equal(wrong.Rates, right.Rates) {
				continue // this optimizer has no such setting
			}
			t.Run(right.Name+" with "+name, func(t *testing.T) {
				t.Parallel()
				if c := wrong.follow(t, openReference); c.faults == nil {
					t.Errorf("it passed, with an error of %.2g", c.worst)
				}
			})
		}
	}
}
