// A dense layer of a few rows, as in decoding, whose time goes into reading its weights once.
//
// A team of warps shares the sums of four outputs: two neighbours in the first half of the layer and two in the
// second, which is how SwiGLU pairs them. The norm before the layer, and the activation or the sum after it,
// come in the same launch.
//
// Variants: f32:50 bf16:80 f16:50
#include "activation.cuh"
#include "arriving.cuh"
#include "reduce.cuh"

// As in matvec.go.
constexpr int OUTPUTS = 4, MOST_NORMALISED = 4096;
enum Ending : unsigned { PLAIN, GELU, SWIGLU, RESIDUAL };

constexpr int W = 16 / sizeof(ELEMENT), WARPS = THREADS / WARP;
// A thread has this many packs of each output's weights on their way.
constexpr int AHEAD = 2;

struct MatVec {
  ELEMENT *out;
  const ELEMENT *x, *weights;
  const float *bias, *gain, *norm_bias;  // each may be null. With a gain, the one row of x is normalised first
  const ELEMENT *residual;
  unsigned rows, columns, depth;
  Divisor lanes;  // the threads of a team
  Divisor bands;  // of rows. Neighbouring blocks differ in theirs, and so find the same weights in the L2 cache
  Ending ending;
  unsigned rms;
  float epsilon;

  INLINE unsigned half() const { return (columns + 1) / 2; }
};

// Each block normalises the row for itself.
INLINE void normalise(const MatVec &a, ELEMENT *to) {
  constexpr int HELD = MOST_NORMALISED / (THREADS * W);
#define EACH_HELD(h, at) UNROLLED(h, HELD) if (const unsigned at = (h * THREADS + threadIdx.x) * W; at < a.depth)
  Pack<W> x[HELD] = {};
  float sum = 0, squares = 0;
  EACH_HELD(h, k) x[h] = fetch<W>(a.x + k);
  UNROLLED(h, HELD) UNROLLED(i, W) sum += x[h].at[i];
  const float mean = a.rms ? 0 : team_sum(sum, WARPS) / float(a.depth);
  EACH_HELD(h, k) UNROLLED(i, W) squares += (x[h].at[i] - mean) * (x[h].at[i] - mean);
  const float scale = 1 / sqrtf(team_sum(squares, WARPS) / float(a.depth) + a.epsilon);
  EACH_HELD(h, k) {
    const Pack<W> gain = fetch<W>(a.gain + k), bias = a.norm_bias ? fetch<W>(a.norm_bias + k) : Pack<W>{};
    UNROLLED(i, W) x[h].at[i] = (x[h].at[i] - mean) * scale * gain.at[i] + bias.at[i];
    store(to + k, x[h]);
  }
  __syncthreads();
}

// Finishes an output of the first half, and its partner in the second.
INLINE void finish(const MatVec &a, unsigned row, unsigned low, Pack<2> sums) {
  UNROLLED(side, 2) {
    const unsigned column = low + side * a.half(), at = row * a.columns + column;
    if (column >= a.columns) return;
    float &y = sums.at[side];
    y = rounded<ELEMENT>(a.bias ? y + a.bias[column] : y);
    if (a.ending == GELU) y = gelu(y);
    if (a.ending == RESIDUAL) y += fetch<1>(a.residual + at).at[0];
    if (a.ending != SWIGLU) store<1>(a.out + at, {{y}});
  }
  if (a.ending == SWIGLU) store<1>(a.out + (row * a.half() + low), {{silu(sums.at[0]) * sums.at[1]}});
}

template <int ROWS>
INLINE void multiply(const MatVec &a) {
  const unsigned team = a.bands.quotient(blockIdx.x) * a.lanes.quotient(THREADS) + a.lanes.quotient(threadIdx.x);
  const unsigned lane = a.lanes.remainder(threadIdx.x), step = a.lanes.value * W, first_row = a.bands.remainder(blockIdx.x) * ROWS;
  // Outputs and rows past the edge repeat the last one, and are not written.
  unsigned starts[OUTPUTS];
  UNROLLED(o, OUTPUTS) starts[o] = min(2 * team + o % 2 + o / 2 * a.half(), a.columns - 1) * a.depth;
  Arriving<W, ELEMENT> weights[AHEAD][OUTPUTS];
  const auto ask = [&](int turn, unsigned k) {
    if (k < a.depth) UNROLLED(o, OUTPUTS) weights[turn][o].ask(a.weights + (starts[o] + k));
  };
  UNROLLED(turn, AHEAD) ask(turn, lane * W + turn * step);

  const ELEMENT *x = a.x;
  if constexpr (ROWS == 1) {
    __shared__ uint4 normalised[MOST_NORMALISED / W];
    if (a.gain) normalise(a, reinterpret_cast<ELEMENT *>(normalised)), x = reinterpret_cast<ELEMENT *>(normalised);
  }

  Pack<ROWS * OUTPUTS> sums = {};
#pragma unroll 1
  for (unsigned first = lane * W; first < a.depth; first += AHEAD * step) UNROLLED(turn, AHEAD) {
    const unsigned k = first + turn * step;
    if (k >= a.depth) break;
    Pack<W> values[ROWS];
    UNROLLED(r, ROWS) values[r] = load<W>(x + (min(first_row + r, a.rows - 1) * a.depth + k));
    UNROLLED(o, OUTPUTS) {
      const Pack<W> w = weights[turn][o].take();
      UNROLLED(r, ROWS) UNROLLED(i, W) sums.at[r * OUTPUTS + o] += w.at[i] * values[r].at[i];
    }
    ask(turn, k + AHEAD * step);
  }
  sums = team_sum(sums, a.lanes.value / WARP);

  Pack<2> mine = {};
  UNROLLED(r, ROWS) UNROLLED(o, 2) if (lane == unsigned(2 * r + o)) mine = {{sums.at[r * OUTPUTS + o], sums.at[r * OUTPUTS + o + 2]}};
  const unsigned row = first_row + lane / 2, low = 2 * team + lane % 2;
  if (lane < 2 * ROWS && row < a.rows && low < a.half()) finish(a, row, low, mine);
}

KERNEL(TYPED(matvec_1_row), MatVec, THREADS, 3) { multiply<1>(a); }
KERNEL(TYPED(matvec_4_rows), MatVec, THREADS, 2) { multiply<4>(a); }
