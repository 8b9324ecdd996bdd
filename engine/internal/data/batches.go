package data

import (
	"context"
	"errors"

	"gpubench-tui/engine/internal/resident"
)

// Batch is a run of samples. It is valid until the next call of Next, and must not be written to.
type Batch struct {
	// Input is NHWC and normalised, and Labels has one class number for each sample.
	Input  []float32
	Labels []int32
	// Picks take the place of Input on the Device pipeline.
	Picks     []resident.Pick
	EndsEpoch bool
	// Next is where the following batch starts, on any pipeline.
	Next Place
}

// endBefore marks where a batch of some epoch ends, given the next good sample's place.
func (b *Batch) endBefore(next Place, epoch int) {
	if b.EndsEpoch = next.Epoch != epoch; b.EndsEpoch {
		next = Place{Epoch: epoch + 1}
	}
	b.Next = next
}

// Batches is an endless run of batches, for one goroutine. An epoch's last
// batch may be short, and is never empty.
type Batches struct {
	running context.Context // its cause says why no more batches come
	stop    context.CancelCauseFunc

	direct func() Batch // set if batches need no workers

	free, ready  chan *slot
	held, coming *slot
}

var errClosed = errors.New("the batches were closed")

// Batches starts making batches from a place on. Test data is never shuffled or augmented.
func (f *Feed) Batches(split Split, from Place) *Batches {
	b := &Batches{}
	b.running, b.stop = context.WithCancelCause(context.Background())
	switch s := &f.dataset.splits[split]; {
	case s.usable() == 0:
		b.stop(f.dataset.noSamples(split))
	case f.store != nil:
		b.direct = f.pickBatches(split, from)
	case f.dataset.Synthetic:
		b.direct = f.noiseBatches(s, from)
	default:
		startPipeline(f, split, from, b)
	}
	return b
}

// Next waits for the next batch. If ctx ends first, that batch is kept for the next call.
func (b *Batches) Next(ctx context.Context) (Batch, error) {
	if err := b.ended(ctx); err != nil {
		return Batch{}, err
	}
	if b.direct != nil {
		return b.direct(), nil
	}
	if b.held != nil {
		b.free <- b.held
		b.held = nil
	}
	if b.coming == nil {
		select {
		case b.coming = <-b.ready:
		case <-ctx.Done():
		case <-b.running.Done():
		}
	}
	if b.coming != nil {
		select {
		case <-b.coming.done:
			b.held, b.coming = b.coming, nil
			return b.held.batch, nil
		case <-ctx.Done():
		case <-b.running.Done():
		}
	}
	return Batch{}, b.ended(ctx)
}

func (b *Batches) ended(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return context.Cause(b.running)
}

// Close tells the workers to stop, and does not wait for them.
func (b *Batches) Close() { b.stop(errClosed) }
