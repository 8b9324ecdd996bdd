// What it takes to check and time a kernel: operands, a comparison and a fair start.
#include "common.cuh"

struct Fill {
  void *out;
  unsigned elements, seed;
  Type type;
  float centre, spread;  // a NaN fills with NaNs
};

// Fills with values spread evenly about the centre, or with the integers below the spread.
KERNEL(autotune_fill, Fill, THREADS) {
  const unsigned i = thread_index();
  if (i >= a.elements) return;
  unsigned bits = i + a.seed * 0x9e3779b9u;
  UNROLLED(round, 3) bits = (bits ^ bits >> 16) * 0x45d9f3bu;
  const Pack<1> value = {{a.centre + a.spread * (float(bits >> 8) / (1 << 23) - 1)}};
  if (a.type == BF16) store(static_cast<bf16 *>(a.out) + i, value);
  else if (a.type == F16) store(static_cast<f16 *>(a.out) + i, value);
  else if (a.type == F32) store(static_cast<float *>(a.out) + i, value);
  else static_cast<unsigned *>(a.out)[i] = __umulhi(bits, unsigned(a.spread));
}

struct Compare {
  float *out;  // for each warp, the largest difference and then the largest wanted value
  const void *got, *want;
  unsigned elements;
  Type type;
};

INLINE float element(const void *tensor, Type type, unsigned i) {
  if (type == BF16) return load<1>(static_cast<const bf16 *>(tensor) + i).at[0];
  if (type == F16) return load<1>(static_cast<const f16 *>(tensor) + i).at[0];
  return type == F32 ? static_cast<const float *>(tensor)[i] : static_cast<const int *>(tensor)[i];
}

KERNEL(autotune_compare, Compare, THREADS) {
  const float infinity = __uint_as_float(0x7f800000);
  float difference = 0, scale = 0;
  for (unsigned i = thread_index(); i < a.elements; i += gridDim.x * THREADS) {
    const float want = element(a.want, a.type, i), gap = fabsf(element(a.got, a.type, i) - want);
    difference = fmaxf(difference, gap < infinity ? gap : infinity);  // fmaxf would drop a NaN
    scale = fmaxf(scale, fabsf(want));
  }
  for (unsigned distance = WARP / 2; distance > 0; distance /= 2) {
    difference = fmaxf(difference, __shfl_xor_sync(WHOLE_WARP, difference, distance));
    scale = fmaxf(scale, __shfl_xor_sync(WHOLE_WARP, scale, distance));
  }
  if (threadIdx.x % WARP > 0) return;
  a.out[thread_index() / WARP * 2] = difference;
  a.out[thread_index() / WARP * 2 + 1] = scale;
}

struct Delay {
  float *out;
  unsigned rounds;
};

// Holds a stream for about 4 cycles a round, so that the host can queue all that is to be timed.
KERNEL(autotune_delay, Delay, THREADS) {
  if (thread_index() > 0) return;
  float value = 0;
  for (unsigned round = 0; round < a.rounds; round++) value = value * 0.5f + 1;
  *a.out = value;
}
