package conformtest

import (
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/presets"
)

// checkContextMemory trains a model so narrow that one head's T x T scores would outweigh all the rest.
// It compares what each further token takes, so that no fixed workspace can hide them.
func checkContextMemory(t *testing.T, device backend.Device) {
	planned := func(context int) float64 {
		model, err := models.NewTransformer(presets.Transformer{
			Family: presets.GPT2, Depth: 2, Heads: 2, KVHeads: 2, Width: 64, Hidden: 256, Context: context, Vocabulary: 65, Dropout: 0.1, Tied: true,
		})
		must(t, err)
		need, err := device.Need(backend.Program{
			Model: model, Optimizer: optim.Config{Kind: optim.Adam}, Passes: []plan.Pass{{Mode: plan.Train, Batch: 1}},
		})
		must(t, err)
		return float64(need.HostBytes + need.DeviceBytes)
	}
	short, long := planned(256), planned(2560)
	early, overall := (planned(512)-short)/256, (long-short)/(2560-256)
	t.Logf("%.0f bytes at a context of 256, and %.0f at 2,560: each further token takes %.0f up to 512, and %.0f overall", short, long, early, overall)
	if !(early > 0 && overall <= 1.25*early) {
		t.Error("memory grows faster than the context")
	}
}
