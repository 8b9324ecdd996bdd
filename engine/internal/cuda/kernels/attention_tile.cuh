// The tiles of keys and values, or of queries and their gradients, that attention takes through shared memory.
#pragma once

#include "tensor.cuh"

// The elements of a chunk. A head's width is a multiple of them.
constexpr int CHUNK = CHUNK_BYTES / sizeof(Stored);
constexpr int WARPS = 4, BLOCK = WARPS * WARP;
constexpr bool TENSOR_CORES = !SAME<ELEMENT, float>, ASYNC = TARGET >= 80;

template <typename T = Stored>
INLINE Pack<CHUNK> widen_chunk(uint4 chunk) {
  const unsigned words[] = {chunk.x, chunk.y, chunk.z, chunk.w};
  Pack<CHUNK> p;
  UNROLLED(i, CHUNK) {
    if constexpr (SAME<T, float>) p.at[i] = __uint_as_float(words[i]);
    else p.at[i] = widen<T>(words[i / 2] >> i % 2 * 16);
  }
  return p;
}

// A chunk as a product reads it.
INLINE uint4 as_operand(uint4 chunk) {
  if constexpr (!SAME<ELEMENT, tf32>) return chunk;
  const auto round = [](unsigned word) { return round_tf32(__uint_as_float(word)); };
  return make_uint4(round(chunk.x), round(chunk.y), round(chunk.z), round(chunk.w));
}

// One head of one sequence in global memory: a row for each position. Past its edges it reads as zeros.
template <typename T>
struct Head {
  T *first;
  unsigned pitch, length, width;

  INLINE bool has(unsigned row, unsigned column) const { return row < length && column < width; }
  INLINE T *at(unsigned row, unsigned column) const { return first + (Offset(row) * pitch + column); }
  INLINE uint4 fetch(unsigned row, unsigned column) const {
    return has(row, column) ? read<uint4, true>(at(row, column)) : uint4{};
  }
};

// Some rows of a head, padded to D elements. Two stages of two tiles are 32 KiB at most, which every card has.
template <int D>
struct __align__(128) Tile {
  static constexpr int ROW_BYTES = D * sizeof(Stored), ROWS = ROW_BYTES > 128 ? 8192 / ROW_BYTES : 64;
  static constexpr int SIDE_BY_SIDE = D / CHUNK, APART = BLOCK / SIDE_BY_SIDE, TURNS = ROWS / APART;

  char bytes[ROWS * ROW_BYTES];

  // For the tensor cores, chunks are swizzled within their row. No bank is then wanted twice by
  // one chunk of eight rows, by four chunks of two rows, or by chunks c and c + 4 of four even or odd rows.
  static INLINE unsigned offset(unsigned row, unsigned chunk) {
    const unsigned swizzle = !TENSOR_CORES ? 0 : row / 2 % 4 + (ROW_BYTES > 64 ? row % 2 * 4 : 0);
    return row * ROW_BYTES + (chunk ^ swizzle) * CHUNK_BYTES;
  }

  // The chunk that lies a multiple of 8 rows, and some chunks, on from an offset. The two counts of chunks have no bit in common.
  INLINE const uint4 *on_from(unsigned offset, unsigned rows, unsigned chunks) const {
    return reinterpret_cast<const uint4 *>(bytes + (offset ^ chunks % 8 * CHUNK_BYTES) + (rows * ROW_BYTES + chunks / 8 * 8 * CHUNK_BYTES));
  }

  // A thread copies the same chunk of every APART-th row.
  INLINE uint4 *share(unsigned thread, int turn) {
    return reinterpret_cast<uint4 *>(bytes + offset(thread / SIDE_BY_SIDE + turn * APART, thread % SIDE_BY_SIDE));
  }

  // Starts this thread's share of the copy. A card without cp.async finishes it too.
  INLINE void fetch(unsigned thread, const Head<const Stored> &head, unsigned first_row) {
    const unsigned row = first_row + thread / SIDE_BY_SIDE, column = thread % SIDE_BY_SIDE * CHUNK;
    if constexpr (ASYNC) {
      UNROLLED(turn, TURNS) cp_async(share(thread, turn), head.at(row + turn * APART, column), head.has(row + turn * APART, column));
    } else {
      uint4 chunks[TURNS];
      UNROLLED(turn, TURNS) chunks[turn] = head.fetch(row + turn * APART, column);
      UNROLLED(turn, TURNS) store_shared(share(thread, turn), chunks[turn]);
    }
  }

  // Rounds this thread's share once it has arrived, which saves every warp from rounding all of it.
  INLINE void round(unsigned thread) {
    UNROLLED(turn, TURNS) store_shared(share(thread, turn), as_operand(load_shared(share(thread, turn))));
  }
};

template <int D>
struct Stage {
  Tile<D> tiles[2];
  float4 statistics[Tile<D>::ROWS / 2];  // of pairs of queries

  INLINE void fetch(const Head<const Stored> &first, const Head<const Stored> &second, unsigned first_row) {
    const unsigned thread = reread_thread();
    tiles[0].fetch(thread, first, first_row);
    tiles[1].fetch(thread, second, first_row);
  }

  // Waits for the whole block's copies. The barrier also shows that all have left the other stage.
  INLINE void arrive() {
    if constexpr (ASYNC) cp_async_commit(), cp_async_wait<0>();
    if constexpr (SAME<ELEMENT, tf32>) {
      const unsigned thread = reread_thread();
      UNROLLED(i, 2) tiles[i].round(thread);
    }
    __syncthreads();
  }
};
