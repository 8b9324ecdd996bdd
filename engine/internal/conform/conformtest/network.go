package conformtest

import (
	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
)

var sample = ops.Shape{N: 1, H: 9, W: 8, C: 2}

// network uses every op. Its twin is in generate.py.
func network(logits int) graph.Definition {
	return func(b *graph.Builder, x graph.Value) graph.Value {
		tall := ops.Window{Height: 3, Width: 2, StrideH: 2, StrideW: 1, PadH: 1}
		x = b.BatchNorm("stem_norm", b.Conv("stem", x, tall, graph.Linear{Outputs: 4}), 1e-3, true)
		x = b.MaxPool("max_pool", x, ops.Square(3, 2, 1))

		wide := ops.Window{Height: 1, Width: 3, StrideH: 1, StrideW: 1, PadW: 1}
		left := b.Conv("left", x, wide, graph.Linear{Outputs: 2, Bias: true, ReLU: true})
		right := b.AvgPool("average_pool", x, ops.Square(3, 1, 1))
		right = b.Conv("right", right, ops.Square(1, 1, 0), graph.Linear{Outputs: 3})
		right = b.BatchNorm("right_norm", right, 1e-5, false)
		shortcut := b.Conv("shortcut", x, ops.Square(3, 1, 1), graph.Linear{Outputs: 5, Bias: true})
		x = b.Add("add", b.Concat("branches", left, right), shortcut, true)

		hidden := b.Dense("hidden", b.Dropout("image_dropout", x, 0.25), graph.Linear{Outputs: 7, Bias: true, ReLU: true})
		x = b.Concat("features", hidden, b.GlobalPool("global_pool", x))
		return b.Dense("scores", b.Dropout("dropout", x, 0.4), graph.Linear{Outputs: logits, Bias: true})
	}
}

// batch draws the samples and labels of a step.
func (r recording) batch(mode plan.Mode, step, size int) backend.Work {
	key := rng.New(r.Seed, rng.Samples).Sub(uint32(step))
	work := backend.Work{
		Mode: mode, Input: make([]float32, size*sample.SampleLen()), Samples: size, Labels: make([]int32, size),
		Step: ops.Step{Number: uint32(step), Scale: 1 / float32(size)},
	}
	for i := range work.Input {
		work.Input[i] = key.Sub(0).Uniform(uint32(i))
	}
	for i := range work.Labels {
		work.Labels[i] = int32(key.Sub(1).Below(uint32(i), max(r.Logits, 2)))
	}
	return work
}

// step returns the work of a training step.
func (r recording) step(step int) backend.Work {
	work := r.batch(plan.Train, step, r.Batches[step])
	work.Rates = r.Optimizer.At(r.Rates[step], uint32(step))
	return work
}
