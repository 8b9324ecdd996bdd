// Convolutions and their gradients on the tensor cores.
//
// A block of four warps makes one tile of the output, for one split of the sum.
// It takes the operands a slab of the depth at a time through shared memory, and
// has the next slabs on their way while it multiplies this one. Sums are float.
//
// Variants: bf16:80 f16:80 tf32:80 f16:75
#include "conv.cuh"
#include "slab.cuh"

constexpr int BLOCK = 4 * WARP;

// One thread's share of moving an operand's slabs from global to shared memory.
// With WIDE, channels come in whole chunks, and a thread moves a chunk at a time:
// by cp.async if the card has it. Otherwise it moves 4 bytes, an element at a time.
template <typename Operand, int LINES, bool WIDE>
struct Mover {
  using MySlab = Slab<Stored, LINES, Operand::ALONG_DEPTH>;
  static constexpr bool ALONG_DEPTH = Operand::ALONG_DEPTH, ASYNC = WIDE && TARGET >= 80;
  static constexpr int UNIT_BYTES = WIDE ? CHUNK_BYTES : 4, UNIT = UNIT_BYTES / sizeof(Stored), PARTS = WIDE ? 1 : UNIT;
  static constexpr int SIDE_BY_SIDE = MySlab::ROW_BYTES / UNIT_BYTES;  // threads on one row of the slab
  static constexpr int APART = BLOCK / SIDE_BY_SIDE, UNITS = MySlab::ROWS / APART;
  static_assert(UNITS * APART == MySlab::ROWS, "the block must cover the slab");

  Place lines[ALONG_DEPTH ? UNITS : PARTS];
  uint4 chunks[UNITS];           // between begin and end, if WIDE
  unsigned parts[UNITS][PARTS];  // if not

  static INLINE unsigned along() { return threadIdx.x % SIDE_BY_SIDE * UNIT; }
  static INLINE unsigned across(int unit) { return threadIdx.x / SIDE_BY_SIDE + unit * APART; }
  static INLINE char *destination(MySlab &slab, int unit) {
    return slab.bytes + MySlab::offset(across(unit), along() * sizeof(Stored));
  }

  INLINE Mover(const Geometry &g, unsigned first_line) {
    UNROLLED(i, ALONG_DEPTH ? UNITS : PARTS) lines[i] = Operand::line(g, first_line + (ALONG_DEPTH ? across(i) : along() + i));
  }

  template <typename Args>
  INLINE void begin(const Args &a, MySlab &slab, unsigned first_k) {
    UNROLLED(unit, UNITS) UNROLLED(part, PARTS) {
      const Place &line = lines[ALONG_DEPTH ? unit : part];
      const Place depth = Operand::depth(a.g, first_k + (ALONG_DEPTH ? along() + part : across(unit)));
      const bool present = a.template has<Operand>(line, depth);
      const Stored *from = a.template address<Operand>(line, depth);
      if constexpr (ASYNC) cp_async(destination(slab, unit), from, present);
      else if constexpr (WIDE) chunks[unit] = present ? read<uint4, true>(from) : uint4{};
      else if constexpr (UNIT == 2) parts[unit][part] = present ? read<unsigned short, true>(from) : 0;
      else parts[unit][part] = present ? read<unsigned, true>(from) : 0;
    }
  }

  INLINE void end(MySlab &slab) const {
    if constexpr (!ASYNC) UNROLLED(unit, UNITS) {
      char *to = destination(slab, unit);
      if constexpr (WIDE) store_shared(reinterpret_cast<uint4 *>(to), chunks[unit]);
      else if constexpr (UNIT == 2) store_shared(reinterpret_cast<unsigned *>(to), parts[unit][0] | parts[unit][1] << 16);
      else store_shared(reinterpret_cast<unsigned *>(to), parts[unit][0]);
    }
  }
};

// A tile of ROWS x COLUMNS, of which each warp sums WARP_ROWS x WARP_COLUMNS as
// fragments of 16 x 8. Of a fragment, lane 4g + t holds columns 2t and 2t + 1 of rows g and g + 8.
template <typename Left, typename Right, int ROWS, int COLUMNS, int WARP_ROWS, int WARP_COLUMNS, bool WIDE>
struct Tile {
  using LeftMover = Mover<Left, ROWS, WIDE>;
  using RightMover = Mover<Right, COLUMNS, WIDE>;
  static constexpr bool ASYNC = LeftMover::ASYNC;
  static constexpr int STAGES = ASYNC ? 3 : 2, DEPTH = DEPTH_BYTES / sizeof(Stored);
  static constexpr int DOWN = WARP_ROWS / 16, ACROSS = WARP_COLUMNS / 8, WARPS_ACROSS = COLUMNS / WARP_COLUMNS;
  static_assert(ROWS / WARP_ROWS * WARPS_ACROSS * WARP == BLOCK, "the warps must cover the tile");
  // tf32 would round what it sums, so its bias gradient is another kernel's.
  static constexpr bool SUMMED = Left::SUMMED && !SAME<ELEMENT, tf32>;
  // With this padding, the fragments of half a warp go to 32 different banks.
  static constexpr int BAND_PITCH = WARP_COLUMNS + 8;

  struct Stage {
    typename LeftMover::MySlab left;
    typename RightMover::MySlab right;
  };

  union Shared {
    Stage stages[STAGES];
    float bands[BLOCK / WARP][16 * BAND_PITCH];  // for the epilogue
  };

  float sums[DOWN][ACROSS][4] = {};
  float row_sums[4] = {};  // a fragment whose column i has the sums of the i-th 16 rows

  static INLINE unsigned warp_row() { return threadIdx.x / WARP / WARPS_ACROSS * WARP_ROWS; }
  static INLINE unsigned warp_column() { return threadIdx.x / WARP % WARPS_ACROSS * WARP_COLUMNS; }

  INLINE void multiply(const Stage &stage, bool sums_rows) {
    constexpr unsigned ONES = SAME<ELEMENT, bf16> ? 0x3f803f80 : 0x3c003c00;
    UNROLLED(step, STEPS) {
      unsigned left[DOWN][4], right[ACROSS / 2][4];
      UNROLLED(i, DOWN) stage.left.template load_fragments<true>(left[i], warp_row(), i, step);
      UNROLLED(j, ACROSS / 2) stage.right.template load_fragments<false>(right[j], warp_column(), j, step);
      UNROLLED(i, DOWN) UNROLLED(j, ACROSS) multiply_add(sums[i][j], left[i], right[j / 2][j % 2 * 2], right[j / 2][j % 2 * 2 + 1]);
      if (SUMMED && sums_rows) UNROLLED(i, DOWN) {
        const unsigned ones_in_column_i = lane() / 4 == unsigned(i) ? ONES : 0;
        multiply_add(row_sums, left[i], ones_in_column_i, ones_in_column_i);
      }
    }
  }

  // Each band of 16 rows goes through shared memory, so that a warp writes whole runs of a row.
  template <typename Args>
  INLINE void write(const Args &a, const Corner &corner, float *band) const {
    constexpr unsigned ROW_LANES = WARP_COLUMNS / 4;
    const Product &product = a.g.product;
    const unsigned in_band = lane() % ROW_LANES * 4, column = corner.column + warp_column() + in_band;
    UNROLLED(i, DOWN) {
      UNROLLED(j, ACROSS) UNROLLED(half, 2) {
        float *to = band + (half * 8 + lane() / 4) * BAND_PITCH + j * 8 + lane() % 4 * 2;
        store_shared(reinterpret_cast<float2 *>(to), make_float2(sums[i][j][2 * half], sums[i][j][2 * half + 1]));
      }
      __syncwarp();
#pragma unroll 1
      for (unsigned band_row = lane() / ROW_LANES; band_row < 16; band_row += WARP / ROW_LANES) {
        const Pack<4> sum = unpack(load_shared(reinterpret_cast<const float4 *>(band + band_row * BAND_PITCH + in_band)));
        const unsigned row = corner.row + warp_row() + i * 16 + band_row;
        if (row >= product.rows || column >= product.columns) continue;
        const unsigned row_offset = product.out_rows[row].offset;
        if constexpr (WIDE) {
          a.write(corner.split, row, row_offset, column, sum);
        } else if (product.columns % 4 == 0) {
          a.write(corner.split, row, row_offset, column, sum);
        } else {
          UNROLLED(c, 4) if (column + c < product.columns) a.write(corner.split, row, row_offset, column + c, Pack<1>{{sum.at[c]}});
        }
      }
      __syncwarp();
    }
  }

  template <typename Args>
  INLINE void write_row_sums(const Args &a, const Corner &corner) const {
    UNROLLED(cell, 4) {
      const unsigned i = lane() % 4 * 2 + cell % 2, row = corner.row + warp_row() + i * 16 + cell / 2 * 8 + lane() / 4;
      if (i < DOWN) a.write_row_sum(corner.split, row, row_sums[cell]);
    }
  }

  template <typename Args>
  INLINE void run(const Args &a, Shared &shared) {
    const Corner corner = a.g.corner(ROWS, COLUMNS);
    const unsigned first_k = a.g.first_k(corner), end_k = a.g.end_k(corner);
    const bool sums_rows = SUMMED && a.to.row_sums && corner.column + warp_column() == 0;
    LeftMover left(a.g, corner.row);
    RightMover right(a.g, corner.column);
    const auto begin = [&](Stage &stage, unsigned k) {
      if (k < end_k) left.begin(a, stage.left, k), right.begin(a, stage.right, k);
      if constexpr (ASYNC) cp_async_commit();
    };
    const auto end = [&](Stage &stage, unsigned k) {
      if (k < end_k) left.end(stage.left), right.end(stage.right);
    };

    UNROLLED(stage, STAGES - 1) {
      begin(shared.stages[stage], first_k + stage * DEPTH);
      end(shared.stages[stage], first_k + stage * DEPTH);
    }
    // One barrier a turn is enough: it shows that this stage has arrived, and that all have left the one that is filled next.
    unsigned current = 0, filled = STAGES - 1;
#pragma unroll 1
    for (unsigned k = first_k; k < end_k; k += DEPTH) {
      if constexpr (ASYNC) cp_async_wait<STAGES - 2>();
      __syncthreads();
      begin(shared.stages[filled], k + (STAGES - 1) * DEPTH);
      multiply(shared.stages[current], sums_rows);
      end(shared.stages[filled], k + (STAGES - 1) * DEPTH);
      filled = current;
      current = current == STAGES - 1 ? 0 : current + 1;
    }
    __syncthreads();

    if (sums_rows) write_row_sums(a, corner);
    write(a, corner, shared.bands[threadIdx.x / WARP]);
  }
};

#define TILED_KERNEL(name, Args, resident, ...)               \
  KERNEL(JOINED(TYPED(name), JOINED(_sm, TARGET)), Args, BLOCK, resident) { \
    using MyTile = Tile<__VA_ARGS__>;                         \
    __shared__ MyTile::Shared shared;                         \
    MyTile().run(a, shared);                                  \
  }

// The tile shapes, as in tiles.go.
#define TILED_KERNELS(name, Args, Left, Right, ORIENT)                                            \
  TILED_KERNEL(name##_128x128_wide, Args, 2, Left, Right, ORIENT(128, 128), ORIENT(64, 64), true) \
  TILED_KERNEL(name##_128x64_wide, Args, 2, Left, Right, ORIENT(128, 64), ORIENT(64, 32), true)   \
  TILED_KERNEL(name##_128x32_wide, Args, 3, Left, Right, ORIENT(128, 32), ORIENT(32, 32), true)   \
  TILED_KERNEL(name##_64x64_wide, Args, 4, Left, Right, ORIENT(64, 64), ORIENT(32, 32), true)     \
  TILED_KERNEL(name##_64x64_narrow, Args, 3, Left, Right, ORIENT(64, 64), ORIENT(32, 32), false)

using ToActivation = Conv<Stored, Stored>;
using ToFloat = Conv<Stored, float>;

TILED_KERNELS(conv_forward, ToActivation, Windows, Filters, TALL)
TILED_KERNELS(conv_input, ToActivation, Windows, FlippedFilters, TALL)
TILED_KERNELS(conv_filter, ToFloat, OutputGradient, WindowsByTap, BROAD)
