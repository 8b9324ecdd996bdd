package data

import (
	"context"
	"sync/atomic"
)

// jobValues is about how many values a worker writes in one job: enough to be worth waking it.
const jobValues = 64 << 10

// sampleReader is how a pipeline gets the samples of one split.
type sampleReader struct {
	length int // of a sample, in values
	labels func(sampleRef) []int32
	// decode reads a sample from storage into length bytes, and reports whether it is good.
	// It is nil if the samples are in memory.
	decode func(ctx context.Context, index int, decoded []byte) bool
	// read writes a sample's values. decoded is what decode wrote, or nil without decode.
	read func(values []float32, sample sampleRef, decoded []byte)
}

// pipeline makes batches ahead of the trainer, in three stages. Workers decode samples
// in any order, if the split streams. One planner assigns the good samples to batches, in
// order. The same workers then write each sample's values into its batch.
type pipeline struct {
	sampleReader
	order   *order
	stream  *stream // nil if the samples are in memory
	running context.Context

	// A slot goes from free to the planner, to ready, to the trainer, and back to free.
	free, ready chan *slot
	jobs        chan job
	// held is the slot that the trainer has, and pending the one that it waits for.
	held, pending *slot
}

// slot is the reusable memory of one batch.
type slot struct {
	batch   Batch
	epoch   int
	indices []int32
	decoded []byte // the batch's samples, if they stream

	jobsLeft atomic.Int32
	done     chan struct{}
}

// job is a range of a batch's samples to fill in.
type job struct {
	slot       *slot
	first, end int
}

// prefetchDepth is the number of slots: one for the trainer, and the rest for batches being made.
func prefetchDepth(batchLen, workers int) int {
	return max(2, min(prefetchBytes/(batchLen*float32Bytes), 2+2*workers))
}

// prefetchedSamples is the number of samples that all the slots hold. The Device pipeline has none.
func prefetchedSamples(samples *sampleList, sampleLen int, options Options) int {
	if options.Pipeline == Device {
		return 0
	}
	batch := options.batchSize(samples)
	return prefetchDepth(batch*sampleLen, options.Workers) * batch
}

// startPipeline starts the planner and the workers, which run until b is stopped.
func startPipeline(b *Batches, order *order, reader sampleReader, options Options) nextBatch {
	p := &pipeline{sampleReader: reader, order: order, running: b.running}
	if p.decode != nil {
		p.stream = newStream(order, p.length, options.Workers)
	}

	size := options.batchSize(order.samples)
	depth := prefetchDepth(size*p.length, options.Workers)
	p.free, p.ready = make(chan *slot, depth), make(chan *slot, depth)
	for range depth {
		p.free <- p.newSlot(size)
	}
	p.jobs = make(chan job, depth*p.jobCount(size))

	for range options.Workers {
		go p.work(b.running)
	}
	go func() { b.stop(p.plan(b.running)) }()
	return p.next
}

// next frees the last batch's slot, and waits until the following one is filled.
func (p *pipeline) next(ctx context.Context) (Batch, bool) {
	if p.held != nil {
		p.free <- p.held
		p.held = nil
	}
	if p.pending == nil {
		select {
		case p.pending = <-p.ready:
		case <-ctx.Done():
		case <-p.running.Done():
		}
	}
	if p.pending != nil {
		select {
		case <-p.pending.done:
			p.held, p.pending = p.pending, nil
			return p.held.batch, true
		case <-ctx.Done():
		case <-p.running.Done():
		}
	}
	return Batch{}, false
}

func (p *pipeline) newSlot(size int) *slot {
	s := &slot{
		batch:   Batch{Samples: size, Input: make([]float32, size*p.length), Labels: make([]int32, size)},
		indices: make([]int32, size),
		done:    make(chan struct{}, 1),
	}
	if p.stream != nil {
		s.decoded = make([]byte, size*p.length)
	}
	return s
}

func (p *pipeline) jobCount(samples int) int {
	return min(samples, (samples*p.length+jobValues-1)/jobValues)
}

// plan assigns samples to free slots until ctx ends. It reads one good sample
// ahead, to know whether a batch is the last of its epoch.
func (p *pipeline) plan(ctx context.Context) error {
	next, decoded, err := p.nextGood(ctx)
	if err != nil {
		return err
	}
	for {
		var s *slot
		select {
		case s = <-p.free:
		case <-ctx.Done():
			return ctx.Err()
		}
		s.epoch = next.Epoch
		count, labels := 0, s.batch.Labels[:0]
		for ; count < len(s.indices) && next.Epoch == s.epoch; count++ {
			s.indices[count] = int32(next.index)
			labels = append(labels, p.labels(p.order.ref(s.epoch, next.index))...)
			if decoded != nil {
				copy(row(s.decoded, count, p.length), decoded)
			}
			if next, decoded, err = p.nextGood(ctx); err != nil {
				return err
			}
		}

		s.batch = Batch{Samples: count, Input: s.batch.Input[:count*p.length], Labels: labels}
		s.batch.setNext(next.Place, s.epoch)
		jobs := p.jobCount(count)
		s.jobsLeft.Store(int32(jobs))
		for i := range jobs {
			p.jobs <- job{slot: s, first: count * i / jobs, end: count * (i + 1) / jobs}
		}
		p.ready <- s
	}
}

// nextGood returns the next sample that is not bad. A stream also gives its decoded bytes, valid until the next call.
func (p *pipeline) nextGood(ctx context.Context) (visit, []byte, error) {
	for p.order.samples.usable() > 0 {
		if p.stream == nil {
			if v := p.order.step(); !p.order.samples.isBad(v.index) {
				return v, nil, nil
			}
			continue
		}
		sample, err := p.stream.next(ctx)
		if err != nil {
			return visit{}, nil, err
		}
		if sample.ok {
			return sample.visit, sample.bytes, nil
		}
	}
	return visit{}, nil, p.order.samples.noSamples()
}

// work is a worker's loop. Filling planned batches has priority over decoding for later ones.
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
		case sample := <-undecoded:
			sample.ok = p.decode(ctx, sample.index, sample.bytes)
			sample.done <- struct{}{}
		case <-ctx.Done():
		}
	}
}

func (p *pipeline) fill(j job) {
	s := j.slot
	for i := j.first; i < j.end; i++ {
		var decoded []byte
		if p.stream != nil {
			decoded = row(s.decoded, i, p.length)
		}
		p.read(row(s.batch.Input, i, p.length), p.order.ref(s.epoch, int(s.indices[i])), decoded)
	}
	if s.jobsLeft.Add(-1) == 0 {
		s.done <- struct{}{}
	}
}
