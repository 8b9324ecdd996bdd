// Convolutions and their gradients in plain float arithmetic.
//
// A block makes one tile of the output, for one split of the sum. It takes the
// operands a slab of the depth at a time, through shared memory, and reads the
// next slabs into registers while it multiplies these.
#include "conv.cuh"

using Args = Conv<float, float>;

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

  INLINE Mover(const Geometry &g, unsigned first_line) {
    UNROLLED(i, ALONG_DEPTH ? QUADS : PARTS) {
      lines[i] = Operand::line(g, first_line + (ALONG_DEPTH ? across(i) : along() + i));
    }
  }

  INLINE void read(const Args &a, unsigned first_k) {
    UNROLLED(quad, QUADS) UNROLLED(part, PARTS) {
      const Place &line = lines[ALONG_DEPTH ? quad : part];
      const Place depth = Operand::depth(a.g, first_k + (ALONG_DEPTH ? along() + part : across(quad)));
      const Pack<W> p = a.has<Operand>(line, depth) ? fetch<W>(a.address<Operand>(line, depth)) : Pack<W>{};
      UNROLLED(i, W) quads[quad].at[part + i] = p.at[i];
    }
  }

  INLINE void write(Slab<LINES, DEPTH> &slab) const {
    UNROLLED(quad, QUADS) {
      if constexpr (ALONG_DEPTH) {
        float *first = slab.at(along(), across(quad));
        UNROLLED(i, 4) store_shared(first + i * slab.PITCH, quads[quad].at[i]);
      } else {
        store_shared(reinterpret_cast<float4 *>(slab.at(across(quad), along())), repack(quads[quad].at));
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

  static INLINE Pack<4> load_quad(const float *from) { return unpack(load_shared(reinterpret_cast<const float4 *>(from))); }

  INLINE void multiply(Slab<ROWS, DEPTH> &left, Slab<COLUMNS, DEPTH> &right) {
    const float *my_left = left.at(0, row_of(0)), *my_right = right.at(0, column_of(0));
    UNROLLED(k, DEPTH) {
      Pack<4> l[ROW_RUNS], r[COLUMN_RUNS];
      UNROLLED(run, ROW_RUNS) l[run] = load_quad(my_left + left.offset(k, run * (ROWS / ROW_RUNS)));
      UNROLLED(run, COLUMN_RUNS) r[run] = load_quad(my_right + right.offset(k, run * (COLUMNS / COLUMN_RUNS)));
      UNROLLED(i, MY_ROWS) UNROLLED(j, MY_COLUMNS) sums[i][j] += l[i / 4].at[i % 4] * r[j / 4].at[j % 4];
    }
  }

  // The tiles of the first columns take the row sums, a row to a thread.
  static INLINE bool sums_a_row(const Args &a, const Corner &corner) {
    return a.to.row_sums && threadIdx.x < ROWS && corner.column == 0;
  }

  static INLINE void add_row(Slab<ROWS, DEPTH> &left, Shared &shared) {
    float sum = 0;
    UNROLLED(k, DEPTH) sum += *left.at(k, threadIdx.x);
    shared.row_sums[threadIdx.x] += sum;
  }

  template <int W>
  INLINE void write(const Args &a, Corner corner) const {
    const Product &product = a.g.product;
    UNROLLED(i, MY_ROWS) {
      const unsigned row = corner.row + row_of(i / 4) + i % 4;
      if (row >= product.rows) continue;
      const unsigned row_offset = product.out_rows[row].offset;
      UNROLLED(pack, MY_COLUMNS / W) {
        const unsigned column = corner.column + column_of(pack * W / 4) + pack * W % 4;
        if (column >= product.columns) continue;
        Pack<W> sum;
        UNROLLED(j, W) sum.at[j] = sums[i][pack * W + j];
        a.write(corner.split, row, row_offset, column, sum);
      }
    }
  }

  template <typename Left, typename Right>
  INLINE void run(const Args &a, Shared &shared) {
    const Corner corner = a.g.corner(ROWS, COLUMNS);
    if (threadIdx.x == 0) shared.corner = corner;
    if (Left::SUMMED && threadIdx.x < ROWS) shared.row_sums[threadIdx.x] = 0;
    const unsigned first_k = a.g.first_k(corner), end_k = a.g.end_k(corner);

    Mover<Left, ROWS, DEPTH, BLOCK, WIDE> left(a.g, corner.row);
    Mover<Right, COLUMNS, DEPTH, BLOCK, WIDE> right(a.g, corner.column);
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

    if (Left::SUMMED && sums_a_row(a, shared.corner)) {
      a.write_row_sum(shared.corner.split, shared.corner.row + threadIdx.x, shared.row_sums[threadIdx.x]);
    }
    if (WIDE || a.g.product.columns % 4 == 0) write<4>(a, shared.corner);
    else write<1>(a, shared.corner);
  }
};

#define TILED_KERNEL(name, Left, Right, resident, ...)                       \
  using name##_tile = Tile<__VA_ARGS__>;                                     \
  KERNEL(name, Args, name##_tile::BLOCK, resident) {                         \
    __shared__ name##_tile::Shared shared;                                   \
    name##_tile().run<Left, Right>(a, shared);                               \
  }

// The tile shapes, as in tiles.go.
#define TILED_KERNELS(name, Left, Right, ORIENT)                                                     \
  TILED_KERNEL(name##_128x128_wide_f32, Left, Right, 2, ORIENT(128, 128), ORIENT(8, 8), 8, true)     \
  TILED_KERNEL(name##_128x64_wide_f32, Left, Right, 3, ORIENT(128, 64), ORIENT(8, 8), 8, true)       \
  TILED_KERNEL(name##_128x32_wide_f32, Left, Right, 3, ORIENT(128, 32), ORIENT(8, 4), 16, true)      \
  TILED_KERNEL(name##_64x64_wide_f32, Left, Right, 4, ORIENT(64, 64), ORIENT(8, 4), 16, true)        \
  TILED_KERNEL(name##_64x64_narrow_f32, Left, Right, 3, ORIENT(64, 64), ORIENT(8, 4), 16, false)     \
  TILED_KERNEL(name##_64x32_narrow_f32, Left, Right, 4, ORIENT(64, 32), ORIENT(4, 4), 16, false)

TILED_KERNELS(conv_forward, Windows, Filters, TALL)
TILED_KERNELS(conv_input, Windows, FlippedFilters, TALL)
TILED_KERNELS(conv_filter, OutputGradient, WindowsByTap, BROAD)
