package conformtest

import (
	"math"
	"slices"
	"testing"

	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/presets"
)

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

func TestAWrongTransformerIsCaught(t *testing.T) {
	right := languageRuns(t)[3]
	for name, mistake := range map[string]func(*languageRun){
		"no clipping":          func(r *languageRun) { r.Optimizer.Clip = 0 },
		"no weight decay":      func(r *languageRun) { r.Optimizer.WeightDecay = 0 },
		"gains that decay":     func(r *languageRun) { r.Optimizer.Decayed = r.model.Sizes.Len(plan.Params) },
		"a rate that is fixed": func(r *languageRun) { r.Rates = slices.Repeat(r.Rates[2:3], len(r.Rates)) },
	} {
		wrong := right
		mistake(&wrong)
		if c := wrong.train(t, openReference); c.faults == nil {
			t.Errorf("%s passed, with an error of %.2g", name, c.worst)
		}
	}
	for name, mistake := range map[string]func(*presets.Transformer){
		"theta 10% low":   func(s *presets.Transformer) { s.RopeTheta *= 0.9 },
		"epsilon 10% low": func(s *presets.Transformer) { s.NormEpsilon *= 0.9 },
	} {
		wrong, err := right, error(nil)
		mistake(&wrong.Settings)
		wrong.model, err = models.NewTransformer(wrong.Settings)
		must(t, err)
		if c := wrong.write(t, openReference); c.faults == nil {
			t.Errorf("%s passed, with an error of %.2g", name, c.worst)
		}
	}
}
