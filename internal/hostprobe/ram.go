package hostprobe

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"gpubench-tui/internal/limits"
	"gpubench-tui/internal/platform"
	"gpubench-tui/internal/text"
)

const (
	triadScalar = 3
	// triadBytes is what STREAM counts for an element: two reads and a write.
	triadBytes = 3 * wordBytes
	// chunkLen is the elements between two looks at the clock and the context.
	chunkLen = 1 << 16
	// gapLen separates the arrays, so that equal indices do not share a set of the cache.
	gapLen = 168
)

// RAMBandwidth returns the rate of STREAM's triad, a[i] = b[i] + 3*c[i] on float64, at 24 bytes an element.
//
// Each array is four times the size of the last-level cache, or less if the three would take over
// half of the available RAM. Every allowed thread fills its own part, which places it in that thread's
// NUMA node, and then all sweep their parts together. The rate is the mean over that time, where
// STREAM reports its best sweep. Every element is checked, and the memory goes back to the system.
func RAMBandwidth(ctx context.Context, budget time.Duration) (bytesPerSecond float64, err error) {
	deadline, threads := time.Now().Add(budget), limits.Threads()
	_, available, err := limits.Memory()
	if err != nil {
		return 0, err
	}
	cache := cacheBytes(os.DirFS("/sys/devices/system/cpu"), limits.ReadCPU().Allowed, threads)
	chunks, err := chunksPerThread(cache, int(available), threads)
	if err != nil {
		return 0, err
	}

	var filling sync.WaitGroup
	filling.Add(threads)
	start := sync.OnceValue(func() time.Time { filling.Wait(); return time.Now() })
	var elements atomic.Int64
	times := make([]time.Duration, threads)
	group, ctx := errgroup.WithContext(ctx)
	for thread := range threads {
		group.Go(func() error {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			part, err := newTriad(ctx, chunks)
			filling.Done()
			if err != nil {
				return err
			}
			defer part.release()
			// However long the filling took, a quarter of the budget is timed.
			elements.Add(part.sweep(ctx, start().Add(max(deadline.Sub(start()), budget/4))))
			times[thread] = time.Since(start())
			return part.verify(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	return float64(elements.Load()) * triadBytes / slices.Max(times).Seconds(), nil
}

// chunksPerThread sizes the arrays. Under four times the cache in all, they would measure the cache.
func chunksPerThread(cacheBytes, availableBytes, threads int) (int, error) {
	least, total := 4*cacheBytes, min(3*4*cacheBytes, availableBytes/2)
	if total < least {
		return 0, fmt.Errorf("measuring past the processor's cache needs %s of available RAM, and there is %s; "+
			"close other programs, or raise the memory limit", text.Bytes(float64(2*least)), text.Bytes(float64(availableBytes)))
	}
	return total / threads / (chunkLen * triadBytes), nil
}

// triad is one thread's part of the three arrays.
type triad struct {
	memory  []byte
	a, b, c []float64
}

// operands returns b[i] and c[i], which are whole numbers so that the triad is exact.
func operands(i int) (b, c float64) { return float64(i + 1), float64(i % 1024) }

// newTriad touches every page of a new triad from the calling thread.
func newTriad(ctx context.Context, chunks int) (*triad, error) {
	length := chunks * chunkLen
	stride := length + gapLen
	memory, err := mapMemory(stride * triadBytes)
	if err != nil {
		return nil, err
	}
	platform.AdviseHugePages(memory)
	all := words[float64](memory)
	t := &triad{memory: memory, a: all[:length], b: all[stride:][:length], c: all[2*stride:][:length]}
	for first := 0; first < length; first += chunkLen {
		if err := ctx.Err(); err != nil {
			t.release()
			return nil, err
		}
		a, b, c := t.chunk(first)
		clear(a[:])
		for i := range b {
			b[i], c[i] = operands(first + i)
		}
	}
	return t, nil
}

func (t *triad) release() { _ = unix.Munmap(t.memory) }

func (t *triad) chunk(first int) (a, b, c *[chunkLen]float64) {
	return (*[chunkLen]float64)(t.a[first:]), (*[chunkLen]float64)(t.b[first:]), (*[chunkLen]float64)(t.c[first:])
}

// sweep goes through the arrays once, and then on until the deadline. It returns the elements computed.
func (t *triad) sweep(ctx context.Context, deadline time.Time) int64 {
	done := 0
	for ; ctx.Err() == nil && (done < len(t.a) || time.Now().Before(deadline)); done += chunkLen {
		triadChunk(t.chunk(done % len(t.a)))
	}
	return int64(done)
}

// triadChunk is unrolled because Go does not vectorise, and the loop must outrun the RAM.
// The race detector's bookkeeping would only slow it: no other thread sees this memory.
//
//go:norace
func triadChunk(a, b, c *[chunkLen]float64) {
	for i := 0; i < chunkLen-3; i += 4 {
		a[i] = b[i] + triadScalar*c[i]
		a[i+1] = b[i+1] + triadScalar*c[i+1]
		a[i+2] = b[i+2] + triadScalar*c[i+2]
		a[i+3] = b[i+3] + triadScalar*c[i+3]
	}
}

func (t *triad) verify(ctx context.Context) error {
	for first := 0; first < len(t.a) && ctx.Err() == nil; first += chunkLen {
		for i, got := range t.a[first:][:chunkLen] {
			if b, c := operands(first + i); got != b+triadScalar*c {
				return fmt.Errorf("%w: RAM holds %v where %v was written; use another machine", ErrWrongResult, got, b+triadScalar*c)
			}
		}
	}
	return ctx.Err()
}
