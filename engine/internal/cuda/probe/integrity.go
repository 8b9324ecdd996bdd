package probe

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/text"
)

// MemoryIntegrity writes a pattern over a share of the free memory, reads it all back, and does the same with every
// bit inverted. Nothing is read before all is written, so two addresses of one cell show. It covers less if the budget is short.
func MemoryIntegrity(ctx context.Context, g *gpu.GPU, share float64, budget time.Duration) (Result, error) {
	return onBench(g, func(w *gpu.Workbench) (Result, error) {
		free, err := freeBytes(w)
		if err != nil {
			return Result{}, err
		}
		result := Result{FreeBytes: int(free)}
		chunks, err := claim(ctx, w, int(share*float64(free)), budget/4)
		if err != nil {
			return result, err
		}
		var tested, spoilt int
		for _, mask := range []uint32{0, math.MaxUint32} {
			for i, chunk := range chunks {
				if mask != 0 { // claim has written the first pattern
					err = cmp.Or(err, w.Run(kernels.WritePattern(chunk, chunkPattern(i, mask))))
				}
			}
			tested = 0
			for i, chunk := range chunks {
				words, readErr := wrongWords(ctx, w, chunk, chunkPattern(i, mask))
				if err = cmp.Or(err, readErr); err != nil {
					return result, err
				}
				tested, spoilt = tested+chunk.Bytes(), spoilt+words
			}
		}
		if result.Size = tested; spoilt > 0 {
			err = wrong("%s of its memory did not keep what was written", text.Plural(spoilt, "word"))
		}
		return result, err
	})
}

func chunkPattern(index int, mask uint32) kernels.Pattern {
	return kernels.Pattern{Seed: uint32(index) * 0x85ebca6b, Mask: mask}
}

// claim allocates and writes chunks that grow, until it has the bytes, or there are no more, or the time is up.
func claim(ctx context.Context, w *gpu.Workbench, bytes int, budget time.Duration) (chunks []*plan.Tensor, err error) {
	const leastChunk, mostChunk = 256 << 10, 1 << 30
	var began time.Time
	for size := leastChunk; bytes >= leastChunk && (len(chunks) == 0 || time.Since(began) < budget); size = min(2*size, mostChunk) {
		chunk, err := w.Alloc(dtype.I32, min(size, bytes/leastChunk*leastChunk)/plan.WordBytes)
		if len(chunks) > 0 && errors.Is(Classify(err), ErrUnavailable) {
			break
		} else if err != nil {
			return nil, err
		}
		if err := cmp.Or(w.Run(kernels.WritePattern(chunk, chunkPattern(len(chunks), 0))), w.Finish(ctx)); err != nil {
			return nil, err
		}
		if chunks, bytes = append(chunks, chunk), bytes-chunk.Bytes(); len(chunks) == 1 {
			began = time.Now() // the first write also compiled the kernel, which is not counted
		}
	}
	if len(chunks) == 0 {
		return nil, unavailable("the GPU has too little free memory")
	}
	return chunks, nil
}
