// Generation's key-value cache: filling it from a prompt, and one new token's attention to all that it holds.
//
// Variants: f32:50 bf16:80 f16:50
#include "common.cuh"

struct CacheFill {
  ELEMENT *cache;
  const ELEMENT *qkv;
  unsigned packs;
  Divisor head_packs, heads, length;  // the heads are those of keys and of values
  unsigned queries, capacity;
};

template <int W>
INLINE void cache_fill(const CacheFill &a) {
  if (thread_index() >= a.packs) return;
  const unsigned nth_head = a.head_packs.quotient(thread_index()), column = a.head_packs.remainder(thread_index()) * W;
  const unsigned token = a.heads.quotient(nth_head), head = a.heads.remainder(nth_head);
  const unsigned keys = a.heads.value / 2, width = a.head_packs.value * W;
  const unsigned part = a.length.quotient(token) * a.heads.value + (head < keys ? 2 * head : 2 * (head - keys) + 1);
  store(a.cache + ((part * a.capacity + a.length.remainder(token)) * width + column),
        fetch<W>(a.qkv + ((token * (a.queries + a.heads.value) + a.queries + head) * width + column)));
}
PACKED_KERNELS(cache_fill, CacheFill)

// As in attention_cache.go.
constexpr int WARPS = 4, BLOCK = WARPS * WARP, IN_FLIGHT = 4, MOST_WIDTH = 128;
constexpr int CHUNK = 16 / sizeof(ELEMENT);
// It stands for the largest of no scores. Unlike minus infinity, it can be taken from itself.
constexpr float LOWEST = -3e38f;

// The attention of a query to some of the positions: a sum of values, and that of their weights, both over 2^largest.
struct Partial {
  float sum, total, largest;

  INLINE void add(const Partial &other) {
    const float top = fmaxf(largest, other.largest), mine = fast_exp2(largest - top), theirs = fast_exp2(other.largest - top);
    *this = {sum * mine + other.sum * theirs, total * mine + other.total * theirs, top};
  }
};

// Positions are cut into rounds, which the splits take in turn. So they are evenly busy at any position.
struct Decode {
  ELEMENT *y, *cache;
  const ELEMENT *qkv;
  const Step *step;
  float *partials;  // for each query head and split: the sums, the total and the largest. Null if there is one split
  unsigned queries, keys, width, capacity;
  unsigned lanes, round, splits;  // the lanes that share a position, and the positions of a round
  float scale;                    // for powers of 2

  INLINE float *partial(unsigned head, unsigned split) const { return partials + Offset(head * splits + split) * (width + 2); }
};

// 16 bytes of a head, or as many as lie within its width.
template <bool WIDE>
struct Chunk {
  unsigned words[4];

  INLINE void read_from(const ELEMENT *from, int elements) {
    UNROLLED(i, 4) words[i] = 0;
    if constexpr (WIDE) {
      if (elements > 0) *this = same_bits<Chunk>(read<uint4, false>(from));
    } else if constexpr (CHUNK == 4) {
      UNROLLED(e, CHUNK) if (e < elements) words[e] = read<unsigned, false>(from + e);
    } else {
      UNROLLED(e, CHUNK) if (e < elements) words[e / 2] |= unsigned(read<unsigned short, false>(from + e)) << e % 2 * 16;
    }
  }

  template <typename T = ELEMENT>
  INLINE float at(int e) const {
    if constexpr (SAME<T, float>) return __uint_as_float(words[e]);
    else return widen<T>(words[e / 2] >> e % 2 * 16);
  }
};

// A block takes one split for HEADS query heads of one group, which share its loads. Each run of lanes has a softmax of its own.
template <bool WIDE, int HEADS>
INLINE void decode(const Decode &a, float (&shared)[WARPS][HEADS][MOST_WIDTH + 2]) {
  const unsigned position = a.step->position, split = blockIdx.y;
  if (split * a.round > position) return;
  const unsigned group = a.queries / a.keys, parts = (group + HEADS - 1) / HEADS;
  const unsigned part = blockIdx.x % parts, key_head = blockIdx.x / parts % a.keys, sequence = blockIdx.x / parts / a.keys;
  const unsigned first_head = key_head * group + part * HEADS, heads = min(group - part * HEADS, HEADS);
  const ELEMENT *token = a.qkv + sequence * (a.queries + 2 * a.keys) * a.width;
  const ELEMENT *new_key = token + (a.queries + key_head) * a.width, *new_value = new_key + a.keys * a.width;
  ELEMENT *keys = a.cache + (sequence * a.keys + key_head) * 2 * a.capacity * a.width, *values = keys + a.capacity * a.width;

  const unsigned column = (threadIdx.x & (a.lanes - 1)) * CHUNK, run = threadIdx.x / a.lanes, runs = a.round / IN_FLIGHT;
  const int elements = a.width - column;
  Chunk<WIDE> queries[HEADS];
  UNROLLED(h, HEADS) queries[h].read_from(token + (first_head + h) * a.width + column, unsigned(h) < heads ? elements : 0);

  float sums[HEADS][CHUNK] = {}, totals[HEADS] = {}, largest[HEADS];
  UNROLLED(h, HEADS) largest[h] = LOWEST;
#pragma unroll 1
  for (unsigned first = split * a.round; first <= position; first += a.splits * a.round) {
    Chunk<WIDE> key[IN_FLIGHT], value[IN_FLIGHT];
    UNROLLED(n, IN_FLIGHT) {  // the new token's are read from qkv, so no block waits for another
      const unsigned at = first + n * runs + run;
      key[n].read_from((at < position ? keys + at * a.width : new_key) + column, at <= position ? elements : 0);
      value[n].read_from((at < position ? values + at * a.width : new_value) + column, at <= position ? elements : 0);
    }
    float scores[HEADS][IN_FLIGHT] = {};
    UNROLLED(n, IN_FLIGHT) UNROLLED(e, CHUNK) UNROLLED(h, HEADS) scores[h][n] += queries[h].at(e) * key[n].at(e);
#pragma unroll 1
    for (unsigned distance = 1; distance < a.lanes; distance *= 2) {
      UNROLLED(h, HEADS) UNROLLED(n, IN_FLIGHT) scores[h][n] += __shfl_xor_sync(WHOLE_WARP, scores[h][n], distance);
    }
    UNROLLED(h, HEADS) {
      float top = largest[h];
      UNROLLED(n, IN_FLIGHT) {
        scores[h][n] = first + n * runs + run <= position ? scores[h][n] * a.scale : __uint_as_float(0xff800000);
        top = fmaxf(top, scores[h][n]);
      }
      const float fade = fast_exp2(largest[h] - top);
      largest[h] = top;
      totals[h] *= fade;
      UNROLLED(e, CHUNK) sums[h][e] *= fade;
      UNROLLED(n, IN_FLIGHT) {
        const float weight = fast_exp2(scores[h][n] - top);
        totals[h] += weight;
        UNROLLED(e, CHUNK) sums[h][e] += weight * value[n].at(e);
      }
    }
  }

  // The runs of a warp are joined by shuffles, and the warps through shared memory.
#pragma unroll 1
  for (unsigned distance = a.lanes; distance < WARP; distance *= 2) {
    UNROLLED(h, HEADS) {
      const float top = fmaxf(largest[h], __shfl_xor_sync(WHOLE_WARP, largest[h], distance)), fade = fast_exp2(largest[h] - top);
      const auto join = [&](float &mine) { mine = mine * fade + __shfl_xor_sync(WHOLE_WARP, mine * fade, distance); };
      largest[h] = top;
      join(totals[h]);
      UNROLLED(e, CHUNK) join(sums[h][e]);
    }
  }
  if (threadIdx.x % WARP < a.lanes) UNROLLED(h, HEADS) {
    float *to = shared[threadIdx.x / WARP][h];
    UNROLLED(e, CHUNK) store_shared(to + e * (MOST_WIDTH / CHUNK) + column / CHUNK, sums[h][e]);
    if (column == 0) store_shared(reinterpret_cast<float2 *>(to + MOST_WIDTH), make_float2(totals[h], largest[h]));
  }
  __syncthreads();

  const unsigned mine = threadIdx.x % (MOST_WIDTH / CHUNK) * CHUNK + threadIdx.x / (MOST_WIDTH / CHUNK);  // the column at this thread's place
  if (mine >= a.width) return;
  if (split == 0 && part == 0) {
    const Pack<1> key = fetch<1>(new_key + mine), value = fetch<1>(new_value + mine);
    store(keys + (position * a.width + mine), key);
    store(values + (position * a.width + mine), value);
  }
  UNROLLED(h, HEADS) if (unsigned(h) < heads) {
    Partial all = {0, 0, LOWEST};
    UNROLLED(warp, WARPS) {
      const float2 weights = load_shared(reinterpret_cast<const float2 *>(shared[warp][h] + MOST_WIDTH));
      all.add({load_shared(shared[warp][h] + threadIdx.x), weights.x, weights.y});
    }
    const unsigned head = sequence * a.queries + first_head + h;
    if (!a.partials) {
      store(a.y + (head * a.width + mine), Pack<1>{{all.sum / all.total}});
      continue;
    }
    float *to = a.partial(head, split);
    store_global(to + mine, all.sum);
    if (mine == 0) store_global(to + a.width, all.total), store_global(to + a.width + 1, all.largest);
  }
}

#define DECODE_KERNEL(name, WIDE, HEADS, resident)                           \
  KERNEL(TYPED(name), Decode, BLOCK, resident) {                             \
    __shared__ __align__(8) float shared[WARPS][HEADS][MOST_WIDTH + 2];      \
    decode<WIDE, HEADS>(a, shared);                                          \
  }
DECODE_KERNEL(decode_narrow, false, 1, 2)
DECODE_KERNEL(decode_wide, true, 1, 4)
DECODE_KERNEL(decode_grouped, true, 4, 3)

// A block joins the splits of one query head, as far as they had any positions.
KERNEL(TYPED(decode_join), Decode, BLOCK) {
  constexpr int AT_ONCE = 8;
  if (threadIdx.x >= a.width) return;
  const unsigned splits = min(a.step->position / a.round + 1, a.splits);
  Partial all = {0, 0, LOWEST};
#pragma unroll 1
  for (unsigned first = 0; first < splits; first += AT_ONCE) {
    Partial some[AT_ONCE];
    UNROLLED(n, AT_ONCE) {
      const float *from = a.partial(blockIdx.x, min(first + n, splits - 1));
      some[n] = {fetch_global(from + threadIdx.x), fetch_global(from + a.width), fetch_global(from + a.width + 1)};
    }
    UNROLLED(n, AT_ONCE) all.add(first + n < splits ? some[n] : Partial{0, 0, LOWEST});
  }
  store(a.y + (blockIdx.x * a.width + threadIdx.x), Pack<1>{{all.sum / all.total}});
}
