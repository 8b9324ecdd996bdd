package data

import (
	"context"
	"unsafe"

	"gpubench-tui/engine/internal/resident"
)

// pickBytes is what the host holds for each sample of a batch on the Device pipeline.
const pickBytes = int(unsafe.Sizeof(resident.Pick{})) + int32Bytes

// StoreBytes is the device memory that the Device pipeline takes. Tokens have no such pipeline.
func (d *Dataset) StoreBytes(options Options) int64 { return d.source.(classified).storeBytes(options) }

// Store is what a device must hold to make this feed's batches. It is nil on the host's pipelines.
func (f *Feed) Store() *resident.Store { return f.store }

func bytesOf[T float32 | int32](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*float32Bytes)
}

// pickBatches makes the same batches as the other pipelines, with picks in place of values.
// The split must have a usable sample.
func (f *Feed) pickBatches(order *order) nextBatch {
	nextGood := func() visit {
		for {
			if v := order.step(); !order.samples.isBad(v.index) {
				return v
			}
		}
	}
	source, loader := f.source.(classified), f.loader.(picker)
	size := f.options.batchSize(order.samples)
	picks, labels, next := make([]resident.Pick, 0, size), make([]int32, 0, size), nextGood()
	return func(context.Context) (Batch, bool) {
		epoch := next.Epoch
		for picks, labels = picks[:0], labels[:0]; len(picks) < size && next.Epoch == epoch; next = nextGood() {
			sample := order.ref(epoch, next.index)
			picks, labels = append(picks, loader.pick(sample)), append(labels, source.labels(sample)...)
		}
		batch := Batch{Samples: len(picks), Picks: picks, Labels: labels}
		batch.setNext(next.Place, epoch)
		return batch, true
	}
}
