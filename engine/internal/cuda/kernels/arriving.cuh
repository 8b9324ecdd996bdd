// A pack that has been asked for. Widening it waits for the load, so a
// kernel that wants several loads under way asks for them all before it takes any.
#pragma once

#include "common.cuh"

// W is 1, or 16 bytes of T.
template <int W, typename T>
struct Arriving {
  uint4 bits = {};

  // The kernel must not write there.
  INLINE void ask(const T *from) {
    if constexpr (W > 1) bits = read<uint4, true>(from);
    else if constexpr (SAME<T, float>) bits.x = read<unsigned, true>(from);
    else bits.x = read<unsigned short, true>(from);
  }

  INLINE Pack<W> take() const {
    const unsigned words[] = {bits.x, bits.y, bits.z, bits.w};
    Pack<W> p;
    UNROLLED(i, W) {
      if constexpr (SAME<T, float>) p.at[i] = __uint_as_float(words[i]);
      else p.at[i] = widen<T>(words[i / 2] >> i % 2 * 16);
    }
    return p;
  }
};
