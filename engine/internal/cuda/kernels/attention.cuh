// Causal attention and its gradient, after FlashAttention-2. No score is ever stored.
//
// A warp keeps some rows of a head in registers, and its block takes the rows that they meet through shared
// memory. The rows kept are queries in the forward pass and in the queries' gradient, and keys in the gradient
// of keys and values. So every sum has one owner and one order, at the price of working out the weights twice.
//
// The products are left to a class W, which attention_plain.cu and attention_tensor.cu each define:
//
//   D, ROWS, LANES      A head is padded to D elements. LANES lanes share a row, and each has a share in ROWS of them.
//   STEP, COLUMNS       A step takes STEP rows of a tile. A lane gets the scores of COLUMNS of those: column(j).
//   OUT                 A block makes this many elements of each row of its output.
//   dots(s, kept, ...)  s = kept rows times the step's rows, transposed
//   add(sums, s, ...)   sums += s times the step's rows
//   across(value, f)    reduces a value over the lanes that hold one row's scores
//   chunk(sums, c, x)   this lane's chunk c of a row of sums, times x
#pragma once

#include "attention_tile.cuh"
#include "random.cuh"

struct Attention {
  Stored *out;  // y, or the gradient of qkv
  const Stored *qkv;
  const Step *step;
  float *log_sums;  // may be null in the forward pass
  const Stored *y, *dy;
  // For each query, its log_sum to base 2 and dy . y. A head's are padded to an even number.
  float2 *statistics;
  unsigned length, queries, keys, width;
  unsigned first_owner, end_owner;  // of this launch. An owner is a head of a sequence, or a slice of its width
  float scale, gain;
  unsigned threshold;
  Key key;

  // The grid is owners, by tiles from the heaviest down, by sections. A section's heads fit in the L2 cache together.
  INLINE unsigned owner() const { return first_owner + blockIdx.z * gridDim.x + blockIdx.x; }

  template <typename T>
  INLINE Head<T> head_of(T *tensor, unsigned heads, unsigned sequence, unsigned head) const {
    return {tensor + (Offset(sequence) * length * heads + head) * width, heads * width, length, width};
  }
  // Heads of qkv and of its gradient are numbered across queries, keys and values.
  template <typename T>
  INLINE Head<T> of_qkv(T *tensor, unsigned sequence, unsigned head) const {
    return head_of(tensor, queries + 2 * keys, sequence, head);
  }
  INLINE float2 *statistics_of(unsigned sequence, unsigned head) const {
    return statistics + Offset(sequence * queries + head) * (length + length % 2);
  }
  INLINE Key mask_of(unsigned sequence, unsigned head) const {
    return threshold ? key.sub(step->number).sub((step->first + sequence) * queries + head) : key;
  }
};

constexpr float LOG2_E = 1.44269504f;

INLINE float minus_infinity() { return __uint_as_float(0xff800000); }

template <int LANES, typename Reduce>
INLINE float across_lanes(float value, Reduce reduce) {
#pragma unroll
  for (int distance = 1; distance < LANES; distance *= 2) value = reduce(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
  return value;
}

struct Sum {
  INLINE float operator()(float x, float y) const { return x + y; }
};

struct Largest {
  INLINE float operator()(float x, float y) const { return fmaxf(x, y); }
};

// The rows that a warp keeps. Of each of its rows, a lane has every LANES-th chunk.
template <typename W>
struct Band {
  static constexpr int APART = WARP / W::LANES, ROWS = APART * W::ROWS, BLOCK_ROWS = WARPS * ROWS;
  static constexpr int CHUNKS = W::D / CHUNK / W::LANES, OUT_CHUNKS = W::OUT / CHUNK / W::LANES;
  using Kept = uint4[W::ROWS][CHUNKS];
  using Sums = float[W::ROWS][OUT_CHUNKS * CHUNK];
  using Scores = float[W::ROWS][W::COLUMNS];

  unsigned first, lane;

  // The shuffle shows the compiler that branches on first do not part a warp.
  INLINE explicit Band(unsigned block_first)
      : first(block_first + __shfl_sync(WHOLE_WARP, threadIdx.x / WARP, 0) * ROWS), lane(threadIdx.x % WARP) {}

  // For after a long loop, through which no register should hold the places of its rows.
  INLINE Band anew() const {
    Band band = *this;
    band.lane = reread_thread() % WARP;
    return band;
  }

  INLINE unsigned row(int i) const { return first + lane / W::LANES + i * APART; }
  INLINE unsigned column(int chunk) const { return (lane % W::LANES + chunk * W::LANES) * CHUNK; }
  INLINE bool leads() const { return lane % W::LANES == 0; }

  INLINE void load(Kept &kept, const Head<const Stored> &head) const {
    UNROLLED(i, W::ROWS) UNROLLED(c, CHUNKS) kept[i][c] = as_operand(head.fetch(row(i), column(c)));
  }

  INLINE void write(const Head<Stored> &head, unsigned first_column, const Sums &sums, int i, float factor) const {
    UNROLLED(c, OUT_CHUNKS) {
      const uint4 chunk = W::chunk(sums[i], c, factor);
      const unsigned at = first_column + column(c);
      if (head.has(row(i), at)) store_global(reinterpret_cast<uint4 *>(head.at(row(i), at)), chunk);
    }
  }
};

// The scores of a band's rows in one step: which of them the causal mask hides, and which dropout keeps.
template <typename W, bool ROWS_ARE_QUERIES>
struct Patch {
  Band<W> band;
  unsigned first_column;

  INLINE unsigned query(int i, int j) const { return ROWS_ARE_QUERIES ? band.row(i) : first_column + W::column(j); }
  INLINE unsigned key(int i, int j) const { return ROWS_ARE_QUERIES ? first_column + W::column(j) : band.row(i); }

  INLINE void hide_later_keys(typename Band<W>::Scores &scores) const {
    const bool on_diagonal = ROWS_ARE_QUERIES ? first_column + W::STEP > band.first : band.first + Band<W>::ROWS > first_column;
    if (!on_diagonal) return;
    const int lead = query(0, 0) - key(0, 0);
    UNROLLED(i, W::ROWS) UNROLLED(j, W::COLUMNS) {
      const int further = W::column_distance(j) - i * Band<W>::APART;  // a constant
      if ((ROWS_ARE_QUERIES ? further : -further) > lead) scores[i][j] = minus_infinity();
    }
  }

  INLINE bool keeps(const Attention &a, const Key &mask, int i, int j) const {
    return mask.bits(query(i, j) * a.length + key(i, j)) >= a.threshold;
  }

  // Turns scores into the weights that dropout keeps, and the weights' gradients into the scores'.
  // Dropout's gain for the first, and the scale for the second, are left to the end.
  template <typename Statistics>
  INLINE void go_back(const Attention &a, const Key &mask, typename Band<W>::Scores &scores, typename Band<W>::Scores &grads, Statistics of) const {
    hide_later_keys(scores);
    UNROLLED(i, W::ROWS) UNROLLED(j, W::COLUMNS) scores[i][j] = fast_exp2(scores[i][j] * (a.scale * LOG2_E) - of(i, j).x);
    if (a.threshold == 0) {
      UNROLLED(i, W::ROWS) UNROLLED(j, W::COLUMNS) grads[i][j] = scores[i][j] * (grads[i][j] - of(i, j).y);
      return;
    }
    UNROLLED(i, W::ROWS) UNROLLED(j, W::COLUMNS) {
      const bool kept = keeps(a, mask, i, j);
      grads[i][j] = scores[i][j] * ((kept ? grads[i][j] * a.gain : 0) - of(i, j).y);
      scores[i][j] = kept ? scores[i][j] : 0;
    }
  }
};

// A block of queries, and the keys and values on their way to it.
template <typename W>
struct QueryBlock {
  static constexpr int TILE_ROWS = Tile<W::D>::ROWS;

  Stage<W::D> *stages;
  unsigned sequence, head, first;
  Band<W> band;
  Head<const Stored> keys, values;

  INLINE QueryBlock(const Attention &a, Stage<W::D> *stages)
      : stages(stages), sequence(a.owner() / a.queries), head(a.owner() % a.queries),
        first((gridDim.y - 1 - blockIdx.y) * Band<W>::BLOCK_ROWS), band(first) {
    keys = values = a.of_qkv(a.qkv, sequence, a.queries + head / (a.queries / a.keys));
    values.first += a.keys * a.width;
    fetch(0);
  }

  INLINE Stage<W::D> &stage(unsigned first_key) const { return stages[first_key / TILE_ROWS % 2]; }

  INLINE void fetch(unsigned first_key) const { stage(first_key).fetch(keys, values, first_key); }

  // Calls work(patch, keys, values, row of those tiles) for each step that has a key which the warp's queries see.
  template <typename Work>
  INLINE void each_step(Work work) const {
    const unsigned end = min(first + Band<W>::BLOCK_ROWS, keys.length);
    const unsigned my_end = band.first < end ? min(band.first + Band<W>::ROWS, end) : 0;
#pragma unroll 1
    for (unsigned first_key = 0; first_key < end; first_key += TILE_ROWS) {
      Stage<W::D> &current = stage(first_key);
      current.arrive();
      if (first_key + TILE_ROWS < end) fetch(first_key + TILE_ROWS);
#pragma unroll 1
      for (unsigned row = 0; row < TILE_ROWS && first_key + row < my_end; row += W::STEP) {
        work(Patch<W, true>{band, first_key + row}, current.tiles[0], current.tiles[1], row);
      }
    }
  }
};

// The softmax is online: the sums so far fade whenever a larger score turns up.
template <typename W>
INLINE void forward(const Attention &a, Stage<W::D> *stages) {
  const QueryBlock<W> block(a, stages);
  typename Band<W>::Kept queries;
  block.band.load(queries, a.of_qkv(a.qkv, block.sequence, block.head));
  const Key mask = a.mask_of(block.sequence, block.head);
  const float scale = a.scale * LOG2_E;

  typename Band<W>::Sums sums = {};
  float largest[W::ROWS], totals[W::ROWS] = {};
  UNROLLED(i, W::ROWS) largest[i] = minus_infinity();
  block.each_step([&](const Patch<W, true> &patch, const Tile<W::D> &keys, const Tile<W::D> &values, unsigned row) {
    typename Band<W>::Scores scores;
    W::dots(scores, queries, keys, row);
    patch.hide_later_keys(scores);
    UNROLLED(i, W::ROWS) {
      float top = scores[i][0];
      UNROLLED(j, W::COLUMNS - 1) top = fmaxf(top, scores[i][j + 1]);
      top = fmaxf(largest[i], W::across(top, Largest()) * scale);  // finite, as every query sees the first key
      const float fade = fast_exp2(largest[i] - top);
      largest[i] = top;
      totals[i] *= fade;
      UNROLLED(d, W::OUT / W::LANES) sums[i][d] *= fade;
      UNROLLED(j, W::COLUMNS) totals[i] += scores[i][j] = fast_exp2(scores[i][j] * scale - top);
    }
    if (a.threshold) UNROLLED(i, W::ROWS) UNROLLED(j, W::COLUMNS) scores[i][j] = patch.keeps(a, mask, i, j) ? scores[i][j] : 0;
    W::add(sums, scores, values, row, 0);
  });

  const Band<W> band = block.band.anew();
  const Head<Stored> y = a.head_of(a.out, a.queries, block.sequence, block.head);
  UNROLLED(i, W::ROWS) {
    const float total = W::across(totals[i], Sum());
    band.write(y, 0, sums, i, a.gain / total);
    if (a.log_sums && band.leads() && band.row(i) < a.length) {
      store_global(a.log_sums + Offset(a.owner()) * a.length + band.row(i), largest[i] * (1 / LOG2_E) + logf(total));
    }
  }
}

// It also leaves the statistics for key_grad.
template <typename W>
INLINE void query_grad(const Attention &a, Stage<W::D> *stages) {
  const QueryBlock<W> block(a, stages);
  const Band<W> &band = block.band;
  typename Band<W>::Kept queries, dy;
  band.load(dy, a.head_of(a.dy, a.queries, block.sequence, block.head));
  const Head<const Stored> y = a.head_of(a.y, a.queries, block.sequence, block.head);
  float2 statistics[W::ROWS];
  UNROLLED(i, W::ROWS) {
    float mean = 0;
    UNROLLED(c, Band<W>::CHUNKS) {
      const Pack<CHUNK> left = widen_chunk(dy[i][c]), right = widen_chunk(y.fetch(band.row(i), band.column(c)));
      UNROLLED(e, CHUNK) mean += left.at[e] * right.at[e];
    }
    const float log_sum = band.row(i) < a.length ? fetch_global(a.log_sums + Offset(a.owner()) * a.length + band.row(i)) : 0;
    statistics[i] = make_float2(log_sum * LOG2_E, mean);
  }
  band.load(queries, a.of_qkv(a.qkv, block.sequence, block.head));
  UNROLLED(i, W::ROWS) {
    statistics[i].y = across_lanes<W::LANES>(statistics[i].y, Sum());
    if (band.leads() && band.row(i) < a.length + a.length % 2) store_global(a.statistics_of(block.sequence, block.head) + band.row(i), statistics[i]);
  }
  const Key mask = a.mask_of(block.sequence, block.head);

  typename Band<W>::Sums sums = {};
  block.each_step([&](const Patch<W, true> &patch, const Tile<W::D> &keys, const Tile<W::D> &values, unsigned row) {
    typename Band<W>::Scores scores, grads;
    W::dots(scores, queries, keys, row);
    W::dots(grads, dy, values, row);
    patch.go_back(a, mask, scores, grads, [&](int i, int) { return statistics[i]; });
    W::add(sums, grads, keys, row, 0);
  });
  const Band<W> done = band.anew();
  UNROLLED(i, W::ROWS) done.write(a.of_qkv(a.out, block.sequence, block.head), 0, sums, i, a.scale);
}

// The gradient of keys and values, summed over their group of query heads. Queries past the length
// need no mask: they, their dy and their statistics read as zeros, and so add nothing.
template <typename W>
INLINE void key_grad(const Attention &a, Stage<W::D> *stages) {
  constexpr unsigned TILE_ROWS = Tile<W::D>::ROWS, SLICES = W::D / W::OUT;
  const unsigned first_column = a.owner() % SLICES * W::OUT, sequence = a.owner() / SLICES / a.keys, key_head = a.owner() / SLICES % a.keys;
  const unsigned group = a.queries / a.keys, first = blockIdx.y * Band<W>::BLOCK_ROWS;
  const auto fetch = [&](Stage<W::D> &stage, unsigned head, unsigned first_query) {
    stage.fetch(a.of_qkv(a.qkv, sequence, head), a.head_of(a.dy, a.queries, sequence, head), first_query);
    const unsigned pair = reread_thread(), query = first_query + 2 * pair;
    if (pair >= TILE_ROWS / 2) return;
    const float2 *from = a.statistics_of(sequence, head) + query;
    if constexpr (ASYNC) cp_async(stage.statistics + pair, from, query < a.length);
    else store_shared(stage.statistics + pair, query < a.length ? read<float4, true>(from) : float4{});
  };
  fetch(stages[0], key_head * group, first);

  const Band<W> band(first);
  typename Band<W>::Kept keys, values;
  band.load(keys, a.of_qkv(a.qkv, sequence, a.queries + key_head));
  band.load(values, a.of_qkv(a.qkv, sequence, a.queries + a.keys + key_head));
  typename Band<W>::Sums key_sums = {}, value_sums = {};
  unsigned turn = 0;
#pragma unroll 1
  for (unsigned head = key_head * group, end_head = head + group; head < end_head; head++) {
    const Key mask = a.mask_of(sequence, head);
#pragma unroll 1
    for (unsigned first_query = first; first_query < a.length; first_query += TILE_ROWS) {
      Stage<W::D> &current = stages[turn];
      current.arrive();
      turn ^= 1;
      const bool last = first_query + TILE_ROWS >= a.length;
      if (head + last < end_head) fetch(stages[turn], head + last, last ? first : first_query + TILE_ROWS);
#pragma unroll 1
      for (unsigned row = 0; row < TILE_ROWS && first_query + row < a.length; row += W::STEP) {
        if (first_query + row + W::STEP <= band.first) continue;
        typename Band<W>::Scores scores, grads;
        W::dots(scores, keys, current.tiles[0], row);
        W::dots(grads, values, current.tiles[1], row);
        float4 pairs[W::COLUMNS / 2];
        UNROLLED(j, W::COLUMNS / 2) pairs[j] = load_shared(current.statistics + row / 2 + W::column(2 * j) / 2);
        Patch<W, false>{band, first_query + row}.go_back(a, mask, scores, grads, [&](int, int j) {
          return j % 2 ? make_float2(pairs[j / 2].z, pairs[j / 2].w) : make_float2(pairs[j / 2].x, pairs[j / 2].y);
        });
        W::add(value_sums, scores, current.tiles[1], row, first_column);
        W::add(key_sums, grads, current.tiles[0], row, first_column);
      }
    }
  }
  const Band<W> done = band.anew();
  UNROLLED(i, W::ROWS) {
    done.write(a.of_qkv(a.out, sequence, a.queries + key_head), first_column, key_sums, i, a.scale);
    done.write(a.of_qkv(a.out, sequence, a.queries + a.keys + key_head), first_column, value_sums, i, a.gain);
  }
}

// ATTENTION_KERNEL(pass, D, blocks that a multiprocessor should hold, W's other arguments).
#define ATTENTION_KERNEL(pass, D, resident, ...)                                                    \
  KERNEL(JOINED(TYPED(attention_##pass##_##D), JOINED(_sm, TARGET)), Attention, BLOCK, resident) { \
    __shared__ Stage<D> stages[2];                                                                  \
    if (a.owner() < a.end_owner) pass<Products<D, __VA_ARGS__>>(a, stages);                         \
  }
