// Ops in which a thread makes one pack from the same pack of each input, which may be the output too.
//
// Variants: f32:50 bf16:80 f16:50
#include "random.cuh"

struct Zero {
  ELEMENT *out;
  unsigned packs;
};

template <int W>
INLINE void zero(const Zero &a) {
  if (thread_index() < a.packs) store(a.out + Offset(thread_index()) * W, Pack<W>{});
}
PACKED_KERNELS(zero, Zero)

// With no second input and a gate, this is the gradient of ReLU.
struct Add {
  ELEMENT *out;
  const ELEMENT *first, *second, *gate;
  unsigned packs, relu;
};

template <int W>
INLINE void add(const Add &a) {
  if (thread_index() >= a.packs) return;
  const Offset offset = Offset(thread_index()) * W;
  Pack<W> sum = load<W>(a.first + offset);
  if (a.second) {
    const Pack<W> second = load<W>(a.second + offset);
    UNROLLED(i, W) sum.at[i] += second.at[i];
  }
  UNROLLED(i, W) sum.at[i] = a.relu ? relu(sum.at[i]) : sum.at[i];
  store_gated(a.out, a.gate, offset, sum);
}
PACKED_KERNELS(add, Add)

struct Dropout {
  ELEMENT *out;
  const ELEMENT *in;
  const Step *step;
  const ELEMENT *gate;
  unsigned packs, sample_length, threshold;
  float gain;
  Key key;
};

template <int W>
INLINE void dropout(const Dropout &a) {
  if (thread_index() >= a.packs) return;
  const Offset offset = Offset(thread_index()) * W;
  const unsigned first = a.step->first * a.sample_length + unsigned(offset);
  const Key key = a.key.sub(a.step->number);
  Pack<W> p = load<W>(a.in + offset);
  UNROLLED(i, W) p.at[i] = key.bits(first + i) >= a.threshold ? p.at[i] * a.gain : 0;
  store_gated(a.out, a.gate, offset, p);
}
PACKED_KERNELS(dropout, Dropout)

// Copies a run of each pixel's channels, for concatenation and its gradient.
struct CopyChannels {
  ELEMENT *out;
  const ELEMENT *in;
  unsigned packs;
  Divisor run_packs;
  unsigned out_channels, out_first, in_channels, in_first;
};

template <int W>
INLINE void copy_channels(const CopyChannels &a) {
  if (thread_index() >= a.packs) return;
  const unsigned pixel = a.run_packs.quotient(thread_index()), c = a.run_packs.remainder(thread_index()) * W;
  store(a.out + (pixel * a.out_channels + a.out_first + c), load<W>(a.in + (pixel * a.in_channels + a.in_first + c)));
}
PACKED_KERNELS(copy_channels, CopyChannels)
