package tune

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
)

// workbench runs problems, whose tensors are placed in the memory that it has reserved.
type workbench struct{ *gpu.Workbench }

// withWorkbench lends work a workbench that holds any of the problems.
func (t *Tuner) withWorkbench(problems []*problem, work func(*workbench) error) error {
	w, err := t.GPU.NewWorkbench()
	if err != nil {
		return err
	}
	if err = w.Reserve(mostBytes(problems)); err == nil {
		err = work(&workbench{w})
	}
	return cmp.Or(err, w.Close())
}

// prepare gives a problem random inputs, and has the plain kernels compute what is wanted.
func (w *workbench) prepare(ctx context.Context, p *problem) error {
	var fills []kernels.Launch
	for i, in := range p.inputs(p.want) {
		if i != p.step {
			fills = append(fills, p.fill(in, i))
			continue
		}
		words := stepFor(p.op).Words()
		if err := w.Write(ctx, in, words[:]); err != nil {
			return err
		}
	}
	return w.Run(append(fills, p.plain...)...)
}

// try runs launches on a prepared problem. Each output's distance is its largest difference from what is wanted, as a
// share of that tensor's largest value. If they could not be queued, rejected says why. Any other error is err.
func (w *workbench) try(ctx context.Context, p *problem, launches []kernels.Launch) (distances []float64, rejected, err error) {
	for i, out := range p.got {
		fill := kernels.Fill(out, 0, float32(math.NaN()), 0) // so that nothing can pass on what an earlier try has left
		if input := p.updated[i]; input >= 0 {
			fill = p.fill(out, input)
		}
		if err := w.Run(fill); err != nil {
			return nil, nil, err
		}
	}
	rejected = w.Run(launches...)
	// A product's operands have a scale of 1, and a ReLU or a gate may leave almost nothing of a small output.
	leastScale := 1e-3
	if p.isProduct {
		leastScale = 1
	}
	for i := range p.got {
		difference, scale, err := w.Compare(ctx, p.got[i], p.want[i])
		if err != nil {
			return nil, nil, err
		}
		distances = append(distances, difference/max(scale, leastScale))
	}
	return distances, rejected, nil
}

// time runs launches twice.
func (w *workbench) time(ctx context.Context, launches []kernels.Launch) (driver.Milliseconds, error) {
	return w.Time(ctx, func() error { return w.Run(slices.Repeat(launches, 2)...) })
}
