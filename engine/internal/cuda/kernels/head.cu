// The loss of a language model's logits, and its gradient, which may take their place. A block takes one token.
// It reads the logits twice, and is so large that they are still in the L2 cache the second time.
//
// Variants: f32:50 bf16:80 f16:50
#include "activation.cuh"
#include "reduce.cuh"

constexpr int W = 16 / sizeof(ELEMENT);

struct TokenLoss {
  float2 *scores;     // the loss, and 1 for a right answer
  ELEMENT *gradient;  // null in inference
  const ELEMENT *logits;
  const unsigned *labels;
  const Step *step;
  const Scaler *scaler;
  unsigned vocabulary, padded;

  // Padding has no chance.
  INLINE Pack<W> read(unsigned column) const {
    Pack<W> p = load<W>(logits + (blockIdx.x * padded + column));
    if (column + W > vocabulary) UNROLLED(i, W) p.at[i] = column + i < vocabulary ? p.at[i] : -__uint_as_float(0x7f800000);
    return p;
  }
};

KERNEL(TYPED(token_loss), TokenLoss, 1024) {
  const unsigned label = a.labels[blockIdx.x], start = blockIdx.x * a.padded, warps = blockDim.x / WARP;
  // A label outside the vocabulary gives a NaN, not a fault that would spoil the GPU.
  const float right = label < a.vocabulary ? load<1>(a.logits + (start + label)).at[0] : __uint_as_float(~0u);

  float largest = -LARGEST_FLOAT, before = -LARGEST_FLOAT, sum = 0;  // before is the largest before the label's
#pragma unroll 2
  for (unsigned column = threadIdx.x * W; column < a.vocabulary; column += blockDim.x * W) {
    const Pack<W> p = a.read(column);
    const float so_far = largest;
    UNROLLED(i, W) largest = fmaxf(largest, p.at[i]);
    if (column + W <= label) before = largest;
    else if (column < label) UNROLLED(i, W) before = column + i < label ? fmaxf(before, p.at[i]) : before;
    sum *= fast_exp(so_far - largest);
    UNROLLED(i, W) sum += fast_exp(p.at[i] - largest);
  }
  const Pack<2> all = across_team(Pack<2>{{largest, before}}, warps, [](float p, float q) { return fmaxf(p, q); });
  sum = team_sum(sum * fast_exp(largest - all.at[0]), warps);
  largest = all.at[0], before = all.at[1];
  if (threadIdx.x == 0) a.scores[blockIdx.x] = make_float2(largest - right + logf(sum), sum > 0 && right == largest && before < right);
  if (!a.gradient) return;

  // The loss scale comes in before the rounding, which in fp16 would otherwise leave nothing of a small chance.
  const float scale = a.step->scale * power_of_two(a.scaler->exponent), share = scale / sum;
#pragma unroll 2
  for (unsigned column = threadIdx.x * W; column < a.padded; column += blockDim.x * W) {
    Pack<W> p = a.read(column);
    UNROLLED(i, W) p.at[i] = fast_exp(p.at[i] - largest) * share;
    if (label - column < W) UNROLLED(i, W) p.at[i] -= column + i == label ? scale : 0;
    store(a.gradient + (start + column), p);
  }
}
