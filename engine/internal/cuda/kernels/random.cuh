// The generator of package rng.
#pragma once

#include "common.cuh"

struct Key {
  unsigned a, b;

  static INLINE unsigned mix(unsigned x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
  }
  INLINE unsigned bits(unsigned i) const { return mix(mix(i ^ a) + b); }
  INLINE Key sub(unsigned n) const { return {bits(n), bits(~n)}; }
};
