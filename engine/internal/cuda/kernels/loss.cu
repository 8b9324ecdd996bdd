// The loss, its gradient and the count of right answers: first for each sample, then summed.
#include "reduce.cuh"

struct Score {
  float loss, correct;
};

struct Loss {
  float *loss, *correct;
  Score *scores;
  float *gradient;  // null in inference
  const float *logits;
  const int *labels;
  const Step *step;
  const Scaler *scaler;
  unsigned samples, classes;

  INLINE float gradient_scale() const { return step->scale * power_of_two(scaler->exponent); }
};

// A warp scores each sample.
KERNEL(cross_entropy, Loss, THREADS) {
  const unsigned sample = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP, lane = threadIdx.x % WARP;
  if (sample >= a.samples) return;
  const float *logits = a.logits + Offset(sample) * a.classes;
  const unsigned label = a.labels[sample];

  float largest = logits[0];
  for (unsigned c = lane; c < a.classes; c += WARP) largest = fmaxf(largest, logits[c]);
  largest = warp_max(largest);

  float sum = 0;
  int guess = a.classes;
  for (unsigned c = lane; c < a.classes; c += WARP) {
    sum += expf(logits[c] - largest);
    if (logits[c] == largest) guess = min(guess, int(c));
  }
  sum = warp_sum(sum);
  guess = across_warp(guess, [](int p, int q) { return min(p, q); });

  if (lane == 0) {
    // A label that is no class gives a NaN, not a fault that would spoil the GPU.
    const float labelled = label < a.classes ? logits[label] : __uint_as_float(~0u);
    a.scores[sample] = {largest - labelled + logf(sum), float(sum > 0 && guess == int(label))};
  }
  if (!a.gradient) return;
  const float scale = a.gradient_scale();
  for (unsigned c = lane; c < a.classes; c += WARP) {
    a.gradient[Offset(sample) * a.classes + c] = (expf(logits[c] - largest) / sum - (c == label)) * scale;
  }
}

KERNEL(binary_cross_entropy, Loss, THREADS) {
  const unsigned sample = thread_index();
  if (sample >= a.samples) return;
  const float z = a.logits[sample], label = a.labels[sample], odds = expf(-fabsf(z));
  a.scores[sample] = {relu(z) - label * z + log1pf(odds), float(label == 0 ? z <= 0 : z > 0)};
  if (a.gradient) a.gradient[sample] = ((z > 0 ? 1 : odds) / (1 + odds) - label) * a.gradient_scale();
}

// One block.
KERNEL(sum_scores, Loss, THREADS) {
  __shared__ Score warps[THREADS / WARP];
  Score sum = {};
  for (unsigned sample = threadIdx.x; sample < a.samples; sample += THREADS) {
    sum = {sum.loss + a.scores[sample].loss, sum.correct + a.scores[sample].correct};
  }
  sum = {warp_sum(sum.loss), warp_sum(sum.correct)};
  if (threadIdx.x % WARP == 0) warps[threadIdx.x / WARP] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (unsigned warp = 1; warp < THREADS / WARP; warp++) {
    sum = {sum.loss + warps[warp].loss, sum.correct + warps[warp].correct};
  }
  *a.loss = sum.loss * a.step->scale;
  *a.correct = sum.correct;
}
