package gpu

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
)

// WorkbenchBytes is the GPU memory that an empty workbench takes.
const WorkbenchBytes = kernels.SummaryWords * plan.WordBytes

// mostReadWords is enough for a row of a probe's matrices.
const mostReadWords = 8192

// Workbench is a stream on which kernels are tried and timed, outside any program. Only its GPU's thread may use it.
type Workbench struct {
	*GPU
	Stream driver.Stream
	// GiveUp, unless nil, can end each wait for the stream.
	GiveUp GiveUp

	start, end  driver.Event
	summary     driver.Pointer // for the results of comparisons
	base        driver.Pointer // where a tensor of offset 0 is
	allocations []driver.Pointer
	pinned      []float32
}

// NewWorkbench must be followed by Close, unless it fails.
func (g *GPU) NewWorkbench() (*Workbench, error) {
	w := &Workbench{GPU: g}
	if err := w.open(); err != nil {
		return nil, cmp.Or(err, w.Close())
	}
	return w, nil
}

func (w *Workbench) open() (err error) {
	if w.Stream, err = w.Driver.NewStream(); err != nil {
		return err
	}
	for _, event := range []*driver.Event{&w.start, &w.end} {
		if *event, err = w.Driver.NewEvent(true); err != nil {
			return err
		}
	}
	if w.summary, err = w.Driver.Alloc(WorkbenchBytes); err != nil {
		return err
	}
	w.pinned, err = w.Driver.AllocPinned(mostReadWords)
	return err
}

// Close frees whatever was made.
func (w *Workbench) Close() (err error) {
	d := w.Driver
	if w.Stream != nil {
		err = cmp.Or(w.FreeTensors(), d.FreeStream(w.Stream))
	}
	for _, event := range []driver.Event{w.start, w.end} {
		if event != nil {
			err = cmp.Or(err, d.FreeEvent(event))
		}
	}
	if w.summary != 0 {
		err = cmp.Or(err, d.Free(w.summary))
	}
	if w.pinned != nil {
		err = cmp.Or(err, d.FreePinned(w.pinned))
	}
	return err
}

// Alloc returns a tensor with memory of its own.
func (w *Workbench) Alloc(element dtype.Type, elements int) (*plan.Tensor, error) {
	tensor := plan.New(element, elements)
	pointer, err := w.Driver.Alloc(plan.Align(tensor.Bytes()))
	if err != nil {
		return nil, fmt.Errorf("allocating memory to try the kernels in: %w", err)
	}
	w.allocations, tensor.Offset = append(w.allocations, pointer), int(pointer-w.base)
	return tensor, nil
}

// Reserve allocates the memory of tensors that have been placed from offset 0. Those of Alloc must come after it.
func (w *Workbench) Reserve(bytes int) error {
	arena, err := w.Alloc(dtype.F32, bytes/plan.WordBytes)
	if err == nil {
		w.base = w.Address(arena)
	}
	return err
}

// FreeTensors waits for the stream, and frees all that Alloc and Reserve have made.
func (w *Workbench) FreeTensors() error {
	err := w.Driver.Synchronize(w.Stream)
	for _, pointer := range w.allocations {
		err = cmp.Or(err, w.Driver.Free(pointer))
	}
	w.allocations, w.base = nil, 0
	return err
}

// Address is where a tensor is.
func (w *Workbench) Address(t *plan.Tensor) driver.Pointer { return w.base + driver.Pointer(t.Offset) }

// Summary is a scratch tensor, which Compare and Start overwrite.
func (w *Workbench) Summary() *plan.Tensor {
	return &plan.Tensor{Offset: int(w.summary - w.base), Dims: ops.Dims{kernels.SummaryWords}}
}

// Run queues launches.
func (w *Workbench) Run(launches ...kernels.Launch) error {
	for _, l := range launches {
		if err := l.Bind(w, w.Address); err != nil {
			return err
		}
		if err := l.Run(w.Driver, w.Stream); err != nil {
			return err
		}
	}
	return nil
}

// Finish waits for all that has been queued.
func (w *Workbench) Finish(ctx context.Context) error {
	if err := w.Driver.Record(w.Stream, w.end); err != nil {
		return err
	}
	return cmp.Or(w.Wait(ctx, w.end, w.GiveUp), ctx.Err())
}

// Start begins a timing. It first delays the GPU, so that the host can queue the work meanwhile and its launch overhead is not timed.
func (w *Workbench) Start() error {
	return cmp.Or(w.Run(kernels.Delay(w.Summary())), w.Driver.Record(w.Stream, w.start))
}

// Stop waits for what has been queued since Start, and returns the time that it took by the GPU's clock.
func (w *Workbench) Stop(ctx context.Context) (driver.Milliseconds, error) {
	if err := w.Finish(ctx); err != nil {
		return 0, err
	}
	return w.Driver.Elapsed(w.start, w.end)
}

// Time returns how long the GPU takes over the work that a function queues.
func (w *Workbench) Time(ctx context.Context, queue func() error) (driver.Milliseconds, error) {
	if err := cmp.Or(w.Start(), queue()); err != nil {
		return 0, err
	}
	return w.Stop(ctx)
}

// Read returns the first words of a tensor, at most mostReadWords.
func (w *Workbench) Read(ctx context.Context, t *plan.Tensor, words int) ([]float32, error) {
	if err := cmp.Or(w.Driver.Download(w.Stream, w.pinned[:words], w.Address(t)), w.Finish(ctx)); err != nil {
		return nil, err
	}
	return slices.Clone(w.pinned[:words]), nil
}

// Write sets the first words of a tensor, at most mostReadWords.
func (w *Workbench) Write(ctx context.Context, t *plan.Tensor, words []float32) error {
	return cmp.Or(w.Driver.Upload(w.Stream, w.Address(t), w.pinned[:copy(w.pinned, words)]), w.Finish(ctx))
}

// Compare returns the largest difference between two tensors, and the largest value in want.
func (w *Workbench) Compare(ctx context.Context, got, want *plan.Tensor) (difference, scale float64, err error) {
	launch, words := kernels.Compare(w.Summary(), got, want)
	if err := w.Run(kernels.Fill(w.Summary(), 0, float32(math.Inf(1)), 0), launch); err != nil {
		return 0, 0, err
	}
	pairs, err := w.Read(ctx, w.Summary(), words)
	for pair := range slices.Chunk(pairs, 2) {
		difference, scale = max(difference, float64(pair[0])), max(scale, float64(pair[1]))
	}
	return difference, scale, err
}
