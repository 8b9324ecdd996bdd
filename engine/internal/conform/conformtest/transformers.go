package conformtest

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/presets"
)

// transformerTolerance is wider than a classifier's, as a GPU's exponentials and sines are approximate, and parts of
// Hugging Face's Llama are in float32 whatever its type.
const transformerTolerance = 1e-4

// languageRun is what one of Hugging Face's models wrote, and then how it trained. See generate_transformers.py.
type languageRun struct {
	Name      string
	Settings  presets.Transformer
	Optimizer optim.Config
	// Batches, Rates and Losses have a value for each step. A batch is windows, each with a token beyond the context.
	Batches [][][]int32
	Rates   []float64
	Losses  []float32
	// Streams are Prompt tokens and then the likeliest ones. Logits are those that chose the last of each.
	Prompt  int
	Streams [][]int32
	Logits  [][]float32

	model *graph.Model
}

func languageRuns(t *testing.T) []languageRun {
	all := records[languageRun](t, "transformers/runs.jsonl")
	for i, r := range all {
		model, err := models.NewTransformer(r.Settings)
		must(t, err)
		all[i].model, all[i].Optimizer.Decayed = model, model.MatrixBytes/plan.WordBytes
	}
	return all
}

func (r languageRun) file(stage string) string { return "transformers/" + stage + "-" + r.Name }

func (r languageRun) step(step int) backend.Work {
	work := backend.Work{Mode: plan.Train, Samples: len(r.Batches[step]), Rates: r.Optimizer.At(r.Rates[step], uint32(step))}
	for _, window := range r.Batches[step] {
		work.Input, work.Labels = append(work.Input, ops.Words(window[:len(window)-1])...), append(work.Labels, window[1:]...)
	}
	work.Step = ops.Step{Number: uint32(step), Scale: 1 / float32(len(work.Labels))}
	return work
}

// train repeats the training on a back end.
func (r languageRun) train(t *testing.T, open opener) comparison {
	c, evaluation := comparison{tolerance: transformerTolerance}, r.step(0)
	evaluation.Mode = plan.Infer
	b := start(t, open, r.file("start"), backend.Program{
		Model: r.model, Optimizer: r.Optimizer, Passes: []plan.Pass{r.step(0).Pass(), evaluation.Pass()},
	})
	c.add("the loss in evaluation", []float32{do(t, b, evaluation).Loss}, r.Losses[:1])
	compare := func(what, stage string, space plan.Space) {
		want := saved(t, r.model, r.file(stage), plan.Params)
		c.addTensors(r.model, what, plan.Params, read(t, b, space, len(want)), want)
	}
	for step := range r.Losses {
		if c.addLoss(r.Losses, step, do(t, b, r.step(step)).Loss); step == 0 {
			compare("the first gradient", "gradients", plan.Grads)
		}
	}
	compare("the last weights", "end", plan.Params)
	return c
}

// write repeats the writing on a back end: one pass over the prompts, and then one for each token.
func (r languageRun) write(t *testing.T, open opener) comparison {
	count, capacity := len(r.Streams), len(r.Streams[0])
	work := backend.Work{Mode: plan.Generate, Samples: count, Tokens: r.Prompt, Step: ops.Step{Scale: 1 / float32(count)}}
	b := start(t, open, r.file("start"), backend.Program{
		Model:  r.model.Generating(graph.Generation{Capacity: capacity}),
		Passes: []plan.Pass{work.Pass(), {Mode: plan.Generate, Batch: count, Tokens: 1}},
	})
	prompts := make([]int32, count*capacity)
	for i, stream := range r.Streams {
		copy(prompts[i*capacity:], stream[:r.Prompt])
	}
	must(t, b.Write(plan.Streams, ops.Words(prompts)))
	for length := r.Prompt; length < capacity; length++ {
		do(t, b, work)
		work.Step.Number, work.Step.Position, work.Tokens = work.Step.Number+1, uint32(length), 1
	}

	c := comparison{tolerance: transformerTolerance}
	streams, logits := ops.Ints(read(t, b, plan.Streams, len(prompts))), read(t, b, plan.Logits, count*r.model.Logits)
	for i, want := range r.Streams {
		if got := streams[i*capacity:][:capacity]; !slices.Equal(got, want) {
			c.faults = errors.Join(c.faults, fmt.Errorf("stream %d is %v, and Hugging Face's is %v", i, got, want))
		}
		c.add(fmt.Sprintf("the last logits of stream %d", i), logits[i*r.model.Logits:][:r.Settings.Vocabulary], r.Logits[i])
	}
	return c
}
