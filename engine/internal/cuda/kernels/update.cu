// The optimizers of package optim, which track the running statistics in the same
// launch, with clipping and dynamic loss scaling. The parameters are whole packs of 4.
#include "reduce.cuh"

struct Update {
  float *params;
  const float *grads;
  float *first, *second;  // the optimizer's slots
  const Step *step;
  float *running;
  const float *stats;
  void *half_params;     // their copy in half precision, or null
  const Scaler *scaler;  // null unless the loss is scaled
  const float *gain;     // which clips the gradients, or null
  unsigned decayed_packs;
  unsigned packs, statistics;  // the threads after those of the packs take a statistic each
  float momentum, decay, epsilon, keep;
  Type half_type;
};

INLINE float blend(float average, float value, float keep) { return keep * average + (1 - keep) * value; }

// delta(gradient, first, second) updates one parameter's slots and returns its step.
template <int SLOTS, typename Delta>
INLINE void update(const Update &a, float rate, Delta delta) {
  if (thread_index() >= a.packs) {
    const unsigned i = thread_index() - a.packs;
    if (i < a.statistics) a.running[i] = blend(a.running[i], a.stats[i], a.keep);
    return;
  }
  if (a.scaler && a.scaler->overflow != 0) return;
  const Offset offset = Offset(thread_index()) * 4;
  Pack<4> grads = load<4>(a.grads + offset);
  if (a.scaler) UNROLLED(i, 4) grads.at[i] = __fmul_rn(grads.at[i], power_of_two(-a.scaler->exponent));
  if (a.gain) UNROLLED(i, 4) grads.at[i] = __fmul_rn(grads.at[i], *a.gain);
  Pack<4> params = load<4>(a.params + offset), first = load<4>(a.first + offset);
  Pack<4> second = SLOTS == 2 ? load<4>(a.second + offset) : Pack<4>{};
  if (thread_index() < a.decayed_packs) UNROLLED(i, 4) params.at[i] -= a.step->shrink * params.at[i];
  UNROLLED(i, 4) params.at[i] -= rate * delta(grads.at[i], first.at[i], second.at[i]);
  store(a.params + offset, params);
  store(a.first + offset, first);
  if (SLOTS == 2) store(a.second + offset, second);
  if (a.half_type == BF16) store(static_cast<bf16 *>(a.half_params) + offset, params);
  if (a.half_type == F16) store(static_cast<f16 *>(a.half_params) + offset, params);
}

KERNEL(update_sgd, Update, THREADS) {
  update<1>(a, a.step->rate, [&](float g, float &velocity, float &) { return velocity = a.momentum * velocity + g; });
}

KERNEL(update_rmsprop, Update, THREADS) {
  update<1>(a, a.step->rate, [&](float g, float &squares, float &) {
    squares = blend(squares, g * g, a.decay);
    return g / (sqrtf(squares) + a.epsilon);
  });
}

KERNEL(update_adadelta, Update, THREADS) {
  update<2>(a, a.step->rate, [&](float g, float &squares, float &delta_squares) {
    squares = blend(squares, g * g, a.decay);
    const float delta = g * sqrtf(delta_squares + a.epsilon) / sqrtf(squares + a.epsilon);
    delta_squares = blend(delta_squares, delta * delta, a.decay);
    return delta;
  });
}

KERNEL(update_adam, Update, THREADS) {
  float rate = a.step->rate, root = a.step->root;
  if (a.scaler && a.scaler->skipped > 0) {  // the host's bias corrections count the skipped steps too
    const float updates = a.step->count - a.scaler->skipped;
    rate *= (1 - powf(a.momentum, a.step->count)) / (1 - powf(a.momentum, updates));
    root = 1 / sqrtf(1 - powf(a.decay, updates));
  }
  update<2>(a, rate, [&](float g, float &mean, float &squares) {
    mean = blend(mean, g, a.momentum);
    squares = blend(squares, g * g, a.decay);
    return mean / (sqrtf(squares) * root + a.epsilon);
  });
}

struct Survey {
  Scaler *scaler;  // null unless the loss is scaled
  const float *grads;
  float *squares, *gain;  // each block's sum of squares; null unless the gradients are clipped
  unsigned packs, blocks;
  float clip, epsilon;
};

// Comes before the update, and finds both overflows and the norm. All the threads that find an overflow write the same value.
KERNEL(survey_gradients, Survey, THREADS) {
  const float unscale = a.scaler ? power_of_two(-a.scaler->exponent) : 1;
  Pack<4> squares = {};
  bool finite = true;
#pragma unroll 4
  for (unsigned pack = thread_index(); pack < a.packs; pack += a.blocks * THREADS) {
    const Pack<4> grads = fetch<4>(a.grads + Offset(pack) * 4);
    UNROLLED(i, 4) {
      finite &= fabsf(grads.at[i]) <= LARGEST_FLOAT;
      squares.at[i] += grads.at[i] * unscale * (grads.at[i] * unscale);
    }
  }
  if (a.scaler && !finite) a.scaler->overflow = 1;
  if (!a.squares) return;
  const float sum = team_sum(squares.at[0] + squares.at[1] + (squares.at[2] + squares.at[3]), THREADS / WARP);
  if (threadIdx.x == 0) a.squares[blockIdx.x] = sum;
}

// One block. A NaN stays, so that divergence is seen.
KERNEL(clip_gain, Survey, THREADS) {
  float sum = 0;
  for (unsigned block = threadIdx.x; block < a.blocks; block += THREADS) sum += a.squares[block];
  const float gain = a.clip / (sqrtf(team_sum(sum, THREADS / WARP)) + a.epsilon);
  if (threadIdx.x == 0) *a.gain = gain > 1 ? 1 : gain;
}

struct Scaling {
  Scaler *scaler;
  float *skipped;  // among the step's results
  unsigned growth_steps;
};

// Comes after the update, on one thread.
KERNEL(update_scale, Scaling, THREADS) {
  if (thread_index() > 0) return;
  Scaler s = *a.scaler;
  *a.skipped = s.overflow;
  if (s.overflow != 0) s = {fmaxf(s.exponent - 1, 0), 0, s.skipped + 1, 0};
  else if (++s.clean_steps == a.growth_steps) s = {s.exponent + 1, 0, s.skipped, 0};
  *a.scaler = s;
}
