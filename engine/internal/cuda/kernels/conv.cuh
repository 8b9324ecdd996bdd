// A convolution and its gradients as matrix products whose operands are never
// laid out: one is a plain matrix, and the other has a window of an image, its
// taps, for each pixel.
#pragma once

#include "common.cuh"

// One side of an operand's element: its row, or its place in the sum. The two
// sides' offsets add up to the element's, and in an image their h and w do too.
struct Place {
  unsigned offset, h, w;
  bool exists;
};

// Counts through three nested dimensions: sample, row and column for pixels;
// row, column and channel for taps.
struct Axis {
  Divisor middle, inner;
  unsigned origin, outer_step, middle_step, inner_step;

  struct Digits {
    unsigned outer, middle, inner, offset;
  };

  INLINE Digits operator[](unsigned index) const {
    const unsigned rest = inner.quotient(index), o = middle.quotient(rest);
    const unsigned m = rest - o * middle.value, i = index - rest * inner.value;
    return {o, m, i, origin + o * outer_step + m * middle_step + i * inner_step};
  }
};

// The product's shape, and what is done with it.
struct Product {
  unsigned rows, columns, depth;
  unsigned splits;  // of the sum; if more than one, blocks leave their shares in partials
  Axis out_rows;
  unsigned relu;
};

struct Outputs {
  float *out, *partials;
  const float *bias, *gate;  // either may be null
  // The sums of the left operand's rows, or null. In the filter gradient they are the bias gradient.
  float *row_sums;
};

// A split's partials are its share of the product, and then of the row sums. They are whole packs.
INLINE unsigned share_length(const Product &product) { return product.rows * product.columns + (product.rows + 3) / 4 * 4; }

template <int W>
INLINE void finish(const Outputs &to, const Product &product, unsigned row_offset, unsigned column, Pack<W> sum) {
  if (to.bias) {
    const Pack<W> bias = fetch<W>(to.bias + column);
    UNROLLED(i, W) sum.at[i] += bias.at[i];
  }
  UNROLLED(i, W) sum.at[i] = product.relu ? relu(sum.at[i]) : sum.at[i];
  store_gated(to.out, to.gate, row_offset + column, sum);
}

struct Conv {
  Outputs to;
  const float *image, *matrix;
  Product product;
  Axis pixels, taps;
  unsigned height, width;  // of the image
  unsigned stride_h, stride_w, first_h, first_w;
  Axis filter_taps;  // where the input gradient finds each tap in the matrix
  Divisor column_tiles, row_tiles;
  unsigned split_depth;  // a multiple of the tile's depth
  unsigned first_block;

  INLINE Place pixel(unsigned index, unsigned count) const {
    const Axis::Digits d = pixels[index];
    return {d.offset, first_h + d.middle * stride_h, first_w + d.inner * stride_w, index < count};
  }

  INLINE Place tap(unsigned index, unsigned count) const {
    const Axis::Digits d = taps[index];
    return {d.offset, d.outer, d.middle, index < count};
  }

  template <int W>
  INLINE Pack<W> from_image(const Place &p, const Place &q) const {
    const bool inside = p.exists & q.exists & (p.h + q.h < height) & (p.w + q.w < width);
    return inside ? fetch<W>(image + (p.offset + q.offset)) : Pack<W>{};
  }

  template <int W>
  INLINE Pack<W> from_matrix(const Place &p, const Place &q) const {
    return p.exists & q.exists ? fetch<W>(matrix + (p.offset + q.offset)) : Pack<W>{};
  }
};

INLINE Place strided(unsigned index, unsigned count, unsigned step) { return {index * step, 0, 0, index < count}; }

// An operand has lines (the product's rows or columns) and a depth. ALONG_DEPTH
// says which of the two has its neighbours side by side in memory. A left
// operand that is SUMMED can give its row sums too.

// The left operand of the forward pass and of the input gradient.
struct Windows {
  static constexpr bool ALONG_DEPTH = true, IMAGE = true, SUMMED = false;
  static INLINE Place line(const Conv &a, unsigned row) { return a.pixel(row, a.product.rows); }
  static INLINE Place depth(const Conv &a, unsigned k) { return a.tap(k, a.product.depth); }
};
