// Package weights draws a model's first weights, and saves and loads them as
// safetensors files with the names and layouts of PyTorch and Hugging Face.
package weights

import (
	"context"
	"io"
	"math"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/plan"
)

// chunkLen is how many values are drawn or read between looks at the context: a few milliseconds' worth.
const chunkLen = 1 << 20

// spaces lists the spaces that hold a model's weights.
func spaces(model *graph.Model) (used []plan.Space) {
	for _, space := range []plan.Space{plan.Params, plan.Running} {
		if model.Sizes[space] > 0 {
			used = append(used, space)
		}
	}
	return used
}

// Source is weights that are still to be drawn or read, and so take no memory yet.
type Source struct {
	// Notes are sentences that the user should see.
	Notes []string

	model *graph.Model
	// fill sets a space that is zero.
	fill func(ctx context.Context, space plan.Space, values []float32) error
	file io.Closer
}

// To gives the weights to a back end that has just been opened.
func (s Source) To(ctx context.Context, b backend.Backend) error {
	for _, space := range spaces(s.model) {
		err := backend.Fill(b, space, s.model.Sizes.Len(space), func(values []float32) error { return s.fill(ctx, space, values) })
		if err != nil {
			return err
		}
	}
	return nil
}

// Close lets go of the source's file, if it has one.
func (s Source) Close() {
	if s.file != nil {
		_ = s.file.Close() // it has only been read
	}
}

// Weights is a model's parameters and running statistics, in our layout.
type Weights struct {
	model  *graph.Model
	spaces map[plan.Space][]float32
}

// From returns a back end's weights, which may be its own memory: they last until its next call.
func From(b backend.Backend, model *graph.Model) (w Weights, err error) {
	w = Weights{model: model, spaces: map[plan.Space][]float32{}}
	for _, space := range spaces(model) {
		if w.spaces[space], err = backend.View(b, space, model.Sizes.Len(space)); err != nil {
			return Weights{}, err
		}
	}
	return w, nil
}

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
