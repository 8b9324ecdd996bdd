// A convolution: output pixels by filters, summed over taps.
#include "gemm.cuh"

struct Filters {
  static constexpr bool ALONG_DEPTH = true, IMAGE = false;
  static INLINE Place line(const Conv &a, unsigned column) { return strided(column, a.product.columns, a.product.depth); }
  static INLINE Place depth(const Conv &a, unsigned k) { return strided(k, a.product.depth, 1); }
};

TILED_KERNELS(conv_forward, Windows, Filters, TALL)
