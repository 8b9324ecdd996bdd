// GELU, SwiGLU and their gradients. A thread takes one pack of the activation's output.
//
// Variants: f32:50 bf16:80 f16:50
#include "activation.cuh"

struct Activation {
  ELEMENT *out;
  const ELEMENT *x, *dy;  // with dy, the output is the gradient of x
  const float *bias;      // which GELU adds to x, or null
  unsigned packs;
  Divisor row_packs;
};

template <int W>
INLINE void gelu(const Activation &a) {
  if (thread_index() >= a.packs) return;
  const unsigned offset = thread_index() * W;
  Pack<W> x = load<W>(a.x + offset);
  const Pack<W> dy = a.dy ? load<W>(a.dy + offset) : Pack<W>{};
  if (a.bias) x = add_bias<ELEMENT>(x, a.bias + a.row_packs.remainder(thread_index()) * W);
  if (a.dy) {
    UNROLLED(i, W) x.at[i] = dy.at[i] * gelu_slope(x.at[i]);
  } else {
    UNROLLED(i, W) x.at[i] = gelu(x.at[i]);
  }
  store(a.out + offset, x);
}
PACKED_KERNELS(gelu, Activation)

template <int W>
INLINE void swiglu(const Activation &a) {
  if (thread_index() >= a.packs) return;
  const unsigned offset = thread_index() * W, width = a.row_packs.value * W;
  const unsigned gates = offset + a.row_packs.quotient(thread_index()) * width;
  Pack<W> gate = load<W>(a.x + gates), up = load<W>(a.x + (gates + width));
  if (!a.dy) {
    UNROLLED(i, W) up.at[i] *= silu(gate.at[i]);
    return store(a.out + offset, up);
  }
  const Pack<W> dy = load<W>(a.dy + offset);
  UNROLLED(i, W) {
    const float s = sigmoid(gate.at[i]), activated = gate.at[i] * s;
    gate.at[i] = dy.at[i] * up.at[i] * (s + activated * (1 - s));
    up.at[i] = dy.at[i] * activated;
  }
  store(a.out + gates, gate);
  store(a.out + (gates + width), up);
}
PACKED_KERNELS(swiglu, Activation)
