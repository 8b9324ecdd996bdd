// Attention on the tensor cores. Sums and the softmax are float.
//
// Below, lane = 4 * g + t, as in instructions.cuh. The scores that one mma leaves in a lane are the
// left operand that the next one wants from it, so they never leave its registers.
//
// Variants: bf16:80 f16:80 tf32:80 f16:75
#include "attention.cuh"

// See attention.cuh.
template <int WIDTH, int LANE_ROWS, int STEP_ROWS, int SLICES = 1>
struct Products {
  static constexpr int D = WIDTH, OUT = D / SLICES, ROWS = LANE_ROWS, LANES = 4, STEP = STEP_ROWS, COLUMNS = STEP / 4;
  static constexpr int CHUNKS = D / CHUNK / LANES;
  static_assert(Tile<D>::ROWS % STEP == 0, "steps must cover the tile");

  static INLINE int column_distance(int j) { return j / 2 * 8 + j % 2; }
  static INLINE unsigned column(int j) { return lane() % 4 * 2 + column_distance(j); }

  template <typename Reduce>
  static INLINE float across(float value, Reduce reduce) {
    return across_lanes<LANES>(value, reduce);
  }

  // One mma, whose sums are two elements of rows i and i + 1.
  template <int N>
  static INLINE void add_product(float (&to)[ROWS][N], int i, int first, int second, const unsigned (&left)[4], unsigned right0, unsigned right1) {
    float sums[] = {to[i][first], to[i][second], to[i + 1][first], to[i + 1][second]};
    multiply_add(sums, left, right0, right1);
    to[i][first] = sums[0], to[i][second] = sums[1], to[i + 1][first] = sums[2], to[i + 1][second] = sums[3];
  }

  // A dot product may take its terms in any order, if both sides agree. So a lane gives whole chunks of both, half a chunk to an mma.
  static INLINE void dots(float (&scores)[ROWS][COLUMNS], const uint4 (&kept)[ROWS][CHUNKS], const Tile<D> &tile, unsigned row) {
    const unsigned mine = tile.offset(lane() / 4, lane() % 4);
    UNROLLED(i, ROWS) UNROLLED(j, COLUMNS) scores[i][j] = 0;
    UNROLLED(c, CHUNKS) UNROLLED(n, STEP / 8) {
      const uint4 right = load_shared(tile.on_from(mine, row + 8 * n, 4 * c));
      UNROLLED(half, 2) UNROLLED(m, ROWS / 2) {
        const uint4 &upper = kept[2 * m][c], &lower = kept[2 * m + 1][c];
        if (half == 0) add_product(scores, 2 * m, 2 * n, 2 * n + 1, {upper.x, lower.x, upper.y, lower.y}, right.x, right.y);
        else add_product(scores, 2 * m, 2 * n, 2 * n + 1, {upper.z, lower.z, upper.w, lower.w}, right.z, right.w);
      }
    }
  }

  // In half precision, sums[i][2n] and [2n + 1] are word t of chunk n.
  template <typename Half>
  static INLINE void add_halves(float (&sums)[ROWS][OUT / 4], const float (&weights)[ROWS][COLUMNS], const Tile<D> &tile, unsigned row, unsigned first_chunk) {
    const unsigned mine = tile.offset(lane() % 16, first_chunk + lane() / 16);
    UNROLLED(k, STEP / 16) {
      unsigned left[ROWS / 2][4];
      UNROLLED(m, ROWS / 2) UNROLLED(q, 4) {
        const float *pair = &weights[2 * m + q % 2][4 * k + q / 2 * 2];
        left[m][q] = round_pair<Half>(pair[0], pair[1]);
      }
      UNROLLED(n, OUT / 16) {
        unsigned right[4];
        ldmatrix_trans(right, tile.on_from(mine, row + 16 * k, 2 * n));
        UNROLLED(half, 2) UNROLLED(m, ROWS / 2) {
          add_product(sums, 2 * m, 4 * n + 2 * half, 4 * n + 2 * half + 1, left[m], right[2 * half], right[2 * half + 1]);
        }
      }
    }
  }

  // ldmatrix cannot transpose tf32. Instead, terms t and t + 4 of an mma stand for the step's rows 2t and 2t + 1,
  // and its column g for one element of chunk g / 2 + g % 2 * 4. That leaves a lane with the sums of its own chunks.
  static INLINE void add_words(float (&sums)[ROWS][OUT / 4], const float (&weights)[ROWS][COLUMNS], const Tile<D> &tile, unsigned row, unsigned first_chunk) {
    const unsigned chunk = first_chunk + lane() / 8 + lane() / 4 % 2 * 4;
    const unsigned even = tile.offset(lane() % 4 * 2, chunk), odd = tile.offset(lane() % 4 * 2 + 1, chunk);
    UNROLLED(k, STEP / 8) {
      unsigned left[ROWS / 2][4];
      UNROLLED(m, ROWS / 2) UNROLLED(q, 4) left[m][q] = round_tf32(weights[2 * m + q % 2][2 * k + q / 2]);
      UNROLLED(n, OUT / 32) {
        const uint4 upper = load_shared(tile.on_from(even, row + 8 * k, 8 * n));
        const uint4 lower = load_shared(tile.on_from(odd, row + 8 * k, 8 * n));
        const unsigned right[][2] = {{upper.x, lower.x}, {upper.y, lower.y}, {upper.z, lower.z}, {upper.w, lower.w}};
        UNROLLED(e, 4) UNROLLED(m, ROWS / 2) add_product(sums, 2 * m, 8 * n + e, 8 * n + 4 + e, left[m], right[e][0], right[e][1]);
      }
    }
  }

  template <typename T = Stored>
  static INLINE void add(float (&sums)[ROWS][OUT / 4], const float (&weights)[ROWS][COLUMNS], const Tile<D> &tile, unsigned row, unsigned first_column) {
    if constexpr (SAME<T, float>) add_words(sums, weights, tile, row, first_column / CHUNK);
    else add_halves<T>(sums, weights, tile, row, first_column / CHUNK);
  }

  template <typename T = Stored>
  static INLINE uint4 chunk(const float *sums, int c, float factor) {
    const float *at = sums + CHUNK * c;
    unsigned words[4];
    if constexpr (SAME<T, float>) {
      UNROLLED(e, 4) words[e] = __float_as_uint(at[e] * factor);
    } else {
      UNROLLED(e, 4) words[e] = round_pair<T>(at[2 * e] * factor, at[2 * e + 1] * factor);
      // Four lanes each have one word of four chunks. This transposes them.
      UNROLLED(round, 2) UNROLLED(pair, 2) {
        const int distance = 1 << round, low = round ? pair : 2 * pair, high = low + distance;
        const bool gives_low = lane() & distance;
        const unsigned taken = __shfl_xor_sync(WHOLE_WARP, gives_low ? words[low] : words[high], distance);
        words[low] = gives_low ? taken : words[low];
        words[high] = gives_low ? words[high] : taken;
      }
    }
    return make_uint4(words[0], words[1], words[2], words[3]);
  }
};

// Each is as large as fits in registers. The rows of a lane, and the slices, are as in attention.go.
constexpr bool HALVES = CHUNK == 8;

ATTENTION_KERNEL(forward, 32, 2, 4, 64)
ATTENTION_KERNEL(query_grad, 32, 2, 4, 32)
ATTENTION_KERNEL(key_grad, 32, HALVES ? 3 : 2, 2, 32)

ATTENTION_KERNEL(forward, 64, 2, 4, HALVES ? 64 : 32)
ATTENTION_KERNEL(query_grad, 64, 2, HALVES ? 4 : 2, HALVES ? 16 : 32)
ATTENTION_KERNEL(key_grad, 64, 2, 2, 32)

ATTENTION_KERNEL(forward, 128, 2, 2, HALVES ? 32 : 16)
ATTENTION_KERNEL(query_grad, 128, 2, 2, HALVES ? 32 : 8)
ATTENTION_KERNEL(key_grad, 128, 2, 2, HALVES ? 16 : 8, HALVES && ASYNC ? 1 : 2)
