// Chooses each stream's next token. First a warp sums up each part of a stream's logits, so that one
// long vocabulary fills the GPU. Then a warp finds the part where the stream's draw falls, and the token in it.
#include "activation.cuh"
#include "random.cuh"
#include "reduce.cuh"

// As in sample.go.
constexpr unsigned PART = 512;
constexpr unsigned NOWHERE = ~0u;

// The sums are of exp(logit - largest), and of the same at the temperature.
struct alignas(16) Summary {
  float largest;
  unsigned likeliest;
  float sum, tempered;
};

struct Sample {
  unsigned *streams;
  float *loss;     // of the one stream; null if there are several
  float2 *scores;  // otherwise each stream's loss
  Summary *summaries;
  const float *logits;
  const Step *step;
  unsigned count, vocabulary, padded;
  Divisor parts;
  unsigned capacity, ahead;
  float coldness;  // 1 over the temperature, or 0 to take the likeliest
  Key key;
};

// The warp sums up a range of summaries. A NaN is never the likeliest.
template <typename SummaryOf>
INLINE Summary summarise(const Sample &a, unsigned first, unsigned end, SummaryOf summary_of) {
  float largest = -LARGEST_FLOAT, sum = 0, tempered = 0;
  unsigned likeliest = 0;
#pragma unroll 8
  for (unsigned i = first + threadIdx.x % WARP; i < end; i += WARP) {
    if (const Summary s = summary_of(i); s.largest > largest) largest = s.largest, likeliest = s.likeliest;
  }
  const float of_all = warp_max(largest);
#pragma unroll 8
  for (unsigned i = first + threadIdx.x % WARP; i < end; i += WARP) {
    const Summary s = summary_of(i);
    sum += s.sum * fast_exp(s.largest - of_all);
    tempered += s.tempered * fast_exp((s.largest - of_all) * a.coldness);
  }
  return {of_all, warp_min(largest == of_all ? likeliest : NOWHERE), warp_sum(sum), warp_sum(tempered)};
}

KERNEL(sample_parts, Sample, THREADS) {
  const unsigned index = thread_index() / WARP, stream = a.parts.quotient(index), first = a.parts.remainder(index) * PART;
  if (stream >= a.count) return;
  const float *logits = a.logits + stream * a.padded;
  const Summary part = summarise(a, first, min(first + PART, a.vocabulary), [&](unsigned i) { return Summary{fetch_global(logits + i), i, 1, 1}; });
  if (threadIdx.x % WARP == 0) a.summaries[index] = part;
}

// Returns the first place at which the sum of the weights passes a target, and leaves in the target what is left of it
// there. Rounding may leave the sum short: the last place with a weight is then taken. With none, it returns NOWHERE.
template <typename Weight>
INLINE unsigned locate(unsigned first, unsigned end, float &target, Weight weight) {
  const unsigned lane = threadIdx.x % WARP;
  while (true) {
    const unsigned each = (end - first + WARP - 1) / WARP, mine = first + lane * each;
    float own = 0;
#pragma unroll 8
    for (unsigned i = mine; i < min(mine + each, end); i++) own += weight(i);
    float before = 0, group = own;
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
      const float other = __shfl_xor_sync(WHOLE_WARP, group, distance);
      if (lane & distance) before += other;
      group += other;
    }
    const unsigned rank = warp_min(!(own > 0) ? NOWHERE : before + own > target ? lane : 2 * WARP - 1 - lane);
    if (rank == NOWHERE) return NOWHERE;
    const unsigned chosen = rank < WARP ? rank : 2 * WARP - 1 - rank;
    target -= warp_sum(lane == chosen ? before : 0);
    first += chosen * each, end = min(first + each, end);
    if (each == 1) return first;
  }
}

KERNEL(sample_tokens, Sample, THREADS) {
  const unsigned stream = thread_index() / WARP, lane = threadIdx.x % WARP;
  if (stream >= a.count) return;
  const Summary *parts = a.summaries + stream * a.parts.value;
  const float *logits = a.logits + stream * a.padded;
  const Summary all = summarise(a, 0, a.parts.value, [&](unsigned i) { return fetch_global(parts + i); });

  unsigned token = NOWHERE;
  if (a.coldness > 0) {
    const auto chance = [&](float logit) { return fast_exp((logit - all.largest) * a.coldness); };
    float target = float(a.key.sub(a.step->number).bits(a.step->first + stream) >> 8) / (1 << 24) * all.tempered;
    const unsigned part = locate(0, a.parts.value, target, [&](unsigned i) { return parts[i].tempered * chance(parts[i].largest); });
    if (part != NOWHERE) token = locate(part * PART, min((part + 1) * PART, a.vocabulary), target, [&](unsigned i) { return chance(logits[i]); });
  }
  if (lane > 0) return;
  if (token == NOWHERE) token = all.likeliest;
  a.streams[stream * a.capacity + a.step->position + a.ahead] = token;
  const float loss = all.largest - logits[token] + logf(all.sum);
  if (a.loss) *a.loss = loss * a.step->scale;
  else a.scores[stream] = make_float2(loss, 0);
}
