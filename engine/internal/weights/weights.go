// Package weights draws a model's first weights, and saves and loads them as
// safetensors files with PyTorch's names and layouts.
package weights

import (
	"math"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/plan"
)

// chunkLen is how many values are drawn or read between looks at the context: a few milliseconds' worth.
const chunkLen = 1 << 20

// Weights is a model's parameters and running statistics, in our layout.
type Weights struct {
	model  *graph.Model
	spaces map[plan.Space][]float32
}

func zeroed(model *graph.Model) Weights {
	w := Weights{model: model, spaces: map[plan.Space][]float32{}}
	for _, stored := range model.Stored {
		if w.spaces[stored.Space] == nil {
			w.spaces[stored.Space] = make([]float32, model.Sizes.Len(stored.Space))
		}
	}
	return w
}

func (w Weights) values(stored graph.Stored) []float32 { return stored.In(w.spaces[stored.Space]) }

// Finite says whether no weight is NaN or infinite.
func (w Weights) Finite() bool {
	for _, values := range w.spaces {
		for _, value := range values {
			if !(math.Abs(float64(value)) <= math.MaxFloat32) {
				return false
			}
		}
	}
	return true
}

// From copies a back end's weights to the host.
func From(b backend.Backend, model *graph.Model) (Weights, error) {
	w := zeroed(model)
	return w, w.each(b.Read)
}

// To gives the weights to a back end.
func (w Weights) To(b backend.Backend) error { return w.each(b.Write) }

func (w Weights) each(transfer func(plan.Space, []float32) error) error {
	for space, values := range w.spaces {
		if err := transfer(space, values); err != nil {
			return err
		}
	}
	return nil
}
