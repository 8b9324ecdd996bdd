// The optimizers of package optim, which track the running statistics in the same
// launch. The parameters are whole packs of 4.
#include "common.cuh"

struct Update {
  float *params;
  const float *grads;
  float *first, *second;  // the optimizer's slots
  const Step *step;
  float *running;
  const float *stats;
  unsigned packs, statistics;  // the threads after those of the packs take a statistic each
  float momentum, decay, epsilon, keep;
};

INLINE float blend(float average, float value, float keep) { return keep * average + (1 - keep) * value; }

// delta(gradient, first, second) updates one parameter's slots and returns its step.
template <int SLOTS, typename Delta>
INLINE void update(const Update &a, Delta delta) {
  if (thread_index() >= a.packs) {
    const unsigned i = thread_index() - a.packs;
    if (i < a.statistics) a.running[i] = blend(a.running[i], a.stats[i], a.keep);
    return;
  }
  const unsigned offset = thread_index() * 4;
  const Pack<4> grads = load<4>(a.grads + offset);
  Pack<4> params = load<4>(a.params + offset), first = load<4>(a.first + offset);
  Pack<4> second = SLOTS == 2 ? load<4>(a.second + offset) : Pack<4>{};
  UNROLLED(i, 4) params.at[i] -= a.step->rate * delta(grads.at[i], first.at[i], second.at[i]);
  store(a.params + offset, params);
  store(a.first + offset, first);
  if (SLOTS == 2) store(a.second + offset, second);
}

KERNEL(update_sgd, Update, THREADS) {
  update<1>(a, [&](float g, float &velocity, float &) { return velocity = a.momentum * velocity + g; });
}

KERNEL(update_rmsprop, Update, THREADS) {
  update<1>(a, [&](float g, float &squares, float &) {
    squares = blend(squares, g * g, a.decay);
    return g / (sqrtf(squares) + a.epsilon);
  });
}

KERNEL(update_adadelta, Update, THREADS) {
  update<2>(a, [&](float g, float &squares, float &delta_squares) {
    squares = blend(squares, g * g, a.decay);
    const float delta = g * sqrtf(delta_squares + a.epsilon) / sqrtf(squares + a.epsilon);
    delta_squares = blend(delta_squares, delta * delta, a.decay);
    return delta;
  });
}

KERNEL(update_adam, Update, THREADS) {
  update<2>(a, [&](float g, float &mean, float &squares) {
    mean = blend(mean, g, a.momentum);
    squares = blend(squares, g * g, a.decay);
    return mean / (sqrtf(squares) * a.step->root + a.epsilon);
  });
}
