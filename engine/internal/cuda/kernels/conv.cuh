// A convolution and its gradients as matrix products whose operands are never
// laid out (implicit GEMM): one is a plain matrix, and the other has a window of
// an image, its taps, for each pixel.
#pragma once

#include "common.cuh"

// One coordinate of an operand's element: its line (a row or column of the
// product), or its depth (its place in the sum). The two coordinates' offsets
// add up to the element's, and in an image their h and w do too.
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

template <typename Out>
struct Outputs {
  Out *out;
  float *partials;
  const float *bias;  // may be null, as may the gate
  const Out *gate;
  // The sums of the left operand's rows, or null. In the filter gradient they are the bias gradient.
  float *row_sums;
};

// A split's partials are its share of the product, and then of the row sums. They are whole packs.
INLINE unsigned share_length(const Product &product) { return product.rows * product.columns + (product.rows + 3) / 4 * 4; }

// The epilogue: bias, ReLU and gate.
template <int W, typename Out>
INLINE void finish(const Outputs<Out> &to, const Product &product, unsigned row_offset, unsigned column, Pack<W> sum) {
  if (to.bias) {
    const Pack<W> bias = fetch<W>(to.bias + column);
    UNROLLED(i, W) sum.at[i] += bias.at[i];
  }
  UNROLLED(i, W) sum.at[i] = product.relu ? relu(sum.at[i]) : sum.at[i];
  store_gated(to.out, to.gate, row_offset + column, sum);
}

// The first row and column of a block's tile, and which split of the sum it takes.
struct Corner {
  unsigned row, column, split;
};

// All of a tiled kernel's arguments but its pointers.
struct Geometry {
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

  // Neighbouring blocks share their rows, so that those come from the L2 cache.
  INLINE Corner corner(unsigned tile_rows, unsigned tile_columns) const {
    const unsigned block = first_block + blockIdx.x, band = column_tiles.quotient(block);
    return {row_tiles.remainder(band) * tile_rows, column_tiles.remainder(block) * tile_columns, row_tiles.quotient(band)};
  }

  INLINE unsigned first_k(const Corner &c) const { return c.split * split_depth; }
  INLINE unsigned end_k(const Corner &c) const { return first_k(c) + min(int(split_depth), int(product.depth - first_k(c))); }
};

template <typename In, typename Out>
struct Conv {
  Outputs<Out> to;
  const In *image, *matrix;
  Geometry g;

  // Whether an operand has an element there. Padding, and all beyond the product's edges, is zero.
  template <typename Operand>
  INLINE bool has(const Place &line, const Place &depth) const {
    const bool inside = (line.h + depth.h < g.height) & (line.w + depth.w < g.width);
    return line.exists & depth.exists & (inside | !Operand::IMAGE);
  }

  template <typename Operand>
  INLINE const In *address(const Place &line, const Place &depth) const {
    return (Operand::IMAGE ? image : matrix) + (line.offset + depth.offset);
  }

  // Writes W sums of a row: finished, or as this split's partials.
  template <int W>
  INLINE void write(unsigned split, unsigned row, unsigned row_offset, unsigned column, const Pack<W> &sum) const {
    if (g.product.splits == 1) finish(to, g.product, row_offset, column, sum);
    else store(to.partials + (split * share_length(g.product) + row * g.product.columns + column), sum);
  }

  INLINE void write_row_sum(unsigned split, unsigned row, float sum) const {
    if (row >= g.product.rows) return;
    float *partials = to.partials + (split * share_length(g.product) + g.product.rows * g.product.columns);
    store<1>((g.product.splits == 1 ? to.row_sums : partials) + row, {{sum}});
  }
};

INLINE Place strided(unsigned index, unsigned count, unsigned step) { return {index * step, 0, 0, index < count}; }

// The operands. ALONG_DEPTH says whether neighbours in memory differ in depth or
// in line. A left operand that is SUMMED can give its row sums too.

// The forward pass is Windows by Filters: output pixels by filters, summed over taps.
struct Windows {
  static constexpr bool ALONG_DEPTH = true, IMAGE = true, SUMMED = false;
  static INLINE Place line(const Geometry &g, unsigned row) { return g.pixel(row, g.product.rows); }
  static INLINE Place depth(const Geometry &g, unsigned k) { return g.tap(k, g.product.depth); }
};

struct Filters {
  static constexpr bool ALONG_DEPTH = true, IMAGE = false;
  static INLINE Place line(const Geometry &g, unsigned column) { return strided(column, g.product.columns, g.product.depth); }
  static INLINE Place depth(const Geometry &g, unsigned k) { return strided(k, g.product.depth, 1); }
};

// The input gradient is Windows by FlippedFilters: input pixels by input
// channels, summed over the taps of a window on the output's gradient.
struct FlippedFilters {
  static constexpr bool ALONG_DEPTH = false, IMAGE = false;
  static INLINE Place line(const Geometry &g, unsigned column) { return strided(column, g.product.columns, 1); }
  static INLINE Place depth(const Geometry &g, unsigned k) { return {g.filter_taps[k].offset, 0, 0, k < g.product.depth}; }
};

// The filter gradient is OutputGradient by WindowsByTap: filters by taps, summed over output pixels.
struct OutputGradient {
  static constexpr bool ALONG_DEPTH = false, IMAGE = false, SUMMED = true;
  static INLINE Place line(const Geometry &g, unsigned row) { return strided(row, g.product.rows, 1); }
  static INLINE Place depth(const Geometry &g, unsigned k) { return strided(k, g.product.depth, g.product.rows); }
};

struct WindowsByTap {
  static constexpr bool ALONG_DEPTH = false, IMAGE = true;
  static INLINE Place line(const Geometry &g, unsigned column) { return g.tap(column, g.product.columns); }
  static INLINE Place depth(const Geometry &g, unsigned k) { return g.pixel(k, g.product.depth); }
};

// Tiles are named by their long and their short side. These put such a pair in the order of rows and columns.
#define TALL(long_side, short_side) long_side, short_side
#define BROAD(long_side, short_side) short_side, long_side
