package tune

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/plan"
)

// workbench is the stream and the memory in which problems are run, on the GPU's thread.
type workbench struct {
	*gpu.GPU
	stream     driver.Stream
	start, end driver.Event
	memory     driver.Pointer
	pinned     []float32
}

// withWorkbench lends work a workbench that holds any of the problems.
func (t *Tuner) withWorkbench(problems []*problem, work func(*workbench) error) (err error) {
	w, d := &workbench{GPU: t.GPU}, t.GPU.Driver
	defer func() { err = cmp.Or(err, w.free()) }()
	if w.stream, err = d.NewStream(); err != nil {
		return err
	}
	for _, event := range []*driver.Event{&w.start, &w.end} {
		if *event, err = d.NewEvent(true); err != nil {
			return err
		}
	}
	if w.memory, err = d.Alloc(mostBytes(problems)); err != nil {
		return fmt.Errorf("allocating memory to try the kernels in: %w", err)
	}
	if w.pinned, err = d.AllocPinned(kernels.SummaryWords); err != nil {
		return err
	}
	return work(w)
}

// free frees whatever was made.
func (w *workbench) free() (err error) {
	d := w.Driver
	if w.stream != nil {
		err = cmp.Or(d.Synchronize(w.stream), d.FreeStream(w.stream))
	}
	for _, event := range []driver.Event{w.start, w.end} {
		if event != nil {
			err = cmp.Or(err, d.FreeEvent(event))
		}
	}
	if w.memory != 0 {
		err = cmp.Or(err, d.Free(w.memory))
	}
	if w.pinned != nil {
		err = cmp.Or(err, d.FreePinned(w.pinned))
	}
	return err
}

func (w *workbench) address(t *plan.Tensor) driver.Pointer {
	return w.memory + driver.Pointer(t.Offset)
}

func (w *workbench) run(launches ...kernels.Launch) error {
	for _, l := range launches {
		if err := l.Bind(w, w.address); err != nil {
			return err
		}
		if err := l.Run(w.Driver, w.stream); err != nil {
			return err
		}
	}
	return nil
}

// wait records the end event, and waits for it.
func (w *workbench) wait(ctx context.Context) error {
	if err := w.Driver.Record(w.stream, w.end); err != nil {
		return err
	}
	return cmp.Or(w.Wait(ctx, w.end, nil), ctx.Err())
}

// read returns the first words of a tensor, at most kernels.SummaryWords.
func (w *workbench) read(ctx context.Context, t *plan.Tensor, words int) ([]float32, error) {
	if err := cmp.Or(w.Driver.Download(w.stream, w.pinned[:words], w.address(t)), w.wait(ctx)); err != nil {
		return nil, err
	}
	return slices.Clone(w.pinned[:words]), nil
}

// compare returns the largest difference between two tensors, and the largest value in want.
func (w *workbench) compare(ctx context.Context, summary, got, want *plan.Tensor) (difference, scale float64, err error) {
	launch, words := kernels.Compare(summary, got, want)
	if err := w.run(launch); err != nil {
		return 0, 0, err
	}
	pairs, err := w.read(ctx, summary, words)
	for pair := range slices.Chunk(pairs, 2) {
		difference, scale = max(difference, float64(pair[0])), max(scale, float64(pair[1]))
	}
	return difference, scale, err
}

// prepare gives a problem random inputs, and has the plain kernels compute what is wanted.
func (w *workbench) prepare(p *problem) error {
	var fills []kernels.Launch
	for seed, in := range p.in {
		if p.isProduct || in.Type.IsHalf() {
			fills = append(fills, kernels.Fill(in, seed, 0, 1))
		} else { // it may hold variances, which must be positive
			fills = append(fills, kernels.Fill(in, seed, 1, 0.5))
		}
	}
	return w.run(append(fills, p.plain...)...)
}

// try runs launches on a prepared problem. Their distance is the largest difference from what is wanted, as a
// share of that tensor's largest value. If they could not be queued, rejected says why. Any other error is err.
func (w *workbench) try(ctx context.Context, p *problem, launches []kernels.Launch) (distance float64, rejected, err error) {
	for _, out := range p.got { // with NaNs there, nothing can pass on what an earlier try has left
		if err := w.run(kernels.Fill(out, 0, float32(math.NaN()), 0)); err != nil {
			return 0, nil, err
		}
	}
	rejected = w.run(launches...)
	// A product's operands have a scale of 1, and a ReLU or a gate may leave almost nothing of a small output.
	leastScale := 1e-3
	if p.isProduct {
		leastScale = 1
	}
	for i := range p.got {
		difference, scale, err := w.compare(ctx, p.summary, p.got[i], p.want[i])
		if err != nil {
			return 0, nil, err
		}
		distance = max(distance, difference/max(scale, leastScale))
	}
	return distance, rejected, nil
}

// time runs launches twice. A delay comes first, in which the host queues them all, so they are timed as a graph would run them.
func (w *workbench) time(ctx context.Context, p *problem, launches []kernels.Launch) (time.Duration, error) {
	err := cmp.Or(w.run(kernels.Delay(p.summary)), w.Driver.Record(w.stream, w.start), w.run(slices.Repeat(launches, 2)...), w.wait(ctx))
	if err != nil {
		return 0, err
	}
	return w.Driver.Elapsed(w.start, w.end)
}
