package probe

import (
	"cmp"
	"context"
	"time"

	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/cuda/lib/driver"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/limits"
	"gpubench-tui/internal/text"
)

const (
	leastCopyBytes = 64 << 10
	// A copy within a GPU must be far larger than its cache. One that crosses a link need only hide its latency.
	mostCopyBytes, mostLinkBytes = 1 << 30, 256 << 20
	mostCopyRepeats              = 64
)

var copyPattern = kernels.Pattern{Seed: 1}

// copying is a buffer on the GPU, and the two ends of a copy that involves it.
type copying struct {
	w      *gpu.Workbench
	buffer *plan.Tensor
	// prepare readies the other end for a buffer that holds the pattern.
	prepare func() error
	// erase spoils the destination, and check counts its wrong words.
	erase, copy func() error
	check       func() (wrongWords int, err error)
}

// measure returns the bytes that are copied a second.
func (c *copying) measure(ctx context.Context, mostBytes int, free int64, budget time.Duration) (Result, error) {
	return workload{
		sizes:       growing(leastCopyBytes, 4, mostBytes, free, func(bytes int) int { return 2 * bytes }),
		mostRepeats: mostCopyRepeats,
		prepare: func(bytes int) (err error) {
			if err := c.w.FreeTensors(); err != nil {
				return err
			}
			if c.buffer, err = c.w.Alloc(dtype.I32, bytes/plan.WordBytes); err != nil {
				return err
			}
			return cmp.Or(c.w.Run(kernels.WritePattern(c.buffer, copyPattern)), c.prepare())
		},
		batch: func(repeats int) (float64, driver.Milliseconds, error) {
			eraseErr := c.erase()
			took, timeErr := c.w.Time(ctx, repeat(repeats, c.copy))
			spoilt, err := c.check()
			if err = cmp.Or(eraseErr, timeErr, err); err == nil && spoilt > 0 {
				err = wrong("a copy of %s arrived with %s", text.Bytes(float64(c.buffer.Bytes())), text.Plural(spoilt, "wrong word"))
			}
			return float64(repeats * c.buffer.Bytes()), took, err
		},
	}.measure(budget)
}

func zero(w *gpu.Workbench, t *plan.Tensor) error {
	return w.Driver.Zero(w.Stream, w.Address(t), t.Bytes())
}

// MemoryBandwidth measures the driver's copies within a GPU. Each byte counts twice, as read and as written.
func MemoryBandwidth(ctx context.Context, g *gpu.GPU, budget time.Duration) (Result, error) {
	return onBench(g, func(w *gpu.Workbench) (Result, error) {
		free, err := freeBytes(w)
		if err != nil {
			return Result{}, err
		}
		var to *plan.Tensor
		c := &copying{w: w}
		c.prepare = func() (err error) {
			to, err = w.Alloc(dtype.I32, c.buffer.Len())
			return err
		}
		c.erase = func() error { return zero(w, to) }
		c.copy = func() error { return w.Driver.Copy(w.Stream, w.Address(to), w.Address(c.buffer), to.Bytes()) }
		c.check = func() (int, error) { return wrongWords(ctx, w, to, copyPattern) }
		result, err := c.measure(ctx, mostCopyBytes, free, budget)
		result.PerSecond, result.FirstPerSecond, result.LastPerSecond = 2*result.PerSecond, 2*result.FirstPerSecond, 2*result.LastPerSecond
		return result, err
	})
}

// Upload measures the driver's copies from pinned memory to a GPU.
func Upload(ctx context.Context, g *gpu.GPU, budget time.Duration) (Result, error) {
	return hostCopy(ctx, g, budget, func(c *copying, pinned []float32) {
		w, words := c.w, ops.Ints(pinned)
		for i := range words {
			words[i] = int32(copyPattern.Word(i))
		}
		c.erase = func() error { return zero(w, c.buffer) }
		c.copy = func() error { return w.Driver.Upload(w.Stream, w.Address(c.buffer), pinned) }
		c.check = func() (int, error) { return wrongWords(ctx, w, c.buffer, copyPattern) }
	})
}

// Download measures the driver's copies from a GPU to pinned memory.
func Download(ctx context.Context, g *gpu.GPU, budget time.Duration) (Result, error) {
	return hostCopy(ctx, g, budget, func(c *copying, pinned []float32) {
		c.erase = func() error {
			clear(pinned)
			return nil
		}
		c.copy = func() error { return c.w.Driver.Download(c.w.Stream, pinned, c.w.Address(c.buffer)) }
		c.check = func() (spoilt int, _ error) {
			for i, word := range ops.Ints(pinned) {
				if uint32(word) != copyPattern.Word(i) {
					spoilt++
				}
			}
			return spoilt, nil
		}
	})
}

// hostCopy calls connect with pinned memory of each size.
func hostCopy(ctx context.Context, g *gpu.GPU, budget time.Duration, connect func(*copying, []float32)) (Result, error) {
	return onBench(g, func(w *gpu.Workbench) (_ Result, err error) {
		free, freeErr := freeBytes(w)
		_, ram, ramErr := limits.Memory()
		if err := cmp.Or(freeErr, ramErr); err != nil {
			return Result{}, err
		}
		var pinned []float32
		release := func() error {
			if held := pinned; held != nil {
				pinned = nil
				return cmp.Or(w.Driver.Synchronize(w.Stream), w.Driver.FreePinned(held))
			}
			return nil
		}
		defer func() { err = cmp.Or(err, release()) }()
		c := &copying{w: w}
		c.prepare = func() (err error) {
			if err := release(); err != nil {
				return err
			}
			if pinned, err = w.Driver.AllocPinned(c.buffer.Len()); err == nil {
				connect(c, pinned)
			}
			return err
		}
		return c.measure(ctx, mostLinkBytes, min(free, int64(ram)), budget)
	})
}

// PeerCopy measures the driver's copies from one GPU to another, and says whether they went directly or through the host.
func PeerCopy(ctx context.Context, from, to *gpu.GPU, budget time.Duration) (result Result, direct bool, err error) {
	peers, ok := from.Driver.(driver.Peers)
	if !ok {
		return result, false, unavailable("the cu binding does not copy between GPUs")
	}
	var far *gpu.Workbench
	if err := to.Do(func() (err error) { far, err = to.NewWorkbench(); return err }); err != nil {
		return result, false, Classify(err)
	}
	defer func() { err = cmp.Or(err, to.Do(far.Close)) }()
	result, err = onBench(from, func(w *gpu.Workbench) (_ Result, err error) {
		free, freeErr := freeBytes(w)
		farFree, farErr := to.FreeBytes()
		if direct, err = peers.SetPeerAccess(from.Ordinal, to.Ordinal, true); cmp.Or(freeErr, farErr, err) != nil {
			return Result{}, cmp.Or(freeErr, farErr, err)
		}
		defer func() {
			_, closeErr := peers.SetPeerAccess(from.Ordinal, to.Ordinal, false)
			err = cmp.Or(err, closeErr)
		}()
		var target *plan.Tensor
		c := &copying{w: w}
		c.prepare = func() error {
			return to.Do(func() (err error) {
				if err = far.FreeTensors(); err == nil {
					target, err = far.Alloc(dtype.I32, c.buffer.Len())
				}
				return err
			})
		}
		c.erase = func() error { return to.Do(func() error { return cmp.Or(zero(far, target), far.Finish(ctx)) }) }
		c.copy = func() error {
			return peers.CopyPeer(w.Stream, far.Address(target), to.Ordinal, w.Address(c.buffer), from.Ordinal, target.Bytes())
		}
		c.check = func() (spoilt int, err error) {
			err = to.Do(func() (err error) { spoilt, err = wrongWords(ctx, far, target, copyPattern); return err })
			return spoilt, err
		}
		return c.measure(ctx, mostLinkBytes, min(free, farFree), budget)
	})
	return result, direct, err
}
