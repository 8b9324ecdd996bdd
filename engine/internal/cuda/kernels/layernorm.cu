// Layer norm and RMS norm, with the residual sum and the dropout beside them, and their gradient.
//
// A team of warps takes one token at a time, and holds its values in registers. A row too wide for that is cut
// into parts, which are the grid's second dimension. Each block then reads the other parts for the row's sums alone.
//
// Variants: f32:50 bf16:80 f16:50
#include "activation.cuh"
#include "arriving.cuh"
#include "random.cuh"
#include "reduce.cuh"

// The packs that a thread holds, as in layernorm.go.
template <int W>
constexpr int HELD = W == 8 ? 2 : 4;

// All the arguments but the pointers.
struct Rows {
  unsigned rows, width;
  Divisor lanes;  // the threads of a team
  unsigned rms;
  float epsilon;
  unsigned sample_length, threshold;  // of dropout
  float kept_gain;
  Key key;

  INLINE unsigned warps() const { return lanes.value / WARP; }
  INLINE unsigned teams() const { return lanes.quotient(THREADS); }
  INLINE unsigned team() const { return blockIdx.x * teams() + lanes.quotient(threadIdx.x); }

  template <int W>
  INLINE unsigned column(int held, unsigned part = blockIdx.y) const {
    return ((part * HELD<W> + held) * lanes.value + lanes.remainder(threadIdx.x)) * W;
  }

  // Visits the columns that this thread would hold in the other parts.
  template <int W, typename Visit>
  INLINE void elsewhere(Visit visit) const {
    if (gridDim.y == 1) return;
#pragma unroll 1
    for (unsigned i = 0; column<W>(i, 0) < width; i++) {
      if (i / HELD<W> != blockIdx.y) visit(column<W>(i, 0));
    }
  }

  template <int W>
  INLINE Pack<W> dropped(const Step *step, unsigned offset, Pack<W> p) const {
    const Key of_step = key.sub(step->number);
    const unsigned first = step->first * sample_length + offset;
    UNROLLED(i, W) p.at[i] = of_step.bits(first + i) >= threshold ? rounded<ELEMENT>(p.at[i] * kept_gain) : 0;
    return p;
  }
};

// Runs a statement for each pack that the thread holds of a row, if the row exists.
#define EACH_HELD(h, at, exists) UNROLLED(h, HELD<W>) if (const unsigned at = r.column<W>(h); (exists) && at < r.width)

// What is normalised is x, or else the sum of x and a branch. The branch gets its bias and then, with a step, dropout.
struct Forward {
  ELEMENT *y;
  float2 *statistics;
  ELEMENT *sum;
  const ELEMENT *x;
  const float *gain, *bias;
  const ELEMENT *branch;
  const float *branch_bias;
  const Step *step;
  Rows r;

  template <int W>
  struct Terms {
    Arriving<W, ELEMENT> x, branch;
  };

  template <int W>
  INLINE Terms<W> ask(unsigned offset, bool exists) const {
    Terms<W> terms;
    if (exists) terms.x.ask(x + offset);
    if (exists && branch) terms.branch.ask(branch + offset);
    return terms;
  }

  template <int W>
  INLINE Pack<W> input(const Terms<W> &terms, unsigned start, unsigned column) const {
    Pack<W> p = terms.x.take(), term = terms.branch.take();
    if (!branch) return p;
    if (branch_bias) term = add_bias<ELEMENT>(term, branch_bias + column);
    if (step) term = r.dropped(step, start + column, term);
    UNROLLED(i, W) p.at[i] = rounded<ELEMENT>(p.at[i] + term.at[i]);
    return p;
  }
};

template <int W>
INLINE void layer_norm(const Forward &a) {
  const Rows &r = a.r;
  const unsigned row = r.team(), start = row * r.width;
  const bool exists = row < r.rows;
  Forward::Terms<W> terms[HELD<W>];
  UNROLLED(h, HELD<W>) terms[h] = a.ask<W>(start + r.column<W>(h), exists && r.column<W>(h) < r.width);
  Pack<W> x[HELD<W>] = {};
  EACH_HELD(h, column, exists) x[h] = a.input(terms[h], start, column);

  // The mean of the deviations from a centre, or of their squares.
  const auto average = [&](float centre, bool squared) {
    float sum = 0;
    const auto add = [&](const Pack<W> &p) { UNROLLED(i, W) sum += (p.at[i] - centre) * (squared ? p.at[i] - centre : 1); };
    EACH_HELD(h, column, exists) add(x[h]);
    if (exists) r.elsewhere<W>([&](unsigned column) { add(a.input(a.ask<W>(start + column, true), start, column)); });
    return team_sum(sum, r.warps()) / float(r.width);
  };
  const float mean = r.rms ? 0 : average(0, false), scale = 1 / sqrtf(average(mean, true) + r.epsilon);

  EACH_HELD(h, column, exists) {
    if (a.sum) store(a.sum + (start + column), x[h]);
    const Pack<W> gain = fetch<W>(a.gain + column), bias = a.bias ? fetch<W>(a.bias + column) : Pack<W>{};
    UNROLLED(i, W) x[h].at[i] = (x[h].at[i] - mean) * scale * gain.at[i] + bias.at[i];
    store(a.y + (start + column), x[h]);
    if (column == 0) a.statistics[row] = make_float2(mean, scale);
  }
}
PACKED_KERNELS(layer_norm, Forward)

// With another gradient of x, dx is their sum. With a step, d_branch is dx after dropout.
struct Backward {
  ELEMENT *dx, *d_branch;
  float *shares;  // for each block, its share of the gain's gradient and then of the bias's, as conv_join adds them up
  const ELEMENT *dy, *x;
  const float *gain;
  const float2 *statistics;
  const ELEMENT *other;
  const Step *step;
  Rows r;
  unsigned share_length;
};

// Adds up the sums that the block's teams have for one pack of columns.
template <int W>
INLINE void write_share(const Rows &r, float *share, unsigned column, Pack<W> sum) {
  __shared__ float cells[W][THREADS];
  __syncthreads();
  UNROLLED(i, W) cells[i][threadIdx.x] = sum.at[i];
  __syncthreads();
  if (threadIdx.x >= r.lanes.value || column >= r.width) return;
  for (unsigned other = threadIdx.x + r.lanes.value; other < THREADS; other += r.lanes.value) UNROLLED(i, W) sum.at[i] += cells[i][other];
  store(share + column, sum);
}

template <int W>
INLINE void layer_norm_grad(const Backward &a) {
  const Rows &r = a.r;
  Pack<W> d_gain[HELD<W>] = {}, d_bias[HELD<W>] = {};
#pragma unroll 1
  for (unsigned passed = 0; passed + blockIdx.x * r.teams() < r.rows; passed += gridDim.x * r.teams()) {
    const unsigned row = passed + r.team(), start = row * r.width;
    const bool exists = row < r.rows;
    const float2 statistics = exists ? fetch_global(a.statistics + row) : float2{};
    const float mean = statistics.x, scale = statistics.y;
    Arriving<W, ELEMENT> xs[HELD<W>], dys[HELD<W>], others[HELD<W>];
    EACH_HELD(h, column, exists) xs[h].ask(a.x + (start + column)), dys[h].ask(a.dy + (start + column));
    EACH_HELD(h, column, exists && a.other) others[h].ask(a.other + (start + column));
    Pack<W> x[HELD<W>], dy[HELD<W>];
    UNROLLED(h, HELD<W>) x[h] = xs[h].take(), dy[h] = dys[h].take();

    // Normalises x and multiplies dy by the gain. The sums are of that dy, and of its product with that x.
    Pack<2> sums = {};
    const auto add = [&](unsigned column, Pack<W> &x, Pack<W> &dy) {
      const Pack<W> gain = fetch<W>(a.gain + column);
      UNROLLED(i, W) {
        x.at[i] = (x.at[i] - mean) * scale, dy.at[i] *= gain.at[i];
        sums.at[0] += dy.at[i], sums.at[1] += dy.at[i] * x.at[i];
      }
    };
    EACH_HELD(h, column, exists) {
      UNROLLED(i, W) d_gain[h].at[i] += dy[h].at[i] * ((x[h].at[i] - mean) * scale), d_bias[h].at[i] += dy[h].at[i];
      add(column, x[h], dy[h]);
    }
    if (exists) r.elsewhere<W>([&](unsigned column) {
      Pack<W> x = fetch<W>(a.x + (start + column)), dy = fetch<W>(a.dy + (start + column));
      add(column, x, dy);
    });
    sums = team_sum(sums, r.warps());
    const float shift = r.rms ? 0 : sums.at[0] / float(r.width), slope = sums.at[1] / float(r.width);

    EACH_HELD(h, column, exists) {
      Pack<W> dx = others[h].take();
      UNROLLED(i, W) dx.at[i] = rounded<ELEMENT>(dx.at[i] + rounded<ELEMENT>((dy[h].at[i] - shift - slope * x[h].at[i]) * scale));
      store(a.dx + (start + column), dx);
      if (a.step) store(a.d_branch + (start + column), r.dropped(a.step, start + column, dx));
    }
  }
  float *share = a.shares + blockIdx.x * a.share_length;
  UNROLLED(h, HELD<W>) {
    write_share(r, share, r.column<W>(h), d_gain[h]);
    write_share(r, share + r.width, r.column<W>(h), d_bias[h]);
  }
}
KERNEL(TYPED(layer_norm_grad_narrow), Backward, THREADS, 2) { layer_norm_grad<1>(a); }
KERNEL(TYPED(layer_norm_grad_wide), Backward, THREADS, 2) { layer_norm_grad<16 / sizeof(ELEMENT)>(a); }
