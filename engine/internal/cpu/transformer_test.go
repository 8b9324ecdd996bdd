package cpu

import (
	"slices"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/internal/test/testenv"
	"gpubench-tui/presets"
)

func languageProgram(t *testing.T, settings presets.Transformer, batch int) backend.Program {
	settings.Depth, settings.NormEpsilon, settings.RopeTheta = 1, 1e-5, 1e4
	model, err := models.NewTransformer(settings)
	must(t, err)
	return backend.Program{
		Model: model, Optimizer: optim.Config{Kind: optim.Adam, Momentum: 0.9, Decay: 0.99, Epsilon: 1e-8, Clip: 1}, Passes: []plan.Pass{{Batch: batch}},
	}
}

var busyLlama = presets.Transformer{Family: presets.Llama, Heads: 4, KVHeads: 2, Width: 72, Hidden: 100, Context: 70, Vocabulary: 500, Dropout: 0.1, Tied: true}

func TestLanguageModelsBeyondOneBlock(t *testing.T) {
	testenv.Exhaustive(t)
	for name, settings := range map[string]presets.Transformer{
		"long sums, packed in each task": {Family: presets.GPT2, Heads: 2, KVHeads: 2, Width: 130, Hidden: 801, Context: 53, Vocabulary: 900, Bias: true, Tied: true},
		"many tokens and keys":           {Family: presets.Llama, Heads: 2, KVHeads: 1, Width: 12, Hidden: 9, Context: 421, Vocabulary: 7, Bias: true, Dropout: 0.1},
		"many positions":                 {Family: presets.GPT2, Heads: 1, KVHeads: 1, Width: 100, Hidden: 5, Context: 170, Vocabulary: 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := languageProgram(t, settings, 2)
			want := gradients(t, reference.Open(program), program)
			for _, device := range All(3) {
				got := device.gradients(t, program)
				for _, stored := range program.Model.Stored {
					if distance := conform.Distance(stored.In(got), stored.In(want)); distance > conform.Tolerance {
						t.Errorf("%s: the gradient of %s is off by %.2g", device.Info().Kernels, stored.Layer, distance)
					}
				}
			}
		})
	}
}

func TestALanguageModelDoesNotDependOnThreads(t *testing.T) {
	program := languageProgram(t, busyLlama, 3)
	want := New(1).gradients(t, program)
	for _, threads := range []int{2, 64} {
		if !slices.Equal(New(threads).gradients(t, program), want) {
			t.Errorf("%d threads differ from one", threads)
		}
	}
}

func TestALanguageModelAllocatesNothing(t *testing.T) {
	program := languageProgram(t, busyLlama, 2)
	program.Model = program.Model.Generating(graph.Generation{Capacity: 9, Temperature: 1})
	m, training := openTraining(t, New(2), program)
	for _, work := range []backend.Work{training, {Mode: plan.Generate, Samples: 2, Tokens: 5}, {Mode: plan.Generate, Samples: 2, Tokens: 1, Step: ops.Step{Position: 5}}} {
		if allocations := testing.AllocsPerRun(3, func() { must(t, m.Submit(t.Context(), work)) }); allocations > 0 {
			t.Errorf("%+v allocates %v times", work.Pass(), allocations)
		}
	}
}

func TestTheLossHoldsOnlyAPieceOfTheLogits(t *testing.T) {
	const batch, context, vocabulary = 64, 1024, 50257
	program := languageProgram(t, presets.Transformer{Family: presets.GPT2, Heads: 1, KVHeads: 1, Width: 8, Hidden: 8, Context: context, Vocabulary: vocabulary}, batch)
	need, err := New(2).Need(program)
	must(t, err)
	if all := int64(batch * context * vocabulary * floatBytes); need.HostBytes > all/20 {
		t.Errorf("it needs %d bytes, and all the logits would take %d", need.HostBytes, all)
	}
}
