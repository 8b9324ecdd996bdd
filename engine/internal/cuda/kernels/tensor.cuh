// What the tiled kernels on the tensor cores share, whichever type and card their variant is for.
#pragma once

#include "common.cuh"

// tf32 is stored as float.
template <typename T>
struct StorageOf {
  using Type = T;
};
template <>
struct StorageOf<tf32> {
  using Type = float;
};
using Stored = StorageOf<ELEMENT>::Type;

// A chunk is what cp.async copies, and one row of what ldmatrix reads.
constexpr int CHUNK_BYTES = 16;

INLINE unsigned lane() { return threadIdx.x % WARP; }

// sums (16 x 8) += left (16 x one step) times right (one step x 8). A step is 32 bytes deep.
template <typename T = ELEMENT>
INLINE void multiply_add(float (&sums)[4], const unsigned (&left)[4], unsigned right0, unsigned right1) {
#if TARGET >= 80
  mma<T>(sums, left, right0, right1);
#else
  mma_k8(sums, left[0], left[1], right0);
  mma_k8(sums, left[2], left[3], right1);
#endif
}
