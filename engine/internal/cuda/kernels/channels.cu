// Ops that work channel by channel: the bias gradient and batch norm.
//
// A thread keeps to one pack of channels and walks down the pixels. The grid is
// groups of channels by splits of the pixels. A reduction merges its threads'
// tallies pairwise, within each block and then, if there are several splits,
// in a second kernel: in a fixed order, and with little rounding.
//
// Variants: f32:50 bf16:80 f16:50
#include "common.cuh"

// Two sums, or a mean and the sum of squared deviations from it.
struct Tally {
  float first, second, count;
};

struct Channels {
  union {
    ELEMENT *out;   // of the input's shape
    float *totals;  // of a reduction
  };
  Tally *partials;  // by channel and then split
  const ELEMENT *x, *dy;
  const float *stats, *affine, *d_affine;
  unsigned pixels, channels, splits;
  Divisor lanes;  // threads side by side on one pixel, a power of two
  float epsilon, variance_scale;
  unsigned relu;
};

template <int W>
struct Walk {
  unsigned channel, first, step, end;

  INLINE Walk(const Channels &a) {
    const unsigned rows = a.lanes.quotient(THREADS);
    channel = (blockIdx.x * a.lanes.value + a.lanes.remainder(threadIdx.x)) * W;
    first = blockIdx.y * rows + a.lanes.quotient(threadIdx.x);
    step = a.splits * rows;
    end = channel < a.channels ? a.pixels : 0;
  }

  INLINE bool idle() const { return first >= end; }
};

#define WALK(walk, offset)                                                        \
  _Pragma("unroll 4") for (unsigned pixel = walk.first; pixel < walk.end; pixel += walk.step) \
    if (const unsigned offset = pixel * a.channels + walk.channel; true)

// The kinds of reduction.

struct Sums {
  static INLINE Tally merge(Tally p, Tally q) { return {p.first + q.first, p.second + q.second, 0}; }
  static INLINE void write(const Channels &a, unsigned c, Tally t) {
    a.totals[c] = t.first;
    a.totals[a.channels + c] = t.second;
  }
};

struct Sum : Sums {
  static INLINE void write(const Channels &a, unsigned c, Tally t) { a.totals[c] = t.first; }
};

struct Moments {
  // The update of Chan, Golub and LeVeque.
  static INLINE Tally merge(Tally p, Tally q) {
    const float count = p.count + q.count, share = q.count / fmaxf(count, 1), gap = q.first - p.first;
    return {p.first + gap * share, p.second + q.second + gap * share * p.count * gap, count};
  }
  static INLINE void write(const Channels &a, unsigned c, Tally t) {
    Sums::write(a, c, {t.first, t.second / fmaxf(t.count - 1, 1), 0});
  }
};

template <typename Kind, int W>
INLINE void reduce_block(const Channels &a, const Walk<W> &walk, Tally (&mine)[W], Tally (&shared)[W][THREADS]) {
  for (unsigned half = THREADS / 2; half >= a.lanes.value; half /= 2) {
    // Each round has cells of its own, so one barrier a round is enough.
    if (threadIdx.x >= half && threadIdx.x < 2 * half) UNROLLED(i, W) shared[i][threadIdx.x] = mine[i];
    __syncthreads();
    if (threadIdx.x < half) UNROLLED(i, W) mine[i] = Kind::merge(mine[i], shared[i][threadIdx.x + half]);
  }
  if (threadIdx.x >= a.lanes.value || walk.channel >= a.channels) return;
  UNROLLED(i, W) {
    if (a.splits == 1) Kind::write(a, walk.channel + i, mine[i]);
    else a.partials[(walk.channel + i) * a.splits + blockIdx.y] = mine[i];
  }
}

// A warp merges each channel's splits.
template <typename Kind>
INLINE void reduce_splits(const Channels &a) {
  const unsigned channel = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP, lane = threadIdx.x % WARP;
  if (channel >= a.channels) return;
  Tally t = {};
  for (unsigned split = lane; split < a.splits; split += WARP) t = Kind::merge(t, a.partials[channel * a.splits + split]);
  for (unsigned distance = WARP / 2; distance > 0; distance /= 2) {
    const float first = __shfl_xor_sync(WHOLE_WARP, t.first, distance);
    const float second = __shfl_xor_sync(WHOLE_WARP, t.second, distance);
    const float count = __shfl_xor_sync(WHOLE_WARP, t.count, distance);
    t = Kind::merge(t, {first, second, count});
  }
  if (lane == 0) Kind::write(a, channel, t);
}

// Makes name_narrow, name_wide and name_join from a function template that tallies one thread's pixels.
#define REDUCTION_KERNEL(kernel, name, Kind, W) \
  KERNEL(kernel, Channels, THREADS) {           \
    __shared__ Tally shared[W][THREADS];        \
    const Walk<W> walk(a);                      \
    Tally mine[W] = {};                         \
    if (!walk.idle()) name(a, walk, mine);      \
    reduce_block<Kind>(a, walk, mine, shared);  \
  }
#define REDUCTION_KERNELS(name, Kind)                                    \
  REDUCTION_KERNEL(TYPED(name##_narrow), name, Kind, 1)                  \
  REDUCTION_KERNEL(TYPED(name##_wide), name, Kind, 16 / sizeof(ELEMENT)) \
  KERNEL(TYPED(name##_join), Channels, THREADS) { reduce_splits<Kind>(a); }

template <int W>
INLINE void bias_grad(const Channels &a, const Walk<W> &walk, Tally (&mine)[W]) {
  WALK(walk, offset) {
    const Pack<W> dy = fetch<W>(a.dy + offset);
    UNROLLED(i, W) mine[i].first += dy.at[i];
  }
}
REDUCTION_KERNELS(bias_grad, Sum)

// Sums are taken about the thread's first value, so that a large mean does not swamp the variance.
template <int W>
INLINE void batch_stats(const Channels &a, const Walk<W> &walk, Tally (&mine)[W]) {
  const Pack<W> pivot = fetch<W>(a.x + (walk.first * a.channels + walk.channel));
  Pack<W> sum = {}, squares = {};
  float count = 0;
  WALK(walk, offset) {
    const Pack<W> x = fetch<W>(a.x + offset);
    count++;
    UNROLLED(i, W) {
      const float deviation = x.at[i] - pivot.at[i];
      sum.at[i] += deviation;
      squares.at[i] += deviation * deviation;
    }
  }
  UNROLLED(i, W) {
    const float mean = sum.at[i] / count;
    mine[i] = {pivot.at[i] + mean, relu(squares.at[i] - mean * sum.at[i]), count};
  }
}
REDUCTION_KERNELS(batch_stats, Moments)

// Batch norm for one pack of channels. The gradients tell where its ReLU was
// open by computing the output again, with the same roundings, and so need not read it.
template <int W>
struct Norm {
  Pack<W> mean, inv_std, scale, shift;
  bool rectified;

  INLINE Norm(const Channels &a, unsigned channel) : rectified(a.relu) {
    mean = fetch<W>(a.stats + channel);
    scale = fetch<W>(a.affine + channel);
    shift = fetch<W>(a.affine + (a.channels + channel));
    const Pack<W> variance = fetch<W>(a.stats + (a.channels + channel));
    UNROLLED(i, W) inv_std.at[i] = 1 / sqrtf(fmaf(variance.at[i], a.variance_scale, a.epsilon));
  }

  INLINE float normalised(int i, float x) const { return (x - mean.at[i]) * inv_std.at[i]; }
  INLINE float linear(int i, float x) const { return fmaf(normalised(i, x), scale.at[i], shift.at[i]); }
  INLINE float output(int i, float x) const { return rectified ? relu(linear(i, x)) : linear(i, x); }
  INLINE float passed(int i, float x, float dy) const { return !rectified || linear(i, x) > 0 ? dy : 0; }
};

template <int W>
INLINE void batch_norm(const Channels &a) {
  const Walk<W> walk(a);
  if (walk.idle()) return;
  const Norm<W> norm(a, walk.channel);
  WALK(walk, offset) {
    Pack<W> p = load<W>(a.x + offset);
    UNROLLED(i, W) p.at[i] = norm.output(i, p.at[i]);
    store(a.out + offset, p);
  }
}
PACKED_KERNELS(batch_norm, Channels)

// The end of a residual block: dy is the shortcut, and the ReLU follows the sum.
template <int W>
INLINE void batch_norm_add(const Channels &a) {
  const Walk<W> walk(a);
  if (walk.idle()) return;
  const Norm<W> norm(a, walk.channel);
  WALK(walk, offset) {
    Pack<W> p = load<W>(a.x + offset);
    const Pack<W> shortcut = load<W>(a.dy + offset);
    UNROLLED(i, W) {
      const float sum = rounded<ELEMENT>(norm.linear(i, p.at[i])) + shortcut.at[i];
      p.at[i] = a.relu ? relu(sum) : sum;
    }
    store(a.out + offset, p);
  }
}
PACKED_KERNELS(batch_norm_add, Channels)

template <int W>
INLINE void affine_grad(const Channels &a, const Walk<W> &walk, Tally (&mine)[W]) {
  const Norm<W> norm(a, walk.channel);
  WALK(walk, offset) {
    const Pack<W> x = fetch<W>(a.x + offset), dy = fetch<W>(a.dy + offset);
    UNROLLED(i, W) {
      const float passed = norm.passed(i, x.at[i], dy.at[i]);
      mine[i].first += passed * norm.normalised(i, x.at[i]);
      mine[i].second += passed;
    }
  }
}
REDUCTION_KERNELS(affine_grad, Sums)

template <int W>
INLINE void batch_norm_grad(const Channels &a) {
  const Walk<W> walk(a);
  if (walk.idle()) return;
  const Norm<W> norm(a, walk.channel);
  const Pack<W> d_scale = fetch<W>(a.d_affine + walk.channel);
  const Pack<W> d_shift = fetch<W>(a.d_affine + (a.channels + walk.channel));
  const float share = 1 / float(a.pixels);
  WALK(walk, offset) {
    const Pack<W> x = fetch<W>(a.x + offset);
    Pack<W> p = load<W>(a.dy + offset);
    UNROLLED(i, W) {
      const float via_stats = (d_shift.at[i] + norm.normalised(i, x.at[i]) * d_scale.at[i]) * share;
      p.at[i] = (norm.passed(i, x.at[i], p.at[i]) - via_stats) * (norm.scale.at[i] * norm.inv_std.at[i]);
    }
    store(a.out + offset, p);
  }
}
PACKED_KERNELS(batch_norm_grad, Channels)
