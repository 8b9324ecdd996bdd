package data

import (
	"fmt"
	"strconv"

	"gpubench-tui/engine/internal/rng"
)

const (
	syntheticEpoch = 10_000
	// noisePeriod is a prime, so that no two samples of an epoch start at the same value.
	noisePeriod = 262_147
)

func (d *Dataset) openSynthetic(batch int) {
	d.Synthetic = true
	d.Classes = numberedClasses(d.config.Classes)
	d.Fingerprint = fingerprintOf(fmt.Sprint("synthetic ", len(d.Classes)))

	batch = max(batch, 1)
	d.splits[Train].labels = make([]int32, (syntheticEpoch+batch-1)/batch*batch)
}

// drawLabels fills in synthetic labels. Until then their pages take no RAM, so an absurd batch is refused at no cost.
func (d *Dataset) drawLabels() {
	if !d.Synthetic {
		return
	}
	d.drawing.Do(func() {
		labels, key := d.splits[Train].labels, rng.New(d.seed, rng.Samples).Sub(0)
		for i := range labels {
			labels[i] = int32(key.Below(uint32(i), len(d.Classes)))
		}
	})
}

func numberedClasses(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}

// noise is a repeating run of random values in which the samples lie end to
// end, so that a batch is a view of it and costs nothing to make.
type noise struct {
	values    []float32
	sampleLen int
}

// newNoise makes enough noise for views of up to most samples.
func (d *Dataset) newNoise(most int) noise {
	n := noise{sampleLen: d.Sample.SampleLen()}
	n.values = make([]float32, noisePeriod+most*n.sampleLen)
	key := rng.New(d.seed, rng.Samples).Sub(1)
	for i := range noisePeriod {
		n.values[i] = key.Uniform(uint32(i))
	}
	for at := noisePeriod; at < len(n.values); at += noisePeriod {
		copy(n.values[at:], n.values[:noisePeriod])
	}
	return n
}

func (n noise) view(first, count int) []float32 {
	return row(n.values[first*n.sampleLen%noisePeriod:], 0, count*n.sampleLen)
}

// noiseBatches deals out synthetic samples in their own order, which is random already.
func (f *Feed) noiseBatches(s *samples, place Place) func() Batch {
	most := min(f.options.Batch, len(s.labels))
	noise := f.dataset.newNoise(most)
	labels := s.labels
	if place.Position >= len(labels) {
		place = Place{Epoch: place.Epoch + 1}
	}
	return func() Batch {
		count := min(most, len(labels)-place.Position)
		batch := Batch{Input: noise.view(place.Position, count), Labels: labels[place.Position:][:count]}
		place.Position += count
		if place.Position == len(labels) {
			batch.EndsEpoch, place = true, Place{Epoch: place.Epoch + 1}
		}
		batch.Next = place
		return batch
	}
}
