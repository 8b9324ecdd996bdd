// Attention in float32, on any card.
//
// The lanes that share a row each multiply their own chunks of it. Shuffles then give every one of them all the scores.
//
// Variants: f32:50
#include "attention.cuh"

// See attention.cuh.
template <int WIDTH, int LANE_ROWS, int STEP_ROWS>
struct Products {
  static constexpr int D = WIDTH, OUT = D, ROWS = LANE_ROWS, LANES = D > 64 ? 8 : 4, STEP = STEP_ROWS, COLUMNS = STEP;
  static constexpr int CHUNKS = D / CHUNK / LANES;

  static INLINE int column_distance(int j) { return j; }
  static INLINE unsigned column(int j) { return j; }

  template <typename Reduce>
  static INLINE float across(float value, Reduce) {
    return value;
  }

  static INLINE Pack<4> my_chunk(const Tile<D> &tile, unsigned row, int c) {
    return widen_chunk(load_shared(reinterpret_cast<const uint4 *>(tile.bytes + tile.offset(row, lane() % LANES)) + c * LANES));
  }

  static INLINE void dots(float (&scores)[ROWS][COLUMNS], const uint4 (&kept)[ROWS][CHUNKS], const Tile<D> &tile, unsigned row) {
    UNROLLED(i, ROWS) UNROLLED(j, COLUMNS) scores[i][j] = 0;
    UNROLLED(c, CHUNKS) UNROLLED(j, COLUMNS) {
      const Pack<4> right = my_chunk(tile, row + j, c);
      UNROLLED(i, ROWS) {
        const Pack<4> left = widen_chunk(kept[i][c]);
        UNROLLED(e, 4) scores[i][j] = __fmaf_rn(left.at[e], right.at[e], scores[i][j]);
      }
    }
    UNROLLED(i, ROWS) UNROLLED(j, COLUMNS) scores[i][j] = across_lanes<LANES>(scores[i][j], Sum());
  }

  static INLINE void add(float (&sums)[ROWS][4 * CHUNKS], const float (&weights)[ROWS][COLUMNS], const Tile<D> &tile, unsigned row, unsigned) {
    UNROLLED(j, COLUMNS) UNROLLED(c, CHUNKS) {
      const Pack<4> right = my_chunk(tile, row + j, c);
      UNROLLED(i, ROWS) UNROLLED(e, 4) sums[i][4 * c + e] = __fmaf_rn(weights[i][j], right.at[e], sums[i][4 * c + e]);
    }
  }

  static INLINE uint4 chunk(const float *sums, int c, float factor) {
    const float *at = sums + 4 * c;
    return same_bits<uint4>(make_float4(at[0] * factor, at[1] * factor, at[2] * factor, at[3] * factor));
  }
};

// The rows of a lane are as in attention.go.
#define ATTENTION_KERNELS(D)               \
  ATTENTION_KERNEL(forward, D, 2, 4, 4)    \
  ATTENTION_KERNEL(query_grad, D, 2, 2, 2) \
  ATTENTION_KERNEL(key_grad, D, 2, 2, 2)

ATTENTION_KERNELS(32)
ATTENTION_KERNELS(64)
ATTENTION_KERNELS(128)
