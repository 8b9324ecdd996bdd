// Rotary positions. A thread turns a pack of a head's first half together with the same pack of its second half.
//
// Variants: f32:50 bf16:80 f16:50
#include "common.cuh"

struct Rotary {
  ELEMENT *out;  // may be in
  const ELEMENT *in;
  const Step *step;
  // How far each pair turns from one position to the next, where 2^64 is a whole turn. A product
  // of these wraps around as an angle does, so the millionth position is as exact as the first.
  unsigned long long turns[64];
  unsigned packs;
  Divisor half_packs, heads, length;
  unsigned turned_heads;  // the rest are values
};

template <int W>
INLINE void rotary(const Rotary &a) {
  constexpr float RADIANS = 3.14159265f / 2147483648.0f;
  if (thread_index() >= a.packs) return;
  const unsigned head = a.half_packs.quotient(thread_index()), pair = a.half_packs.remainder(thread_index()) * W;
  const bool turned = a.heads.remainder(head) < a.turned_heads;
  if (!turned && a.out == a.in) return;
  const unsigned half = a.half_packs.value * W, at = 2 * head * half + pair;
  Pack<W> first = load<W>(a.in + at), second = load<W>(a.in + (at + half));
  const unsigned position = a.step->position + a.length.remainder(a.heads.quotient(head));
  if (turned) UNROLLED(i, W) {
    const float angle = int(a.turns[pair + i] * position >> 32) * RADIANS, sin = fast_sin(angle), cos = fast_cos(angle);
    const float x = first.at[i], y = second.at[i];
    first.at[i] = x * cos - y * sin;
    second.at[i] = y * cos + x * sin;
  }
  store(a.out + at, first);
  store(a.out + (at + half), second);
}
PACKED_KERNELS(rotary, Rotary)
