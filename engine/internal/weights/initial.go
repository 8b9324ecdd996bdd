package weights

import (
	"context"
	"math"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
)

// Initial draws a classifier's weights uniformly, within the bound of the method: torch, glorot or he.
// A transformer's are normal, as GPT-2's are.
func Initial(model *graph.Model, method string, seed uint64) Source {
	return Source{model: model, fill: func(ctx context.Context, space plan.Space, values []float32) error {
		return draw(ctx, model, method, rng.New(seed, rng.Weights), space, values)
	}}
}

// draw sets a space that is zero. Each value depends only on the key and its place, so not on the thread that draws it.
func draw(ctx context.Context, model *graph.Model, method string, key rng.Key, space plan.Space, all []float32) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, stored := range model.Stored {
		if stored.Space != space {
			continue
		}
		values, key := stored.In(all), key.Sub(uint32(i))
		fill, scale := fillUniform, bound(stored, method)
		switch {
		case stored.Role == graph.Affine || stored.Role == graph.Gain:
			values, fill, scale = values[:stored.Shape.N], fillConstant, 1
		case stored.Role == graph.RunningStats:
			values, fill, scale = values[stored.Shape.N:], fillConstant, 1
		case model.Transformer != nil && stored.Role == graph.Bias:
			continue
		case model.Transformer != nil:
			values, fill, scale = values[:stored.Shape.Len()], fillNormal, deviation(stored, model.Transformer.Depth)
		}
		for first := 0; first < len(values); first += chunkLen {
			if ctx.Err() != nil {
				_ = group.Wait() // no task fails
				return ctx.Err()
			}
			group.Go(func() error {
				fill(values[first:min(first+chunkLen, len(values))], float32(scale), key, first)
				return nil
			})
		}
	}
	return group.Wait()
}

func bound(stored graph.Stored, method string) float64 {
	fanIn, fanOut := float64(stored.Shape.SampleLen()), float64(stored.Shape.N)
	if stored.Role == graph.Filters {
		fanOut *= float64(stored.Shape.H * stored.Shape.W)
	}
	switch {
	case method == "torch":
		return 1 / math.Sqrt(fanIn)
	case stored.Role == graph.Bias:
		return 0
	case method == "glorot":
		return math.Sqrt(6 / (fanIn + fanOut))
	}
	return math.Sqrt(6 / fanIn)
}

// deviation is smaller for the two layers of a block that add to the residual stream, so that depth does not grow it.
func deviation(stored graph.Stored, depth int) float64 {
	const base = 0.02
	switch stored.Layer[strings.LastIndexByte(stored.Layer, '.')+1:] {
	case "c_proj", "o_proj", "down_proj":
		return base / math.Sqrt(2*float64(depth))
	}
	return base
}

func fillConstant(values []float32, value float32, _ rng.Key, _ int) {
	for i := range values {
		values[i] = value
	}
}

func fillUniform(values []float32, limit float32, key rng.Key, first int) {
	for i := range values {
		values[i] = limit * key.Uniform(uint32(first+i))
	}
}

func fillNormal(values []float32, deviation float32, key rng.Key, first int) {
	table := quantiles()
	for i := range values {
		values[i] = deviation * table[key.Bits(uint32(first+i))>>16]
	}
}

// quantiles are equally likely values of the standard normal distribution, out to 4.3.
// Picking one is many times faster than a logarithm and a cosine for each of a billion weights.
var quantiles = sync.OnceValue(func() *[1 << 16]float32 {
	var table [1 << 16]float32
	for i := range table {
		table[i] = float32(math.Sqrt2 * math.Erfinv(float64(2*i+1)/float64(len(table))-1))
	}
	return &table
})
