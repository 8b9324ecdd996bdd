// The activations of package ops, for one value.
#pragma once

#include "common.cuh"

constexpr float GELU_LINEAR = 1.5957691216f, GELU_CUBIC = 0.044715f * GELU_LINEAR;

INLINE float fast_exp(float x) { return fast_exp2(x * 1.4426950409f); }

INLINE float sigmoid(float x) { return fast_reciprocal(1 + fast_exp(-x)); }

INLINE float gelu_gate(float x) { return sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x * x)); }
INLINE float gelu(float x) { return x * gelu_gate(x); }

INLINE float gelu_slope(float x) {
  const float s = gelu_gate(x);
  return s + x * s * (1 - s) * (GELU_LINEAR + 3 * GELU_CUBIC * x * x);
}

INLINE float silu(float x) { return x * sigmoid(x); }

// Adds a dense layer's bias to its bare product, and rounds as that layer would.
template <typename T, int W>
INLINE Pack<W> add_bias(Pack<W> p, const float *bias) {
  const Pack<W> terms = fetch<W>(bias);
  UNROLLED(i, W) p.at[i] = rounded<T>(p.at[i] + terms.at[i]);
  return p;
}
