package conformtest

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/reference"
	"gpubench-tui/engine/internal/weights"
)

// testdata is written by the Python files beside it. It is embedded because the
// suite runs in the folders of the back ends.
//
//go:embed testdata
var testdata embed.FS

// recording is one training run of the network in PyTorch.
type recording struct {
	Name      string
	Seed      uint64
	Logits    int
	Optimizer optim.Config
	// Batches, Rates and Losses have a value for each step.
	Batches []int
	Rates   []float64
	Losses  []float32
	// Evaluation is the logits of one more batch, in evaluation mode.
	Evaluation []float32

	model *graph.Model
}

// records reads a file of testdata that has one on each line.
func records[T any](t *testing.T, name string) (all []T) {
	lines, err := testdata.ReadFile("testdata/" + name)
	must(t, err)
	for line := range bytes.Lines(lines) {
		var record T
		must(t, json.Unmarshal(line, &record))
		all = append(all, record)
	}
	return all
}

func recordings(t *testing.T) []recording {
	all := records[recording](t, "runs.jsonl")
	for i, r := range all {
		model, err := graph.NewModel(sample, network(r.Logits))
		must(t, err)
		all[i].model = model
	}
	return all
}

func (r recording) evaluation() backend.Work {
	return r.batch(plan.Infer, len(r.Losses), len(r.Evaluation)/r.Logits)
}

// start opens a back end that holds the recording's first weights.
func (r recording) start(t *testing.T, open opener) backend.Backend {
	return start(t, open, fmt.Sprint("start-", r.Logits), backend.Program{
		Model: r.model, Seed: r.Seed, Optimizer: r.Optimizer,
		Passes: []plan.Pass{r.step(0).Pass(), r.evaluation().Pass()},
	})
}

// start opens a back end, and gives it one of PyTorch's state dicts.
func start(t *testing.T, open opener, name string, program backend.Program) backend.Backend {
	b, err := open(t.Context(), program)
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	file, err := testdata.ReadFile("testdata/" + name + ".safetensors")
	must(t, err)
	source, err := weights.Decode(t.Context(), file, program.Model)
	must(t, err)
	must(t, source.To(t.Context(), b))
	return b
}

func openReference(_ context.Context, program backend.Program) (backend.Backend, error) {
	return reference.Open(program), nil
}

// saved returns one space of a state dict, in our layout.
func saved(t *testing.T, model *graph.Model, name string, space plan.Space) []float32 {
	return read(t, start(t, openReference, name, backend.Program{Model: model}), space, model.Sizes.Len(space))
}

func read(t *testing.T, b backend.Backend, space plan.Space, elements int) []float32 {
	t.Helper()
	values := make([]float32, elements)
	must(t, b.Read(space, values))
	return values
}

func do(t *testing.T, b backend.Backend, work backend.Work) backend.Outcome {
	t.Helper()
	outcome, err := backend.Do(t.Context(), b, work)
	must(t, err)
	return outcome
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
