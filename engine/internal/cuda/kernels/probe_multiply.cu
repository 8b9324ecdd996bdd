// A loop of multiplications in registers. Its rate follows from the multiprocessors and their clock, whatever our tuning.
//
// Variants: f32:50 tf32:80 bf16:80 f16:75
#include "common.cuh"

struct Multiply {
  unsigned *count;  // of the threads whose sums are right
  unsigned rounds;
  unsigned ones;  // a word of ELEMENTs that are 1, which the compiler must not know
};

// Independent sums hide an instruction's latency, and many turns in a round hide the loop's own instructions.
constexpr int CHAINS = 8, TURNS = 8;

// What one turn adds to each sum.
constexpr int DEPTH = SAME<ELEMENT, float> ? 1 : SAME<ELEMENT, bf16> ? 16 : 8;

template <typename T>
INLINE void turn(float (&sums)[4], unsigned ones) {
  if constexpr (SAME<T, float>) {
    UNROLLED(i, 4) sums[i] = __fmaf_rn(__uint_as_float(ones), __uint_as_float(ones), sums[i]);
  } else if constexpr (SAME<T, f16>) {
    mma_k8(sums, ones, ones, ones);
  } else {
    const unsigned left[4] = {ones, ones, ones, ones};
    mma<T>(sums, left, ones, ones);
  }
}

KERNEL(TYPED(probe_multiply), Multiply, THREADS, 4) {
  float sums[CHAINS][4];
  UNROLLED(chain, CHAINS) UNROLLED(i, 4) sums[chain][i] = 4 * chain + i;
#pragma unroll 1
  for (unsigned round = 0; round < a.rounds; round++) {
    UNROLLED(t, TURNS) UNROLLED(chain, CHAINS) turn<ELEMENT>(sums[chain], a.ones);
  }
  bool right = true;
  UNROLLED(chain, CHAINS) UNROLLED(i, 4) right &= sums[chain][i] == float(a.rounds * TURNS * DEPTH + 4 * chain + i);
  if (right) atomicAdd(a.count, 1u);
}
