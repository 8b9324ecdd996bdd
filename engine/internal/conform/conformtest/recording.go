package conformtest

import (
	"bytes"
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

// testdata is written by generate.py. It is embedded because the suite runs
// in the folders of the back ends.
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

func recordings(t *testing.T) []recording {
	lines, err := testdata.ReadFile("testdata/runs.jsonl")
	must(t, err)
	var all []recording
	for line := range bytes.Lines(lines) {
		var r recording
		must(t, json.Unmarshal(line, &r))
		r.model, err = graph.NewModel(sample, network(r.Logits))
		must(t, err)
		all = append(all, r)
	}
	return all
}

func (r recording) evaluation() backend.Work {
	return r.batch(plan.Infer, len(r.Losses), len(r.Evaluation)/r.Logits)
}

// start opens a back end that holds the recording's first weights.
func (r recording) start(t *testing.T, open opener) backend.Backend {
	b, err := open(t.Context(), backend.Program{
		Model: r.model, Seed: r.Seed, Optimizer: r.Optimizer,
		Passes: []plan.Pass{r.step(0).Pass(), r.evaluation().Pass()},
	})
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	r.load(t, b, fmt.Sprint("start-", r.Logits))
	return b
}

// load gives a back end one of PyTorch's state dicts.
func (r recording) load(t *testing.T, b backend.Backend, name string) {
	file, err := testdata.ReadFile("testdata/" + name + ".safetensors")
	must(t, err)
	w, err := weights.Decode(t.Context(), file, r.model)
	must(t, err)
	must(t, w.To(t.Context(), b))
}

// saved returns one space of a state dict, in our layout.
func (r recording) saved(t *testing.T, name string, space plan.Space) []float32 {
	holder := reference.Open(backend.Program{Model: r.model})
	r.load(t, holder, name)
	return read(t, holder, space, r.model.Sizes.Len(space))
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
