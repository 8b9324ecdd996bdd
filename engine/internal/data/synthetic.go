package data

import (
	"context"
	"fmt"
	"hash"
	"strconv"
	"sync"

	"gpubench-tui/engine/internal/resident"
	"gpubench-tui/engine/internal/rng"
)

const (
	syntheticEpoch = 10_000
	// noisePeriod is a prime, so that no two samples of an epoch start at the same value.
	noisePeriod = 262_147
)

// syntheticSource is the Source of random samples. They lie end to end in a repeating
// run of noise, so a batch is a slice of it and costs nothing to make. It has no test split.
type syntheticSource struct {
	seed               uint64
	classes, sampleLen int
	lists              [2]*sampleList
	// allLabels draws the labels at its first call, so that a batch too large for RAM is refused before they take any.
	allLabels func() []int32
}

func openSynthetic(_ context.Context, request Request) (*Dataset, error) {
	s := &syntheticSource{seed: request.Seed, classes: request.Config.Classes, sampleLen: request.Sample.SampleLen()}
	s.lists[Train] = newSampleList(request.Source, Train, request.syntheticSamples())
	s.lists[Train].canShuffle = false // the samples are in a random order already
	s.lists[Test] = newSampleList(request.Source, Test, 0)
	s.allLabels = sync.OnceValue(s.drawLabels)
	return &Dataset{
		Source: request.Source, Sample: request.Sample, Classes: numberedClasses(s.classes), Synthetic: true,
		Fingerprint: fingerprintOf(fmt.Sprint("synthetic ", s.classes)), source: s,
	}, nil
}

// syntheticSamples is an epoch of whole batches.
func (r Request) syntheticSamples() int {
	batch := max(r.Batch, 1)
	return (syntheticEpoch + batch - 1) / batch * batch
}

func numberedClasses(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}

func (s *syntheticSource) drawLabels() []int32 {
	labels, key := make([]int32, s.lists[Train].count), rng.New(s.seed, rng.Samples).Sub(0)
	for i := range labels {
		labels[i] = int32(key.Below(uint32(i), s.classes))
	}
	return labels
}

// noiseLen is the length of noise that holds a batch of the given size, wherever in the period it starts.
func (s *syntheticSource) noiseLen(batch int) int { return noisePeriod + batch*s.sampleLen }

func (s *syntheticSource) drawNoise(batch int) []float32 {
	noise, key := make([]float32, s.noiseLen(batch)), rng.New(s.seed, rng.Samples).Sub(1)
	for i := range noisePeriod {
		noise[i] = key.Uniform(uint32(i))
	}
	for at := noisePeriod; at < len(noise); at += noisePeriod {
		copy(noise[at:], noise[:noisePeriod])
	}
	return noise
}

// offset is where a sample starts in the noise, in values.
func (s *syntheticSource) offset(index int) int { return index * s.sampleLen % noisePeriod }

func (s *syntheticSource) samples(split Split) *sampleList { return s.lists[split] }

func (s *syntheticSource) labels(sample sampleRef) []int32 {
	return row(s.allLabels(), sample.index, 1)
}

func (s *syntheticSource) newLoader(_ context.Context, options Options) (loader, error) {
	return syntheticLoader{source: s, labels: s.allLabels(), batch: options.batchSize(s.lists[Train])}, nil
}

func (s *syntheticSource) hostBytes(split Split, options Options) int {
	if options.Pipeline == Device {
		return int(s.storeBytes(Options{}))
	}
	return s.noiseLen(options.batchSize(s.lists[split])) * float32Bytes
}

// storeBytes has room for one sample past the period, as a device reads the samples one by one.
func (s *syntheticSource) storeBytes(Options) int64 { return int64(s.noiseLen(1)) * float32Bytes }

func (s *syntheticSource) needsDecoding(Split) bool { return false }

func (s *syntheticSource) hash(_ context.Context, digest hash.Hash, _ int, _ func(Progress)) error {
	hashValues(digest, s.drawNoise(0))
	hashValues(digest, s.allLabels())
	return nil
}

func (s *syntheticSource) warnings() []string { return nil }

func (s *syntheticSource) previewRange() (black, white float32) { return -1, 1 }

// syntheticLoader slices batches out of the noise, with no workers.
type syntheticLoader struct {
	source *syntheticSource
	labels []int32
	batch  int
}

func (l syntheticLoader) batches(_ *Batches, order *order) nextBatch {
	noise, place := l.source.drawNoise(l.batch), order.next
	if place.Position >= len(l.labels) {
		place = Place{Epoch: place.Epoch + 1}
	}
	return func(context.Context) (Batch, bool) {
		count := min(l.batch, len(l.labels)-place.Position)
		batch := Batch{
			Samples: count,
			Input:   row(noise[l.source.offset(place.Position):], 0, count*l.source.sampleLen),
			Labels:  l.labels[place.Position:][:count],
		}
		place.Position += count
		if place.Position == len(l.labels) {
			batch.EndsEpoch, place = true, Place{Epoch: place.Epoch + 1}
		}
		batch.Next = place
		return batch, true
	}
}

func (l syntheticLoader) fillStore(store *resident.Store) { store.Add(bytesOf(l.source.drawNoise(1))) }

func (l syntheticLoader) pick(sample sampleRef) resident.Pick {
	return resident.Pick{StartByte: int64(l.source.offset(sample.index)) * float32Bytes}
}
