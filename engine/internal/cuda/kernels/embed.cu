// An embedding and its gradient.
//
// The gradient uses no atomics, so it repeats bit for bit. The tokens are sorted, a piece of the batch at a time. A
// thread then adds up a short run of the sorted ones. What it has of a token that began in an earlier run is its
// carry, which a last kernel adds to the table. So a token that is frequent takes little longer than one that is rare.
//
// Variants: f32:50 bf16:80 f16:50
#include "reduce.cuh"

struct Embed {
  ELEMENT *out;
  const unsigned *tokens;
  const Step *step;
  const float *table, *positions;
  unsigned packs;
  Divisor row_packs, length;
  unsigned stride, vocabulary;
};

template <int W>
INLINE void embed(const Embed &a) {
  if (thread_index() >= a.packs) return;
  const unsigned row = a.row_packs.quotient(thread_index()), column = a.row_packs.remainder(thread_index()) * W;
  const unsigned position = a.step->position + a.length.remainder(row), width = a.row_packs.value * W;
  const unsigned token = a.tokens[a.length.quotient(row) * a.stride + position];
  Pack<W> p;
  // A token outside the vocabulary gives NaNs, not a fault that would spoil the GPU.
  if (token < a.vocabulary) p = fetch<W>(a.table + (token * width + column));
  else UNROLLED(i, W) p.at[i] = __uint_as_float(~0u);
  if (a.positions) {
    const Pack<W> term = fetch<W>(a.positions + (position * width + column));
    UNROLLED(i, W) p.at[i] += term.at[i];
  }
  store(a.out + thread_index() * W, p);
}
PACKED_KERNELS(embed, Embed)

// As in embed.go.
constexpr unsigned PIECE = 8192, RUN = 16;
constexpr int WARP_TOKENS = 8;

struct alignas(8) Entry {
  unsigned token, row;
};

struct Sort {
  Entry *sorted;
  const unsigned *tokens;
  unsigned rows;
};

// A warp finds the places of a few tokens, by counting those of their piece that go before them.
KERNEL(TYPED(embed_sort), Sort, THREADS) {
  const unsigned first = thread_index() / WARP * WARP_TOKENS, lane = threadIdx.x % WARP;
  if (first >= a.rows) return;
  const unsigned start = first / PIECE * PIECE, end = min(start + PIECE, a.rows);
  unsigned mine[WARP_TOKENS], before[WARP_TOKENS] = {};
  UNROLLED(i, WARP_TOKENS) mine[i] = a.tokens[min(first + i, a.rows - 1)];
  // Of two equal tokens the earlier goes first. Only the second of these ranges has to ask which that is.
  const unsigned limits[] = {first, min(first + WARP_TOKENS, end), end};
  unsigned row = start + lane;
  UNROLLED(range, 3) {
#pragma unroll 4
    for (; row < limits[range]; row += WARP) {
      const unsigned token = fetch_global(a.tokens + row);
      UNROLLED(i, WARP_TOKENS) before[i] += range == 0 || (range == 1 && row < first + i) ? token <= mine[i] : token < mine[i];
    }
  }
  UNROLLED(i, WARP_TOKENS) {
    const unsigned place = across_warp(before[i], [](unsigned p, unsigned q) { return p + q; });
    if (lane == 0 && first + i < a.rows) a.sorted[start + place] = {mine[i], first + i};
  }
}

// The arguments for one piece. A thread takes one pack of columns of one run.
struct Scatter {
  float *table, *carries;
  const Entry *sorted;
  const ELEMENT *dy;
  unsigned entries;
  Divisor row_packs;
  unsigned vocabulary;

  INLINE unsigned token(unsigned entry) const { return sorted[entry].token; }
  INLINE bool continues(unsigned first) const { return first > 0 && token(first - 1) == token(first); }

  template <int W>
  INLINE void add_to_table(unsigned token, Pack<W> sum) const {
    if (token >= vocabulary) return;
    float *to = table + (token * row_packs.value + row_packs.remainder(thread_index())) * W;
    const Pack<W> so_far = load<W>(to);
    UNROLLED(i, W) sum.at[i] += so_far.at[i];
    store(to, sum);
  }
};

template <int W>
INLINE void embed_grad(const Scatter &a) {
  const unsigned first = a.row_packs.quotient(thread_index()) * RUN, end = min(first + RUN, a.entries);
  if (first >= a.entries) return;
  bool carried = a.continues(first);
  Pack<W> sum = {};
  for (unsigned at = first; at < end; at++) {
    const Entry entry = fetch_global(a.sorted + at);
    const Pack<W> dy = fetch<W>(a.dy + (entry.row * a.row_packs.value + a.row_packs.remainder(thread_index())) * W);
    UNROLLED(i, W) sum.at[i] += dy.at[i];
    if (at + 1 < end && a.token(at + 1) == entry.token) continue;
    if (carried) store(a.carries + thread_index() * W, sum);
    else a.add_to_table(entry.token, sum);
    sum = {}, carried = false;
  }
}
PACKED_KERNELS(embed_grad, Scatter)

// The first run that has a carry of a token adds all its carries.
template <int W>
INLINE void embed_carry(const Scatter &a) {
  const unsigned first = a.row_packs.quotient(thread_index()) * RUN;
  if (first >= a.entries || !a.continues(first)) return;
  const unsigned token = a.token(first);
  if (first > RUN && a.token(first - RUN - 1) == token) return;
  unsigned runs = 1;  // they are found by bisection, so that the loads of their carries need not wait for each other
  for (unsigned step = PIECE / RUN / 2; step > 0; step /= 2) {
    if (const unsigned last = first + (runs + step - 1) * RUN; last < a.entries && a.token(last) == token) runs += step;
  }
  Pack<W> sum = {};
#pragma unroll 4
  for (unsigned run = 0; run < runs; run++) {
    const Pack<W> carry = fetch<W>(a.carries + (thread_index() + run * a.row_packs.value) * W);
    UNROLLED(i, W) sum.at[i] += carry.at[i];
  }
  a.add_to_table(token, sum);
}
PACKED_KERNELS(embed_carry, Scatter)
