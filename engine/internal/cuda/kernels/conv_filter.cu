// The gradient of a convolution's filters: filters by taps, summed over output pixels.
// The gradient of its bias comes with it.
#include "gemm.cuh"

struct OutputGradient {
  static constexpr bool ALONG_DEPTH = false, IMAGE = false, SUMMED = true;
  static INLINE Place line(const Conv &a, unsigned row) { return strided(row, a.product.rows, 1); }
  static INLINE Place depth(const Conv &a, unsigned k) { return strided(k, a.product.depth, a.product.rows); }
};

struct WindowsByTap {
  static constexpr bool ALONG_DEPTH = false, IMAGE = true;
  static INLINE Place line(const Conv &a, unsigned column) { return a.tap(column, a.product.columns); }
  static INLINE Place depth(const Conv &a, unsigned k) { return a.pixel(k, a.product.depth); }
};

TILED_KERNELS(conv_filter, OutputGradient, WindowsByTap, BROAD)
