package data

import (
	"context"
	"errors"

	"gpubench-tui/engine/internal/resident"
)

// Batch is a run of samples. It is valid until the next call of Next, and must not be written to.
type Batch struct {
	Samples int
	// Input is NHWC and normalised, and Labels has one class number for each sample.
	// Tokens come as ops.Words, each with the next for its label.
	Input  []float32
	Labels []int32
	// Picks take the place of Input on the Device pipeline.
	Picks     []resident.Pick
	EndsEpoch bool
	// Next is where the following batch starts, on any pipeline.
	Next Place
}

// setNext sets EndsEpoch and Next, given the batch's epoch and the place of the next good sample.
func (b *Batch) setNext(next Place, epoch int) {
	if b.EndsEpoch = next.Epoch != epoch; b.EndsEpoch {
		next = Place{Epoch: epoch + 1}
	}
	b.Next = next
}

// Batches is an endless iterator over batches, for one goroutine. An epoch's last
// batch may be short, and is never empty.
type Batches struct {
	running context.Context // its cause says why no more batches come
	stop    context.CancelCauseFunc
	next    nextBatch
}

// nextBatch waits for a batch. It fails only if ctx ends or the Batches are stopped.
type nextBatch func(ctx context.Context) (batch Batch, ok bool)

var errClosed = errors.New("the batches were closed")

// Batches starts making batches from a place on. Test data is never shuffled or augmented.
func (f *Feed) Batches(split Split, from Place) *Batches {
	b := &Batches{}
	b.running, b.stop = context.WithCancelCause(context.Background())
	switch samples := f.source.samples(split); {
	case samples.usable() == 0:
		b.stop(samples.noSamples())
	case f.store != nil:
		b.next = f.pickBatches(newOrder(samples, f.options, from))
	default:
		b.next = f.loader.batches(b, newOrder(samples, f.options, from))
	}
	return b
}

// Next waits for the next batch. If ctx ends first, that batch is kept for the next call.
func (b *Batches) Next(ctx context.Context) (Batch, error) {
	if err := b.ended(ctx); err != nil {
		return Batch{}, err
	}
	if batch, ok := b.next(ctx); ok {
		return batch, nil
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
