package data

import (
	"context"
	"math/bits"

	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/rng"
)

// tokenBatchesAhead is how many batches wait, beside the trainer's and the one being read.
const tokenBatchesAhead = 2

// tokenLoader reads windows into batches. That is so little work that one goroutine does it.
type tokenLoader struct {
	source  *tokenSource
	options Options
}

func (l tokenLoader) batches(b *Batches, order *order) nextBatch {
	ready := make(chan Batch, tokenBatchesAhead)
	go func() { b.stop(l.readAhead(b.running, order, ready)) }()
	return func(ctx context.Context) (Batch, bool) {
		select {
		case batch := <-ready:
			return batch, true
		case <-ctx.Done():
		case <-b.running.Done():
		}
		return Batch{}, false
	}
}

// readAhead sends batches until ctx ends. Its ring is long enough that the trainer is done with a batch before it comes round again.
func (l tokenLoader) readAhead(ctx context.Context, order *order, ready chan<- Batch) error {
	samples, length := order.samples, l.source.context
	size, window := l.options.batchSize(samples), make([]int32, length+1)
	var ring [tokenBatchesAhead + 2]Batch
	for i := range ring {
		ring[i] = Batch{Input: make([]float32, 0, size*length), Labels: make([]int32, 0, size*length)}
	}
	for turn, next := 0, order.step(); ; turn++ {
		batch, epoch := ring[turn%len(ring)], next.Epoch
		// Drawn windows never run out, so an epoch's last batch is filled up, and no step learns from only a few.
		for index := next.index; batch.Samples < size && (next.Epoch == epoch || l.draws(samples.split)); index++ {
			if err := l.source.runs[samples.split].read(window, l.start(order.ref(epoch, index))); err != nil {
				return err
			}
			if next.Epoch == epoch {
				next = order.step()
			}
			batch.Input, batch.Labels = append(batch.Input, ops.Words(window[:length])...), append(batch.Labels, window[1:]...)
			batch.Samples++
		}
		batch.setNext(next.Place, epoch)
		select {
		case ready <- batch:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// draws says whether a split's windows start at random places.
func (l tokenLoader) draws(split Split) bool {
	return split == Train && l.options.Shuffle && !l.source.inOrder
}

// start is the place of a window's first token.
func (l tokenLoader) start(sample sampleRef) int64 {
	s := l.source
	if !l.draws(sample.split) {
		return int64(sample.index) * int64(s.context)
	}
	draw := rng.New(l.options.Seed, rng.Shuffle).Sub(uint32(sample.epoch)).Sub(uint32(sample.index))
	start, _ := bits.Mul64(uint64(draw.A)<<32|uint64(draw.B), uint64(s.runs[Train].count)-uint64(s.context))
	return int64(start)
}
