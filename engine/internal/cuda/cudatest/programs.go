// Package cudatest has the small programs and the spy that the tests of the CUDA layers share.
package cudatest

import (
	"context"
	"strings"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/presets"
)

// T is a test, a benchmark or a property check.
type T interface {
	Helper()
	Fatal(...any)
	Errorf(string, ...any)
}

// Must ends a test at an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantWords checks that an error has all these words.
func WantWords(t T, err error, words ...string) {
	t.Helper()
	for _, want := range words {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}

// Noise returns values between -1 and 1.
func Noise(elements int, seed uint64) []float32 {
	values, key := make([]float32, elements), rng.New(seed, rng.Samples)
	for i := range values {
		values[i] = key.Uniform(uint32(i))
	}
	return values
}

// Training returns a program with one training pass, over a batch of this shape.
func Training(t T, input ops.Shape, define graph.Definition) backend.Program {
	model, err := graph.NewModel(input, define)
	Must(t, err)
	return backend.Program{
		Model: model, Optimizer: optim.Config{Kind: optim.SGD}, Passes: []plan.Pass{{Mode: plan.Train, Batch: input.N}},
	}
}

// SmallBatch is that of Small and Dropout.
const SmallBatch = 4

// Small trains a convolution, a batch norm and a dense layer.
func Small(t T) backend.Program {
	return Training(t, ops.Shape{N: SmallBatch, H: 6, W: 6, C: 1}, func(b *graph.Builder, x graph.Value) graph.Value {
		x = b.BatchNorm("norm", b.Conv("conv", x, ops.Square(3, 1, 0), graph.Linear{Outputs: 4}), 1e-3, true)
		return b.Dense("head", x, graph.Linear{Outputs: 3, Bias: true})
	})
}

// Dropout trains with dropout and Adam, which both depend on the step's number. It has a pass for a short batch too.
func Dropout(t T) backend.Program {
	program := Training(t, ops.Shape{N: SmallBatch, H: 1, W: 1, C: 8}, func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Dense("head", b.Dropout("drop", x, 0.3), graph.Linear{Outputs: 3, Bias: true})
	})
	program.Optimizer = optim.Config{Kind: optim.Adam, Momentum: 0.9, Decay: 0.999, Epsilon: 1e-8}
	program.Passes = append(program.Passes, plan.Pass{Mode: plan.Train, Batch: SmallBatch - 1})
	return program
}

// Preset trains a built-in preset.
func Preset(t T, name string, batch int) backend.Program {
	preset, err := presets.Load(name)
	Must(t, err)
	model, err := models.New(preset, models.Sample(preset), preset.Data.Classes)
	Must(t, err)
	return backend.Program{Model: model, Optimizer: models.Optimizer(preset, model), Passes: []plan.Pass{{Mode: plan.Train, Batch: batch}}}
}

// Language trains a small GPT-2 with dropout and clipped AdamW, and can generate streams as long as its context.
func Language(t T) backend.Program {
	model, err := models.NewTransformer(presets.Transformer{
		Family: presets.GPT2, Depth: 1, Heads: 1, KVHeads: 1, Width: 8, Hidden: 16, Context: 8, Vocabulary: 20,
		Bias: true, Tied: true, Dropout: 0.2, NormEpsilon: 1e-5,
	})
	Must(t, err)
	return backend.Program{
		Model: model.Generating(graph.Generation{Capacity: model.Input.W, Temperature: 1}), Passes: []plan.Pass{{Mode: plan.Train, Batch: SmallBatch}},
		Optimizer: optim.Config{
			Kind: optim.Adam, Momentum: 0.9, Decay: 0.99, Epsilon: 0.01, WeightDecay: 0.1, Decayed: model.MatrixBytes / plan.WordBytes, Clip: 0.1,
		},
	}
}

// Bigram is an embedding and a head, which the emulator can run on many tokens.
func Bigram(t T, vocabulary, context int, pass plan.Pass) backend.Program {
	model, err := graph.NewLanguageModel(presets.Transformer{Context: context, Vocabulary: vocabulary}, func(b *graph.Builder, tokens graph.Value) graph.Value {
		x, table := b.Embed("tokens", "", tokens, vocabulary, 8)
		return b.Head("head", x, tokens, table, false)
	})
	Must(t, err)
	return backend.Program{
		Model: model.Generating(graph.Generation{Capacity: context, Temperature: 0.9}), Optimizer: optim.Config{Kind: optim.SGD}, Passes: []plan.Pass{pass},
	}
}

// Tokens returns random tokens of a language model, as words.
func Tokens(program backend.Program, count int, seed uint64) []float32 {
	tokens, key := make([]int32, count), rng.New(seed, rng.Samples)
	for i := range tokens {
		tokens[i] = int32(key.Below(uint32(i), program.Model.Transformer.Vocabulary))
	}
	return ops.Words(tokens)
}

// Step returns a training step on noise.
func Step(program backend.Program, batch int) backend.Work {
	labels := batch * program.Model.Labels()
	work := backend.Work{
		Input: Noise(batch*program.Model.Input.SampleLen(), 1), Samples: batch, Labels: make([]int32, labels),
		Step: ops.Step{Scale: 1 / float32(labels)}, Rates: optim.Rates{Step: 0.1},
	}
	if program.Model.Transformer != nil {
		work.Input, work.Labels, work.Rates = Tokens(program, labels, 1), ops.Ints(Tokens(program, labels, 2)), program.Optimizer.At(0.1, 0)
	}
	return work
}

// Generate fills some streams of a Language after a random prompt of two tokens. It returns those of the first GPU, which has so many.
func Generate(t T, b backend.Backend, program backend.Program, streams, own int) []int32 {
	const prompt = 2
	capacity := program.Model.Input.W
	words := Tokens(program, own*capacity, 3)
	Must(t, b.Write(plan.Streams, words[:len(words)-capacity+prompt]))
	work := backend.Work{Mode: plan.Generate, Samples: streams, Tokens: prompt, Step: ops.Step{Scale: 1}}
	for ; int(work.Step.Position)+work.Tokens < capacity; work.Tokens = 1 {
		Must(t, b.Submit(context.Background(), work))
		work.Step.Number, work.Step.Position = work.Step.Number+1, work.Step.Position+uint32(work.Tokens)
	}
	Must(t, b.Read(plan.Streams, words))
	_, err := b.Collect(nil)
	Must(t, err)
	return ops.Ints(words)
}

// After returns the start of a space as it is after one step from random weights, and closes the back end.
func After(t T, b backend.Backend, program backend.Program, work backend.Work, space plan.Space, elements int) []float32 {
	params := Noise(program.Model.Sizes.Len(plan.Params), 2)
	for i := range params {
		params[i] /= 4
	}
	Must(t, b.Write(plan.Params, params))
	_, err := backend.Do(context.Background(), b, work)
	Must(t, err)
	values := make([]float32, elements)
	Must(t, b.Read(space, values))
	Must(t, b.Close())
	return values
}
