// Combines the values of a warp's lanes, or of several warps, always in the same order.
#pragma once

#include "common.cuh"

constexpr float LARGEST_FLOAT = 3.402823466e38f;

// Gives every lane the combination of all lanes' values.
template <typename T, typename Combine>
INLINE T across_warp(T value, Combine combine) {
  UNROLLED(round, 5) value = combine(value, __shfl_xor_sync(WHOLE_WARP, value, WARP / 2 >> round));
  return value;
}

INLINE float warp_sum(float value) { return across_warp(value, [](float p, float q) { return p + q; }); }
INLINE float warp_max(float value) { return across_warp(value, [](float p, float q) { return fmaxf(p, q); }); }
INLINE unsigned warp_min(unsigned value) { return across_warp(value, [](unsigned p, unsigned q) { return min(p, q); }); }

// The same for each team of so many neighbouring warps, a power of two. The whole block must call it.
template <int N, typename Combine>
INLINE Pack<N> across_team(Pack<N> values, unsigned warps, Combine combine) {
  __shared__ float cells[N][WARP];
  UNROLLED(i, N) values.at[i] = across_warp(values.at[i], combine);
  if (warps == 1) return values;
  const unsigned warp = threadIdx.x / WARP, first = warp & ~(warps - 1);
  __syncthreads();  // all have read what the last call left
  if (threadIdx.x % WARP == 0) UNROLLED(i, N) cells[i][warp] = values.at[i];
  __syncthreads();
  UNROLLED(i, N) values.at[i] = cells[i][first];
#pragma unroll 1
  for (unsigned other = first + 1; other < first + warps; other++) UNROLLED(i, N) values.at[i] = combine(values.at[i], cells[i][other]);
  return values;
}

template <int N>
INLINE Pack<N> team_sum(Pack<N> values, unsigned warps) {
  return across_team(values, warps, [](float p, float q) { return p + q; });
}

INLINE float team_sum(float value, unsigned warps) { return team_sum(Pack<1>{{value}}, warps).at[0]; }
