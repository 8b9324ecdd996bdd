package cuda

import (
	"errors"
	"math"
	"testing"

	"gpubench-tui/engine/internal/conform"
	"gpubench-tui/engine/internal/cuda/cudatest"
	"gpubench-tui/engine/internal/cuda/gpu"
	"gpubench-tui/engine/internal/cuda/kernels"
	"gpubench-tui/engine/internal/dtype"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/engine/internal/rng"
	"gpubench-tui/internal/test/emulator"
	"gpubench-tui/internal/test/testenv"
)

// opRig runs single ops. Each tensor is an allocation of its own, so the emulator sees any stray access.
type opRig struct {
	*testing.T
	kernels.Target
	gpu *gpu.GPU
}

func newOpRig(t *testing.T, precision dtype.Precision) opRig {
	gpus, err := gpu.All()
	must(t, err)
	return opRig{t, kernels.Target{Compute: gpus[0].Compute(), Multiprocessors: 1, Precision: precision}, gpus[0]}
}

// noise has values from -2 to 2, which the precision need not round.
func (r opRig) noise(dims ops.Dims, seed uint64) []float32 {
	values := cudatest.Noise(dims.Len(), seed)
	for i, value := range values {
		values[i] = r.Precision.RoundOperand(2 * value)
	}
	return values
}

func (r opRig) run(op ops.Op, in [][]float32) (out [][]float32) {
	must(r, r.gpu.Do(func() error {
		w, err := r.gpu.NewWorkbench()
		if err != nil {
			return err
		}
		check := func(failure error) { err = errors.Join(err, failure) }
		alloc := func(element dtype.Type, elements int) *plan.Tensor {
			tensor, failure := w.Alloc(element, elements)
			check(failure)
			return tensor
		}
		// A half tensor goes by way of a float32 twin.
		move := func(tensor *plan.Tensor, values []float32, up bool) {
			pinned, failure := w.Driver.AllocPinned(len(values))
			check(failure)
			twin, casts := tensor, [2][]kernels.Launch{}
			if tensor.Type.IsHalf() {
				twin = alloc(dtype.F32, len(values))
				casts = [2][]kernels.Launch{{kernels.Cast(tensor, twin)}, {kernels.Cast(twin, tensor)}}
			}
			if copy(pinned, values); up {
				check(errors.Join(w.Driver.Upload(w.Stream, w.Address(twin), pinned), w.Run(casts[0]...), w.Finish(r.Context())))
			} else {
				check(errors.Join(w.Run(casts[1]...), w.Driver.Download(w.Stream, pinned, w.Address(twin)), w.Finish(r.Context())))
			}
			copy(values, pinned)
			check(w.Driver.FreePinned(pinned))
		}

		c := &kernels.Call{Call: plan.Call{Op: op}}
		for i, kind := range op.Signature().In {
			c.In = append(c.In, alloc(kind.Type(r.Precision), len(in[i])))
			move(c.In[i], in[i], true)
		}
		for _, output := range op.Signature().Out {
			c.Out, out = append(c.Out, alloc(output.Kind.Type(r.Precision), output.Dims.Len())), append(out, make([]float32, output.Dims.Len()))
		}
		if _, cached := op.(ops.CachedAttention); cached {
			c.Out[1] = c.In[1]
		}
		launches, failure := r.Launches(c)
		for _, scratch := range c.Scratch {
			scratch.Offset = alloc(scratch.Type, scratch.Len()).Offset
		}
		check(errors.Join(failure, w.Run(launches...)))
		for i, tensor := range c.Out {
			move(tensor, out[i], false)
		}
		return errors.Join(err, w.Close())
	}))
	return out
}

// compare returns what the op's plain loops give, as the precision stores it.
func (r opRig) compare(op ops.Op, in ...[]float32) (want [][]float32) {
	r.Helper()
	for _, output := range op.Signature().Out {
		want = append(want, make([]float32, output.Dims.Len()))
	}
	op.Do(want, in)
	for i, got := range r.run(op, in) {
		for j, value := range want[i] {
			want[i][j] = op.Signature().Out[i].Kind.Type(r.Precision).Round(value)
		}
		if distance := conform.Distance(got, want[i]); distance > r.Precision.Tolerance() {
			r.Errorf("output %d of %T%+v is off by %.2g", i, op, op, distance)
		}
	}
	return want
}

func (r opRig) compareBothWays(op ops.Attention) {
	r.Helper()
	qkv, step := r.noise(op.QKV().Dims(), 1), stepAt(0)
	forward := r.compare(op, qkv, step)
	r.compare(ops.AttentionGrad{Of: op}, r.noise(op.Out().Dims(), 2), qkv, forward[0], forward[1], step)
}

func stepAt(position int) []float32 {
	words := ops.Step{Number: 5, First: 3, Position: uint32(position)}.Words()
	return words[:]
}

// The lengths end just before, at and just after the edge of a tile or a block. Pinning a tile cuts the heads into sections and launches.
func TestAttentionAtAnySize(t *testing.T) {
	testenv.Exhaustive(t)
	onEachVariant(t, dtype.Precisions(), func(t *testing.T, precision dtype.Precision) {
		r := newOpRig(t, precision)
		for i, heads := range []ops.Heads{
			{Batch: 1, Length: 257, Queries: 2, Keys: 1, HeadWidth: 64},
			{Batch: 2, Length: 128, Queries: 1, Keys: 1, HeadWidth: 40},
			{Batch: 1, Length: 191, Queries: 3, Keys: 1, HeadWidth: 32},
			{Batch: 1, Length: 130, Queries: 1, Keys: 1, HeadWidth: 1},
			{Batch: 1, Length: 129, Queries: 2, Keys: 1, HeadWidth: 128},
			{Batch: 1, Length: 65, Queries: 2, Keys: 2, HeadWidth: 127},
			{Batch: 2, Length: 33, Queries: 4, Keys: 2, HeadWidth: 72},
			{Batch: 5, Length: 2, Queries: 2, Keys: 1, HeadWidth: 33},
		} {
			if r.Tile = ""; i%2 == 1 {
				r.Tile = "any"
			}
			r.compareBothWays(ops.Attention{Heads: heads})
			r.compareBothWays(ops.Attention{Heads: heads, Mask: ops.Mask{Rate: 0.3, Key: rng.New(1, rng.Samples)}})
		}
	})
}

// The cache holds NaNs past the position, as memory that was never written may.
func TestCachedAttentionAtAnyPosition(t *testing.T) {
	testenv.Exhaustive(t)
	onEachVariant(t, dtype.Precisions(), func(t *testing.T, precision dtype.Precision) {
		r := newOpRig(t, precision)
		for _, heads := range []ops.Heads{
			{Batch: 2, Queries: 2, Keys: 2, HeadWidth: 64},
			{Batch: 2, Queries: 12, Keys: 2, HeadWidth: 24},
			{Batch: 1, Queries: 4, Keys: 1, HeadWidth: 128},
			{Batch: 1, Queries: 2, Keys: 1, HeadWidth: 127},
			{Batch: 1, Queries: 1, Keys: 1, HeadWidth: 3},
		} {
			op := ops.CachedAttention{Heads: heads, Capacity: 600}
			op.Length = 37
			r.compare(op, r.noise(op.QKV().Dims(), 1), r.noise(op.CacheDims(), 2), stepAt(0))
			op.Length = 1
			for _, r.Multiprocessors = range []int{1, 132} {
				for _, position := range []int{0, 63, 64, op.Capacity - 1} {
					qkv, cache := r.noise(op.QKV().Dims(), 1), r.noise(op.CacheDims(), 2)
					want := r.compare(op, qkv, cache, stepAt(position))
					for i := range cache {
						if i/op.HeadWidth%op.Capacity >= position {
							cache[i] = float32(math.NaN())
						}
					}
					if got := r.run(op, [][]float32{qkv, cache, stepAt(position)}); conform.Distance(got[0], want[0]) > precision.Tolerance() {
						t.Errorf("%+v reads the cache at position %d or later", op, position)
					}
				}
			}
		}
	})
}

// An angle in float32 would be off by 0.03 there.
func TestRotaryIsExactAtTheLastPosition(t *testing.T) {
	if !emulator.Inside(t, 1) {
		return
	}
	r := newOpRig(t, dtype.Full)
	for _, op := range []ops.Rotary{
		{Heads: ops.Heads{Batch: 2, Length: 3, Queries: 2, Keys: 1, HeadWidth: 128}, Theta: 5e5},
		{Heads: ops.Heads{Batch: 1, Length: 3, Queries: 1, Keys: 1, HeadWidth: 6}, Theta: 0.01, Inverse: true},
	} {
		r.compare(op, r.noise(op.QKV().Dims(), 1), stepAt(1<<20-op.Length))
	}
}

func TestAttentionHasNoBankConflicts(t *testing.T) {
	testenv.Exhaustive(t)
	onEachVariant(t, dtype.Precisions(), func(t *testing.T, precision dtype.Precision) {
		count := emulator.Count(t)
		r := newOpRig(t, precision)
		for _, width := range []int{32, 64, 128} {
			heads := ops.Heads{Batch: 1, Length: 17, Queries: 2, Keys: 1, HeadWidth: width}
			r.compareBothWays(ops.Attention{Heads: heads})
			heads.Length = 1
			op := ops.CachedAttention{Heads: heads, Capacity: 4}
			r.compare(op, r.noise(op.QKV().Dims(), 1), r.noise(op.CacheDims(), 2), stepAt(3))
			if got := count(); got.BankConflicts != 0 || got.SharedAccesses == 0 || (got.MMAs == 0) != (precision == dtype.Full) {
				t.Errorf("heads of %d gave %+v", width, got)
			}
		}
	})
}

// Half of the square is hidden, and a group's query heads need its cache only once.
func TestAttentionWastesLittle(t *testing.T) {
	testenv.Exhaustive(t)
	if !emulator.Inside(t, 1, "GPUBENCH_EMULATED_COMPUTE=80") {
		return
	}
	count := emulator.Count(t)
	r := newOpRig(t, dtype.BFloat)
	op := ops.Attention{Heads: ops.Heads{Batch: 1, Length: 512, Queries: 1, Keys: 1, HeadWidth: 64}}
	r.compareBothWays(op)
	const products, mmaTerms = 2 + 3 + 4, 16 * 8 * 16
	if got, least := count().MMAs, int64(products*op.Length*op.Length/2*op.HeadWidth/mmaTerms); got < least || got > least*9/8 {
		t.Errorf("attention took %d mma instructions, where the triangle has %d", got, least)
	}

	cached := ops.CachedAttention{Heads: ops.Heads{Batch: 1, Length: 1, Queries: 4, Keys: 1, HeadWidth: 64}, Capacity: 1024}
	moved := func(position int) int64 {
		r.compare(cached, r.noise(cached.QKV().Dims(), 1), r.noise(cached.CacheDims(), 2), stepAt(position))
		return count().GlobalBytes
	}
	if got, want := moved(1000)-moved(500), int64(500*2*cached.HeadWidth*dtype.BF16.Bytes()); got != want {
		t.Errorf("500 more positions moved %d more bytes, want %d", got, want)
	}
}
