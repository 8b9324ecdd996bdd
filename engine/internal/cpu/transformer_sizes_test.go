package cpu

import (
	"math/rand/v2"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/engine/internal/weights"
	"gpubench-tui/internal/test/testenv"
	"gpubench-tui/presets"
)

// awkwardModel draws sizes from the least that are legal, and from each side of the kernels' blocks.
func awkwardModel(random *rand.Rand) presets.Transformer {
	pick := func(sizes ...int) int { return sizes[random.IntN(len(sizes))] }
	t := presets.Transformer{
		Family: presets.GPT2, Heads: pick(1, 2, 3), Hidden: pick(1, 2, 17, 49, 257), Context: pick(2, 3, 7, 33),
		Vocabulary: pick(1, 2, 65, 257), Bias: pick(0, 1) == 1, Tied: pick(0, 1) == 1,
	}
	t.KVHeads, t.Width = t.Heads, t.Heads*pick(1, 3, 5, 17)
	if pick(0, 1) == 1 {
		t.Family, t.KVHeads, t.Width = presets.Llama, pick(1, t.Heads), t.Heads*pick(2, 6, 18)
	}
	return t
}

// generated returns the logits that follow a prompt and one more token.
func generated(t *testing.T, b backend.Backend, program backend.Program) []float32 {
	model, pass := program.Model, program.Passes[0]
	must(t, weights.Initial(model, "", 1).To(t.Context(), b))
	streams := make([]int32, pass.Batch*(pass.Tokens+2))
	for i := range streams {
		streams[i] = int32(i * 7 % model.Transformer.Vocabulary)
	}
	for _, work := range []backend.Work{
		{Mode: plan.Generate, Samples: pass.Batch, Tokens: pass.Tokens},
		{Mode: plan.Generate, Samples: pass.Batch, Tokens: 1, Step: ops.Step{Position: uint32(pass.Tokens)}},
	} {
		must(t, b.Write(plan.Streams, ops.Words(streams))) // so that a near tie cannot part two back ends
		must(t, b.Submit(t.Context(), work))
	}
	logits := make([]float32, pass.Batch*model.Logits)
	must(t, b.Read(plan.Logits, logits))
	must(t, b.Close())
	return logits
}

func TestLanguageModelsOfAwkwardSizes(t *testing.T) {
	testenv.Exhaustive(t)
	random := rand.New(rand.NewPCG(1, 2))
	for streams := 1; streams <= maxStreamedTokens+6; streams++ {
		settings := awkwardModel(random)
		training := languageProgram(t, settings, 1+streams%4)
		generating, prompt := training, 1+random.IntN(min(settings.Context-1, 4))
		generating.Model = training.Model.Generating(graph.Generation{Capacity: prompt + 2})
		generating.Passes = []plan.Pass{{Mode: plan.Generate, Batch: streams, Tokens: prompt}, {Mode: plan.Generate, Batch: streams, Tokens: 1}}

		grads, logits := gradients(t, reference.Open(training), training), generated(t, reference.Open(generating), generating)
		for _, device := range All(1 + streams%3) {
			if distance := conform.Distance(device.gradients(t, training), grads); distance > conform.Tolerance {
				t.Errorf("%s, %+v: the gradients are off by %.2g", device.Info().Kernels, settings, distance)
			}
			b, err := device.Open(t.Context(), generating)
			must(t, err)
			if distance := conform.Distance(generated(t, b, generating), logits); distance > conform.Tolerance {
				t.Errorf("%s, %+v: the logits of %d streams are off by %.2g", device.Info().Kernels, settings, streams, distance)
			}
		}
	}
}
