// The gradient of a convolution's input: input pixels by input channels, summed
// over the taps of a window on the output's gradient.
#include "gemm.cuh"

struct FlippedFilters {
  static constexpr bool ALONG_DEPTH = false, IMAGE = false;
  static INLINE Place line(const Conv &a, unsigned column) { return strided(column, a.product.columns, 1); }
  static INLINE Place depth(const Conv &a, unsigned k) { return {a.filter_taps[k].offset, 0, 0, k < a.product.depth}; }
};

TILED_KERNELS(conv_input, Windows, FlippedFilters, TALL)
