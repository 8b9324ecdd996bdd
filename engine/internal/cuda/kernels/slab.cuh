// A slab of a tensor-core operand in shared memory: LINES by 64 bytes of depth.
#pragma once

#include "tensor.cuh"

// A step is the depth of one mma.
constexpr int STEP_BYTES = 32, STEPS = 2, DEPTH_BYTES = STEPS * STEP_BYTES;

// It is stored as global memory has it: a row for each line if ALONG_DEPTH, or else for each depth.
// Chunks are swizzled within their row, so that no access of a warp has a bank conflict.
template <typename T, int LINES, bool ALONG_DEPTH>
struct __align__(128) Slab {
  static constexpr int ROWS = ALONG_DEPTH ? LINES : DEPTH_BYTES / sizeof(T);
  static constexpr int ROW_BYTES = ALONG_DEPTH ? DEPTH_BYTES : LINES * sizeof(T);
  // ldmatrix transposes only 16-bit elements.
  static constexpr bool BY_ELEMENT = !ALONG_DEPTH && SAME<T, float>;

  char bytes[ROWS * ROW_BYTES];

  // ldmatrix reads one chunk of 8 rows. Loads by element read two chunks of 4 rows.
  static INLINE unsigned offset(unsigned row, unsigned byte) {
    const unsigned swizzle = BY_ELEMENT ? row % 4 * 2 : ROW_BYTES == 64 ? row / 2 % 4 : row % 8;
    return row * ROW_BYTES + (byte ^ swizzle * CHUNK_BYTES);
  }

  // Loads one step of the index-th 16 lines from first_line, which is a multiple of the lines that a warp takes.
  // They are four quarters of 8 lines by half a step, in the order that mma
  // wants: lines first for one LEFT fragment, depth first for two right ones.
  template <bool LEFT>
  INLINE void load_fragments(unsigned (&quarters)[4], unsigned first_line, int index, int step) const {
    const auto line_half = [](unsigned quarter) { return LEFT ? quarter % 2 : quarter / 2; };
    const auto depth_half = [](unsigned quarter) { return LEFT ? quarter / 2 : quarter % 2; };
    // Each address is one that depends on the lane, and then constants that are added or, within a row, XORed.
    if constexpr (BY_ELEMENT) {
      const unsigned mine = offset(lane() % 4, (first_line + lane() / 4) * 4);
      UNROLLED(q, 4) {
        const unsigned at = (mine ^ (index * 16 + line_half(q) * 8) * 4) + (step * 8 + depth_half(q) * 4) * ROW_BYTES;
        quarters[q] = load_shared(reinterpret_cast<const unsigned *>(bytes + at));
      }
    } else if constexpr (ALONG_DEPTH) {
      const unsigned mine = offset(first_line + line_half(lane() / 8) * 8 + lane() % 8, depth_half(lane() / 8) * CHUNK_BYTES);
      ldmatrix(quarters, bytes + (mine ^ step * STEP_BYTES) + index * 16 * ROW_BYTES);
    } else {
      const unsigned mine = offset(depth_half(lane() / 8) * 8 + lane() % 8, (first_line + line_half(lane() / 8) * 8) * 2);
      ldmatrix_trans(quarters, bytes + (mine ^ index * 16 * 2) + step * 16 * ROW_BYTES);
    }
    if constexpr (SAME<T, float>) UNROLLED(q, 4) quarters[q] = round_tf32(__uint_as_float(quarters[q]));
  }
};
