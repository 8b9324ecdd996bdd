package data

import (
	"context"
	"sync/atomic"
)

// jobValues is about how many values a worker makes in one go: enough to be worth waking it.
const jobValues = 64 << 10

// pipeline makes batches in three stages. Workers decode images in any order,
// if the split streams; one planner puts the good samples into batches, in
// order; and the same workers augment and normalise them there.
type pipeline struct {
	*Feed
	split   Split
	samples *samples
	order   *order
	length  int // of a sample

	jobs   chan job
	stream *stream // nil if the samples are in memory
}

// slot is the memory of one batch, which goes round from planner to workers to trainer.
type slot struct {
	batch   Batch
	epoch   int
	indices []int32
	pixels  []byte // the batch's images, if they stream

	jobsLeft atomic.Int32
	done     chan struct{}
}

// job is a range of a batch's samples to fill in.
type job struct {
	slot       *slot
	first, end int
}

func startPipeline(f *Feed, split Split, from Place, b *Batches) {
	s, options := &f.dataset.splits[split], f.options
	p := &pipeline{Feed: f, split: split, samples: s, order: f.newOrder(split, from), length: f.dataset.Sample.SampleLen()}
	if f.dataset.needsDecoding(s) && f.pixels[split] == nil {
		p.stream = newStream(p.order, p.length, options.Workers)
	}

	size := min(options.Batch, len(s.labels))
	depth := prefetchDepth(size*p.length, options.Workers)
	b.free, b.ready = make(chan *slot, depth), make(chan *slot, depth)
	for range depth {
		b.free <- p.newSlot(size)
	}
	p.jobs = make(chan job, depth*p.jobCount(size))

	for range options.Workers {
		go p.work(b.running)
	}
	go func() { b.stop(p.plan(b.running, b.free, b.ready)) }()
}

func (p *pipeline) newSlot(size int) *slot {
	s := &slot{
		batch:   Batch{Input: make([]float32, size*p.length), Labels: make([]int32, size)},
		indices: make([]int32, size),
		done:    make(chan struct{}, 1),
	}
	if p.stream != nil {
		s.pixels = make([]byte, size*p.length)
	}
	return s
}

func (p *pipeline) jobCount(samples int) int {
	return min(samples, (samples*p.length+jobValues-1)/jobValues)
}

// plan fills free slots with samples until ctx ends. It looks one good sample
// ahead, as only that tells whether a batch ends its epoch.
func (p *pipeline) plan(ctx context.Context, free <-chan *slot, ready chan<- *slot) error {
	next, pixels, err := p.nextGood(ctx)
	if err != nil {
		return err
	}
	for {
		var s *slot
		select {
		case s = <-free:
		case <-ctx.Done():
			return ctx.Err()
		}
		s.epoch = next.Epoch
		count := 0
		for ; count < len(s.indices) && next.Epoch == s.epoch; count++ {
			s.indices[count] = int32(next.index)
			if pixels != nil {
				copy(row(s.pixels, count, p.length), pixels)
			}
			if next, pixels, err = p.nextGood(ctx); err != nil {
				return err
			}
		}

		s.batch = Batch{Input: s.batch.Input[:count*p.length], Labels: s.batch.Labels[:count]}
		s.batch.endBefore(next.Place, s.epoch)
		jobs := p.jobCount(count)
		s.jobsLeft.Store(int32(jobs))
		for i := range jobs {
			p.jobs <- job{slot: s, first: count * i / jobs, end: count * (i + 1) / jobs}
		}
		ready <- s
	}
}

// nextGood passes over bad files. The pixels, which only a stream has, are valid until the next call.
func (p *pipeline) nextGood(ctx context.Context) (visit, []byte, error) {
	for p.samples.usable() > 0 {
		if p.stream == nil {
			if v := p.order.step(); !p.samples.isBad(v.index) {
				return v, nil, nil
			}
			continue
		}
		image, err := p.stream.next(ctx)
		if err != nil {
			return visit{}, nil, err
		}
		if image.ok {
			return image.visit, image.pixels, nil
		}
	}
	return visit{}, nil, p.dataset.noSamples(p.split)
}

// work finishes planned batches before it decodes for later ones.
func (p *pipeline) work(ctx context.Context) {
	var undecoded chan *decoding
	if p.stream != nil {
		undecoded = p.stream.undecoded
	}
	for ctx.Err() == nil {
		select {
		case j := <-p.jobs:
			p.fill(j)
			continue
		default:
		}
		select {
		case j := <-p.jobs:
			p.fill(j)
		case image := <-undecoded:
			image.ok = p.dataset.decode(ctx, p.pictures, p.samples, image.index, image.pixels)
			image.done <- struct{}{}
		case <-ctx.Done():
		}
	}
}

func (p *pipeline) fill(j job) {
	s := j.slot
	for i := j.first; i < j.end; i++ {
		index, values := int(s.indices[i]), row(s.batch.Input, i, p.length)
		s.batch.Labels[i] = p.samples.labels[index]
		if series := p.dataset.series; series != nil {
			copy(values, series.Sample(p.samples.starts[index]))
			continue
		}
		all, at := p.pixels[p.split], index
		if p.stream != nil {
			all, at = s.pixels, i
		}
		p.sampler.Sample(values, row(all, at, p.length), p.affine(p.split, s.epoch, index))
	}
	if s.jobsLeft.Add(-1) == 0 {
		s.done <- struct{}{}
	}
}
