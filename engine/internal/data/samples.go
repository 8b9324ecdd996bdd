package data

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const progressInterval = 100 * time.Millisecond

// sampleList numbers the samples of one split, and records those that could not be read.
// It is safe for concurrent use.
type sampleList struct {
	dataset    string // its name, for messages
	split      Split
	count      int // with the bad samples
	canShuffle bool

	bad      []atomic.Bool // for each sample; nil if none can fail
	badCount atomic.Int64
	mutex    sync.Mutex
	skips    map[int]Skip // by index
}

func newSampleList(dataset string, split Split, count int) *sampleList {
	return &sampleList{dataset: dataset, split: split, count: count, canShuffle: split == Train, skips: map[int]Skip{}}
}

func (s *sampleList) isBad(index int) bool { return len(s.bad) > 0 && s.bad[index].Load() }

// usable counts the samples that are not known to be bad.
func (s *sampleList) usable() int { return s.count - int(s.badCount.Load()) }

func (s *sampleList) markBad(index int, skip Skip) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.bad[index].Swap(true) {
		s.badCount.Add(1)
		s.skips[index] = skip
	}
}

// skipped lists the bad samples, in no order.
func (s *sampleList) skipped() []Skip {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Values(s.skips))
}

// noSamples is the error for a split with no usable sample.
func (s *sampleList) noSamples() error {
	err := fmt.Errorf("%w in the %s split of %q", ErrNoSamples, s.split, s.dataset)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if first, bad := s.skips[0]; bad {
		return fmt.Errorf("%w: none of its %d files can be read; the first, %q: %s", err, s.count, first.Path, first.Reason)
	}
	return err
}

// forEach calls work once for each sample, on several goroutines. If ctx ends, it returns without waiting for them.
func (s *sampleList) forEach(ctx context.Context, workers int, progress func(Progress), work func(index int)) error {
	total := int64(s.count)
	var taken, done atomic.Int64
	var threads sync.WaitGroup
	for range workers {
		threads.Go(func() {
			for index := taken.Add(1) - 1; index < total && ctx.Err() == nil; index = taken.Add(1) - 1 {
				work(int(index))
				done.Add(1)
			}
		})
	}
	finished := make(chan struct{})
	go func() {
		threads.Wait()
		close(finished)
	}()

	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for running := total > 0; running; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-finished:
			running = false
		case <-ticker.C:
		}
		if progress != nil {
			progress(Progress{What: "decoding the " + s.split.String() + " samples", Done: done.Load(), Total: total})
		}
	}
	return ctx.Err()
}
