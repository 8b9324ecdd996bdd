// What the probes of a card need to test memory and copies: a pattern, and a count of the words that are right.
#include "common.cuh"

// No two words of one pattern are alike, so a read from the wrong address shows.
struct Pattern {
  unsigned seed, mask;

  INLINE unsigned word(unsigned i) const { return (i * 0x9e3779b1u + seed) ^ mask; }
  INLINE uint4 quad(unsigned i) const { return make_uint4(word(4 * i), word(4 * i + 1), word(4 * i + 2), word(4 * i + 3)); }
};

struct WritePattern {
  uint4 *out;
  unsigned quads;
  Pattern pattern;
};

KERNEL(probe_write_pattern, WritePattern, THREADS) {
  for (unsigned i = thread_index(); i < a.quads; i += gridDim.x * THREADS) store_global(a.out + i, a.pattern.quad(i));
}

struct CountRight {
  unsigned *count;
  const uint4 *got, *want;  // without want, the pattern is wanted
  unsigned quads;
  Pattern pattern;
};

// It counts the right words, not the wrong ones, so that a block that never runs cannot pass.
KERNEL(probe_count_right, CountRight, THREADS) {
  unsigned right = 0;
  for (unsigned i = thread_index(); i < a.quads; i += gridDim.x * THREADS) {
    const uint4 got = load_global(a.got + i), want = a.want ? load_global(a.want + i) : a.pattern.quad(i);
    right += (got.x == want.x) + (got.y == want.y) + (got.z == want.z) + (got.w == want.w);
  }
  atomicAdd(a.count, right);
}
