// Copies heads to a tensor in which they have another width. It pads with zeros, or cuts the padding off.
#include "common.cuh"

struct CopyHeads {
  void *out;
  const void *in;
  Offset heads;
  unsigned out_width, in_width, halves;
};

// A warp takes a head.
template <typename Bits>
INLINE void copy_heads(const CopyHeads &a) {
  const Offset head = Offset(blockIdx.x) * (THREADS / WARP) + threadIdx.x / WARP;
  if (head >= a.heads) return;
  const Bits *in = static_cast<const Bits *>(a.in) + head * a.in_width;
  Bits *out = static_cast<Bits *>(a.out) + head * a.out_width;
#pragma unroll 1
  for (unsigned i = threadIdx.x % WARP; i < a.out_width; i += WARP) store_global<Bits>(out + i, i < a.in_width ? fetch_global(in + i) : 0);
}

KERNEL(attention_copy, CopyHeads, THREADS) {
  if (a.halves) copy_heads<unsigned short>(a);
  else copy_heads<unsigned>(a);
}
