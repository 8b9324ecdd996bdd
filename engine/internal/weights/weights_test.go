package weights

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/reference"
)

// newModel has a tensor of every role: a 3x4 kernel over 2 channels, batch
// norm, and a dense layer on the 2x4 image that they leave.
func newModel(tb testing.TB, filters, units int) *graph.Model {
	model, err := graph.NewModel(ops.Shape{N: 1, H: 4, W: 7, C: 2}, func(b *graph.Builder, x graph.Value) graph.Value {
		window := ops.Window{Height: 3, Width: 4, StrideH: 1, StrideW: 1}
		x = b.Conv("conv1", x, window, graph.Linear{Outputs: filters, Bias: true})
		return b.Dense("fc1", b.BatchNorm("bn1", x, 1e-5, true), graph.Linear{Outputs: units, Bias: true})
	})
	must(tb, err)
	return model
}

func oneTensor(tb testing.TB, weights int) *graph.Model {
	model, err := graph.NewModel(ops.Shape{N: 1, H: 1, W: 1, C: weights / 2}, func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Dense("fc1", x, graph.Linear{Outputs: 2})
	})
	must(tb, err)
	return model
}

// named returns the values of one of PyTorch's tensors, in our order.
func (w Weights) named(name string) []float32 {
	all := entries(w.model)
	e := all[slices.IndexFunc(all, func(e entry) bool { return e.name == name })]
	return e.in(w.spaces[e.space])
}

func (w Weights) values(stored graph.Stored) []float32 { return stored.In(w.spaces[stored.Space]) }

func zeroed(model *graph.Model) Weights {
	w, _ := From(reference.Open(backend.Program{Model: model}), model) // the reference cannot fail
	return w
}

// taken returns a source's weights, by way of a back end.
func taken(source Source, err error) (Weights, error) {
	if err != nil {
		return Weights{}, err
	}
	defer source.Close()
	holder := reference.Open(backend.Program{Model: source.model})
	if err := source.To(context.Background(), holder); err != nil {
		return Weights{}, err
	}
	return From(holder, source.model)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func initial(t *testing.T, model *graph.Model, method string, seed uint64) Weights {
	w, err := taken(Initial(model, method, seed), nil)
	must(t, err)
	return w
}

func TestInitialWeightsFillTheirBounds(t *testing.T) {
	model := newModel(t, 500, 300)
	const convIn, convOut, denseIn, denseOut = 2 * 3 * 4, 500 * 3 * 4, 500 * 2 * 4, 300
	for method, bounds := range map[string]map[string]float64{
		"torch": {
			"conv1.weight": 1 / math.Sqrt(convIn), "conv1.bias": 1 / math.Sqrt(convIn),
			"fc1.weight": 1 / math.Sqrt(denseIn), "fc1.bias": 1 / math.Sqrt(denseIn),
		},
		"glorot": {
			"conv1.weight": math.Sqrt(6.0 / (convIn + convOut)), "conv1.bias": 0,
			"fc1.weight": math.Sqrt(6.0 / (denseIn + denseOut)), "fc1.bias": 0,
		},
		"he": {
			"conv1.weight": math.Sqrt(6.0 / convIn), "conv1.bias": 0,
			"fc1.weight": math.Sqrt(6.0 / denseIn), "fc1.bias": 0,
		},
	} {
		w := initial(t, model, method, 1)
		for name, bound := range bounds {
			values := w.named(name)
			// The odds of no draw landing this near an end are e^-10.
			least := bound * (1 - 20/float64(len(values)))
			for _, end := range []float32{-slices.Min(values), slices.Max(values)} {
				if !(float64(end) >= least && end <= float32(bound)) {
					t.Errorf("%s: %s reaches %g, and its bound is %g", method, name, end, bound)
				}
			}
		}
		for name, want := range map[string]float32{"bn1.weight": 1, "bn1.bias": 0, "bn1.running_mean": 0, "bn1.running_var": 1} {
			if values := w.named(name); slices.Min(values) != want || slices.Max(values) != want {
				t.Errorf("%s: %s is not all %g", method, name, want)
			}
		}
	}
}

func TestInitialWeightsFollowTheSeed(t *testing.T) {
	model := newModel(t, 5, 3)
	w := initial(t, model, "torch", 1)
	if !reflect.DeepEqual(w.spaces, initial(t, model, "torch", 1).spaces) {
		t.Error("one seed gave two sets of weights")
	}
	if reflect.DeepEqual(w.spaces, initial(t, model, "torch", 2).spaces) {
		t.Error("two seeds gave one set of weights")
	}
	if slices.Equal(w.named("conv1.weight")[:5], w.named("conv1.bias")) {
		t.Error("two tensors drew the same numbers")
	}
}

// endsLater is a context that has ended from its second Err on.
type endsLater struct {
	context.Context
	asked int
}

func (c *endsLater) Err() error {
	if c.asked++; c.asked > 1 {
		return context.Canceled
	}
	return nil
}

func TestAStopIsAnsweredWithinATensor(t *testing.T) {
	model := oneTensor(t, 2*chunkLen)
	path, file := filepath.Join(t.TempDir(), "w"), encode(t, zeroed(model))
	must(t, os.WriteFile(path, file, 0o600))
	loaded, err := Load(t.Context(), path, model)
	must(t, err)
	defer loaded.Close()
	holder := reference.Open(backend.Program{Model: model})
	drawing := Initial(model, "torch", 1).To(&endsLater{Context: t.Context()}, holder)
	reading := loaded.To(&endsLater{Context: t.Context()}, holder)
	_, loading := Load(&endsLater{Context: t.Context()}, path, model)
	for what, err := range map[string]error{"drawing": drawing, "reading": reading, "loading": loading} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s gave %v", what, err)
		}
	}
}
