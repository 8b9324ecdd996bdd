package data

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const progressInterval = 100 * time.Millisecond

// sweep takes each sample of a split once, on several threads.
func (d *Dataset) sweep(ctx context.Context, split Split, workers int, progress func(Progress), work func(index int)) error {
	total := int64(len(d.splits[split].labels))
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
			progress(Progress{What: "decoding the " + split.String() + " samples", Done: done.Load(), Total: total})
		}
	}
	return ctx.Err()
}
