// The tiled product. A block makes one tile of the output, for one split of the
// sum. It takes the operands a slab of the depth at a time, through shared
// memory, and reads the next slabs into registers while it multiplies these.
#pragma once

#include "conv.cuh"

// LINES x DEPTH elements of an operand, stored by depth.
template <int LINES, int DEPTH>
struct __align__(16) Slab {
  // The padding and the skew put a warp's transposing stores in 32 different banks.
  static constexpr int PITCH = LINES + 4;
  float cells[DEPTH * PITCH + DEPTH - 8];

  static INLINE unsigned offset(unsigned k, unsigned line) { return k * PITCH + (k & 8) + line; }
  INLINE float *at(unsigned k, unsigned line) { return cells + offset(k, line); }
};

// One thread's share of the moving of slabs: quads of elements that are
// neighbours in memory. With WIDE, sizes are multiples of 4 and a quad is one load.
template <typename Operand, int LINES, int DEPTH, int BLOCK, bool WIDE>
struct Mover {
  static constexpr bool ALONG_DEPTH = Operand::ALONG_DEPTH;
  static constexpr int QUADS = LINES * DEPTH / 4 / BLOCK;
  static constexpr int SIDE_BY_SIDE = (ALONG_DEPTH ? DEPTH : LINES) / 4;  // threads
  static constexpr int APART = BLOCK / SIDE_BY_SIDE;                      // between a thread's quads
  static constexpr int W = WIDE ? 4 : 1, PARTS = 4 / W;
  static_assert(QUADS * BLOCK * 4 == LINES * DEPTH && BLOCK % SIDE_BY_SIDE == 0, "the block must cover the slab");

  Place lines[ALONG_DEPTH ? QUADS : PARTS];
  Pack<4> quads[QUADS];

  static INLINE unsigned along() { return threadIdx.x % SIDE_BY_SIDE * 4; }
  static INLINE unsigned across(int quad) { return threadIdx.x / SIDE_BY_SIDE + quad * APART; }

  INLINE Mover(const Conv &a, unsigned first_line) {
    UNROLLED(i, ALONG_DEPTH ? QUADS : PARTS) {
      lines[i] = Operand::line(a, first_line + (ALONG_DEPTH ? across(i) : along() + i));
    }
  }

  INLINE void read(const Conv &a, unsigned first_k) {
    UNROLLED(quad, QUADS) UNROLLED(part, PARTS) {
      const Place &line = lines[ALONG_DEPTH ? quad : part];
      const Place depth = Operand::depth(a, first_k + (ALONG_DEPTH ? along() + part : across(quad)));
      const Pack<W> p = Operand::IMAGE ? a.from_image<W>(line, depth) : a.from_matrix<W>(line, depth);
      UNROLLED(i, W) quads[quad].at[part + i] = p.at[i];
    }
  }

  INLINE void write(Slab<LINES, DEPTH> &slab) const {
    UNROLLED(quad, QUADS) {
      if constexpr (ALONG_DEPTH) {
        float *first = slab.at(along(), across(quad));
        UNROLLED(i, 4) first[i * slab.PITCH] = quads[quad].at[i];
      } else {
        store(slab.at(across(quad), along()), quads[quad]);
      }
    }
  }
};

// A tile of ROWS x COLUMNS, of which each thread sums MY_ROWS x MY_COLUMNS in
// registers. A thread's rows, and its columns, come in runs of 4 spread evenly
// over the tile, and a warp is 4 threads high and 8 wide. So its reads of shared
// memory never conflict, and its stores fill 128-byte lines.
template <int ROWS, int COLUMNS, int MY_ROWS, int MY_COLUMNS, int DEPTH, bool WIDE>
struct Tile {
  static constexpr int BLOCK = ROWS / MY_ROWS * COLUMNS / MY_COLUMNS;
  static constexpr int WARPS_ACROSS = COLUMNS / MY_COLUMNS / 8;
  static_assert(BLOCK >= ROWS, "each row's sum needs a thread");
  static constexpr int ROW_RUNS = MY_ROWS / 4, COLUMN_RUNS = MY_COLUMNS / 4;

  struct Corner {
    unsigned row, column, split;
  };

  struct Shared {
    Corner corner;  // waits here, since the main loop has no register to spare
    float row_sums[ROWS];
    Slab<ROWS, DEPTH> left[2];
    Slab<COLUMNS, DEPTH> right[2];
  };

  float sums[MY_ROWS][MY_COLUMNS] = {};

  static INLINE unsigned row_of(int run) {
    return (threadIdx.x / WARP / WARPS_ACROSS * 4 + threadIdx.x % WARP / 8) * 4 + run * (ROWS / ROW_RUNS);
  }

  static INLINE unsigned column_of(int run) {
    return (threadIdx.x / WARP % WARPS_ACROSS * 8 + threadIdx.x % 8) * 4 + run * (COLUMNS / COLUMN_RUNS);
  }

  INLINE void multiply(Slab<ROWS, DEPTH> &left, Slab<COLUMNS, DEPTH> &right) {
    const float *my_left = left.at(0, row_of(0)), *my_right = right.at(0, column_of(0));
    UNROLLED(k, DEPTH) {
      Pack<4> l[ROW_RUNS], r[COLUMN_RUNS];
      UNROLLED(run, ROW_RUNS) l[run] = load<4>(my_left + left.offset(k, run * (ROWS / ROW_RUNS)));
      UNROLLED(run, COLUMN_RUNS) r[run] = load<4>(my_right + right.offset(k, run * (COLUMNS / COLUMN_RUNS)));
      UNROLLED(i, MY_ROWS) UNROLLED(j, MY_COLUMNS) sums[i][j] += l[i / 4].at[i % 4] * r[j / 4].at[j % 4];
    }
  }

  // The tiles of the first columns take the row sums, a row to a thread.
  static INLINE bool sums_a_row(const Conv &a, const Corner &corner) {
    return a.to.row_sums && threadIdx.x < ROWS && corner.column == 0;
  }

  static INLINE void add_row(Slab<ROWS, DEPTH> &left, Shared &shared) {
    float sum = 0;
    UNROLLED(k, DEPTH) sum += *left.at(k, threadIdx.x);
    shared.row_sums[threadIdx.x] += sum;
  }

  static INLINE void write_row_sum(const Conv &a, const Shared &shared) {
    const Product &product = a.product;
    const unsigned row = shared.corner.row + threadIdx.x;
    if (row >= product.rows) return;
    float *partials = a.to.partials + (shared.corner.split * share_length(product) + product.rows * product.columns);
    (product.splits == 1 ? a.to.row_sums : partials)[row] = shared.row_sums[threadIdx.x];
  }

  template <int W>
  INLINE void write(const Conv &a, Corner corner) const {
    const Product &product = a.product;
    UNROLLED(i, MY_ROWS) {
      const unsigned row = corner.row + row_of(i / 4) + i % 4;
      if (row >= product.rows) continue;
      const unsigned row_offset = product.out_rows[row].offset;
      UNROLLED(pack, MY_COLUMNS / W) {
        const unsigned column = corner.column + column_of(pack * W / 4) + pack * W % 4;
        if (column >= product.columns) continue;
        Pack<W> sum;
        UNROLLED(j, W) sum.at[j] = sums[i][pack * W + j];
        if (product.splits == 1) finish(a.to, product, row_offset, column, sum);
        else store(a.to.partials + (corner.split * share_length(product) + row * product.columns + column), sum);
      }
    }
  }

  template <typename Left, typename Right>
  INLINE void run(const Conv &a, Shared &shared) {
    // Neighbouring blocks share their rows, so that those come from the L2 cache.
    const unsigned block = a.first_block + blockIdx.x, band = a.column_tiles.quotient(block);
    const Corner corner = {a.row_tiles.remainder(band) * ROWS, a.column_tiles.remainder(block) * COLUMNS,
                           a.row_tiles.quotient(band)};
    if (threadIdx.x == 0) shared.corner = corner;
    if (Left::SUMMED && threadIdx.x < ROWS) shared.row_sums[threadIdx.x] = 0;
    const unsigned first_k = corner.split * a.split_depth;
    const unsigned end_k = first_k + min(int(a.split_depth), int(a.product.depth - first_k));

    Mover<Left, ROWS, DEPTH, BLOCK, WIDE> left(a, corner.row);
    Mover<Right, COLUMNS, DEPTH, BLOCK, WIDE> right(a, corner.column);
    left.read(a, first_k);
    right.read(a, first_k);
    // One barrier a turn is enough: a slab is written again two turns after it
    // was, and every thread has left it by the barrier in between.
    unsigned turn = 0;
#pragma unroll 1
    for (unsigned k = first_k; k < end_k; k += DEPTH, turn ^= 1) {
      left.write(shared.left[turn]);
      right.write(shared.right[turn]);
      __syncthreads();
      left.read(a, k + DEPTH);
      right.read(a, k + DEPTH);
      multiply(shared.left[turn], shared.right[turn]);
      if (Left::SUMMED && sums_a_row(a, shared.corner)) add_row(shared.left[turn], shared);
    }

    if (Left::SUMMED && sums_a_row(a, shared.corner)) write_row_sum(a, shared);
    if (WIDE || a.product.columns % 4 == 0) write<4>(a, shared.corner);
    else write<1>(a, shared.corner);
  }
};

#define TILED_KERNEL(name, Left, Right, resident, ...)                       \
  using name##_tile = Tile<__VA_ARGS__>;                                     \
  KERNEL(name, Conv, name##_tile::BLOCK, resident) {                         \
    __shared__ name##_tile::Shared shared;                                   \
    name##_tile().run<Left, Right>(a, shared);                               \
  }

// The tile shapes, as in tiles.go, each named by its long and its short side.
// ORIENT puts a pair in the order of rows and columns.
#define TILED_KERNELS(name, Left, Right, ORIENT)                                              \
  TILED_KERNEL(name##_128x128_4, Left, Right, 2, ORIENT(128, 128), ORIENT(8, 8), 8, true)     \
  TILED_KERNEL(name##_128x64_4, Left, Right, 3, ORIENT(128, 64), ORIENT(8, 8), 8, true)       \
  TILED_KERNEL(name##_128x32_4, Left, Right, 3, ORIENT(128, 32), ORIENT(8, 4), 16, true)      \
  TILED_KERNEL(name##_64x64_4, Left, Right, 4, ORIENT(64, 64), ORIENT(8, 4), 16, true)        \
  TILED_KERNEL(name##_64x64_1, Left, Right, 3, ORIENT(64, 64), ORIENT(8, 4), 16, false)       \
  TILED_KERNEL(name##_64x32_1, Left, Right, 4, ORIENT(64, 32), ORIENT(4, 4), 16, false)
#define TALL(long_side, short_side) long_side, short_side
#define BROAD(long_side, short_side) short_side, long_side
