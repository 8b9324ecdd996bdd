// What it takes to try a convolution's algorithms: operands, a comparison and a fair start.
#include "common.cuh"

struct Fill {
  float *out;
  unsigned elements, seed;
  float scale;  // a NaN fills with NaNs
};

// Fills with values spread evenly over -scale to scale.
KERNEL(trial_fill, Fill, THREADS) {
  if (thread_index() >= a.elements) return;
  unsigned bits = thread_index() + a.seed * 0x9e3779b9u;
  UNROLLED(round, 3) bits = (bits ^ bits >> 16) * 0x45d9f3bu;
  a.out[thread_index()] = a.scale * (float(bits >> 8) / (1 << 23) - 1);
}

struct Compare {
  float *out;  // for each warp, the largest difference and then the largest wanted value
  const float *got, *want;
  unsigned elements;
};

KERNEL(trial_compare, Compare, THREADS) {
  const float infinity = __uint_as_float(0x7f800000);
  float difference = 0, scale = 0;
  for (unsigned i = thread_index(); i < a.elements; i += gridDim.x * THREADS) {
    const float gap = fabsf(a.got[i] - a.want[i]);
    difference = fmaxf(difference, gap < infinity ? gap : infinity);  // fmaxf would drop a NaN
    scale = fmaxf(scale, fabsf(a.want[i]));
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
KERNEL(trial_delay, Delay, THREADS) {
  if (thread_index() > 0) return;
  float value = 0;
  for (unsigned round = 0; round < a.rounds; round++) value = value * 0.5f + 1;
  *a.out = value;
}
