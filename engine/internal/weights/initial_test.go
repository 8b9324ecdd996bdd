package weights

import (
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/models"
	"gpubench-tui/presets"
)

func transformer(tb testing.TB, settings presets.Transformer) *graph.Model {
	model, err := models.NewTransformer(settings)
	must(tb, err)
	return model
}

func TestATransformerStartsAsGPT2Does(t *testing.T) {
	for _, family := range []string{presets.GPT2, presets.Llama} {
		model := transformer(t, presets.Transformer{
			Family: family, Depth: 2, Heads: 2, KVHeads: 2, Width: 128, Hidden: 130, Context: 120, Vocabulary: 131, Bias: true, RopeTheta: 100,
		})
		w, residual := initial(t, model, "", 1), 0
		for _, stored := range model.Stored {
			values := w.values(stored)
			if want, constant := map[graph.Role]float32{graph.Gain: 1, graph.Bias: 0}[stored.Role]; constant {
				if slices.Min(values) != want || slices.Max(values) != want {
					t.Errorf("%s is not all %g", stored.Layer, want)
				}
				continue
			}
			values, padding := values[:stored.Shape.Len()], values[stored.Shape.Len():]
			if slices.ContainsFunc(padding, func(v float32) bool { return v != 0 }) {
				t.Errorf("the padding of %s is not zero", stored.Layer)
			}
			want := 0.02
			if stored.Role == graph.DenseWeights && stored.Shape.N == 128 {
				want, residual = 0.01, residual+1
			}
			var moments [5]float64
			for _, v := range values {
				z := float64(v) / want
				moments[1], moments[2], moments[4] = moments[1]+z, moments[2]+z*z, moments[4]+z*z*z*z
			}
			n := float64(len(values))
			if math.Abs(moments[1]/n) > 0.04 || math.Abs(moments[2]/n-1) > 0.05 || math.Abs(moments[4]/n-3) > 0.4 {
				t.Errorf("%s is not normal with deviation %g: its moments are %.3g, %.3g and %.3g", stored.Layer, want, moments[1]/n, moments[2]/n, moments[4]/n)
			}
		}
		if residual != 4 || !strings.HasSuffix(model.Stored[len(model.Stored)-1].Layer, "lm_head") {
			t.Errorf("%s has %d residual projections, or no head of its own", family, residual)
		}
	}
}

func TestInitialWeightsDoNotDependOnThreads(t *testing.T) {
	model := transformer(t, presets.Transformer{
		Family: presets.GPT2, Depth: 1, Heads: 1, KVHeads: 1, Width: 64, Hidden: 8, Context: 4, Vocabulary: chunkLen/64 + 5, Tied: true,
	})
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone := initial(t, model, "", 1)
	runtime.GOMAXPROCS(3)
	if !reflect.DeepEqual(alone.spaces, initial(t, model, "", 1).spaces) {
		t.Error("three threads drew other weights than one")
	}
	if table := alone.values(model.Stored[0]); slices.Equal(table[:64], table[chunkLen:][:64]) {
		t.Error("two chunks drew the same numbers")
	}
}
