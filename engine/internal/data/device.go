package data

import (
	"unsafe"

	"gpubench-tui/engine/internal/resident"
)

// pickBytes is what the host holds for each sample of a batch on the Device pipeline.
const pickBytes = int(unsafe.Sizeof(resident.Pick{})) + float32Bytes

// StoreBytes is the device memory that the Device pipeline takes.
func (d *Dataset) StoreBytes() (total int64) {
	length := d.Sample.SampleLen()
	switch {
	case d.Synthetic:
		return int64(noisePeriod+length) * float32Bytes
	case d.series != nil:
		return int64(len(d.series.Values)) * float32Bytes
	}
	for i := range d.splits {
		total += resident.Padded(len(d.splits[i].labels) * length)
	}
	return total
}

// Store is what a device must hold to make this feed's batches. It is nil on the host's pipelines.
func (f *Feed) Store() *resident.Store { return f.store }

func (f *Feed) fillStore() {
	f.store = &resident.Store{}
	switch d := f.dataset; {
	case d.Synthetic:
		f.store.Add(bytesOf(d.newNoise(1).values))
	case d.series != nil:
		f.store.Add(bytesOf(d.series.Values))
	default:
		f.store.Levels = f.sampler.Levels()
		for split, pixels := range f.pixels {
			f.splitStarts[split] = f.store.Add(pixels)
		}
	}
}

func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*float32Bytes)
}

// startByte is where a split's index-th sample lies in the store.
func (f *Feed) startByte(split Split, index int) int64 {
	d := f.dataset
	before := int64(index) * int64(d.Sample.SampleLen())
	switch {
	case d.Synthetic:
		return before % noisePeriod * float32Bytes
	case d.series != nil:
		return int64(d.splits[split].starts[index]) * int64(d.series.Width) * float32Bytes
	}
	return f.splitStarts[split] + before
}

// pickBatches deals out the batches of the other pipelines as picks. The split must have a usable sample.
func (f *Feed) pickBatches(split Split, from Place) func() Batch {
	s, order := &f.dataset.splits[split], f.newOrder(split, from)
	nextGood := func() visit {
		for {
			if v := order.step(); !s.isBad(v.index) {
				return v
			}
		}
	}
	size := min(f.options.Batch, len(s.labels))
	picks, labels, next := make([]resident.Pick, size), make([]int32, size), nextGood()
	return func() Batch {
		epoch, count := next.Epoch, 0
		for ; count < size && next.Epoch == epoch; count, next = count+1, nextGood() {
			labels[count] = s.labels[next.index]
			picks[count] = resident.Pick{StartByte: f.startByte(split, next.index), Affine: f.affine(split, epoch, next.index)}
		}
		batch := Batch{Picks: picks[:count], Labels: labels[:count]}
		batch.endBefore(next.Place, epoch)
		return batch
	}
}
