// Moves runs of neighbouring elements between global memory and registers.
// Whatever a tensor is stored as, kernels compute in float.
#pragma once

#include "instructions.cuh"

using f32 = float;

template <typename A, typename B>
constexpr bool SAME = false;
template <typename A>
constexpr bool SAME<A, A> = true;

// W neighbouring elements. In memory their address must be a multiple of their size, or of 16 bytes.
template <int W>
struct Pack {
  float at[W];
};

INLINE Pack<4> unpack(float4 v) { return {{v.x, v.y, v.z, v.w}}; }
INLINE float4 repack(const float *at) { return make_float4(at[0], at[1], at[2], at[3]); }

// Rounds to the nearest even bf16, on cards that have no instruction for it too.
INLINE unsigned bf16_bits(float value) {
  const unsigned bits = __float_as_uint(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <typename Half>
INLINE unsigned to_pair(float low, float high) {
  if constexpr (SAME<Half, bf16> && TARGET < 80) return bf16_bits(low) | bf16_bits(high) << 16;
  else return round_pair<Half>(low, high);
}

// A value as a tensor of T would hold it.
template <typename T>
INLINE float rounded(float value) {
  if constexpr (SAME<T, float>) return value;
  else return widen<T>(to_pair<T>(value, 0));
}

template <typename V, bool READ_ONLY>
INLINE V read(const void *from) {
  if constexpr (READ_ONLY) return fetch_global(static_cast<const V *>(from));
  else return load_global(static_cast<const V *>(from));
}

template <int W, bool READ_ONLY = false, typename T>
INLINE Pack<W> load(const T *from) {
  Pack<W> p;
  if constexpr (SAME<T, float> && W == 1) {
    p.at[0] = read<float, READ_ONLY>(from);
  } else if constexpr (SAME<T, float>) {
    UNROLLED(quad, W / 4) {
      const Pack<4> part = unpack(read<float4, READ_ONLY>(from + 4 * quad));
      UNROLLED(i, 4) p.at[4 * quad + i] = part.at[i];
    }
  } else if constexpr (W == 1) {
    p.at[0] = widen<T>(read<unsigned short, READ_ONLY>(from));
  } else {
    uint4 v = {};
    if constexpr (W == 8) {
      v = read<uint4, READ_ONLY>(from);
    } else {
      const uint2 half = read<uint2, READ_ONLY>(from);
      v.x = half.x, v.y = half.y;
    }
    const unsigned pairs[] = {v.x, v.y, v.z, v.w};
    UNROLLED(i, W) p.at[i] = widen<T>(pairs[i / 2] >> i % 2 * 16);
  }
  return p;
}

// Loads through the read-only cache, from memory that the kernel does not write.
template <int W, typename T>
INLINE Pack<W> fetch(const T *from) {
  return load<W, true>(from);
}

template <int W, typename T>
INLINE void store(T *to, const Pack<W> &p) {
  if constexpr (SAME<T, float> && W == 1) {
    store_global(to, p.at[0]);
  } else if constexpr (SAME<T, float>) {
    UNROLLED(quad, W / 4) store_global(reinterpret_cast<float4 *>(to) + quad, repack(p.at + 4 * quad));
  } else if constexpr (W == 1) {
    store_global(reinterpret_cast<unsigned short *>(to), static_cast<unsigned short>(to_pair<T>(p.at[0], 0)));
  } else {
    unsigned pairs[W / 2];
    UNROLLED(i, W / 2) pairs[i] = to_pair<T>(p.at[2 * i], p.at[2 * i + 1]);
    if constexpr (W == 8) store_global(reinterpret_cast<uint4 *>(to), make_uint4(pairs[0], pairs[1], pairs[2], pairs[3]));
    else store_global(reinterpret_cast<uint2 *>(to), make_uint2(pairs[0], pairs[1]));
  }
}

// Stores a gradient. A gate, if there is one, is the output of the ReLU that it goes back through.
template <int W, typename T, typename Index>
INLINE void store_gated(T *to, const T *gate, Index offset, Pack<W> p) {
  if (gate) {
    const Pack<W> y = load<W>(gate + offset);
    UNROLLED(i, W) p.at[i] = y.at[i] > 0 ? p.at[i] : 0;
  }
  store(to + offset, p);
}
