// ldmatrix and mma for a whole warp. kernels/instructions.cuh says which lane holds what; lane = 4 * g + t.
//
// Training spends most of its time here, so this is written with g++'s vectors, which any processor can run.

#include <cstring>

#include "emulator.h"

#define UNROLL _Pragma("GCC unroll 16")

namespace emulator {
namespace {

typedef unsigned short Halves8 __attribute__((vector_size(16)));
typedef unsigned Words4 __attribute__((vector_size(16)));
typedef unsigned Words16 __attribute__((vector_size(64)));
typedef float Floats16 __attribute__((vector_size(64)));
typedef uint64_t Pairs8 __attribute__((vector_size(64)));

template <typename Vector>
ALWAYS_INLINE Vector loadVector(const void *from) {
  Vector vector;
  memcpy(&vector, from, sizeof vector);
  return vector;
}

// Gives word i of each matrix to lane first + i * stride.
ALWAYS_INLINE void deal(const Words4 (&matrices)[4], unsigned first, unsigned stride) {
  const Words4 low = {0, 4, 1, 5}, high = {2, 6, 3, 7};
  UNROLL for (unsigned half = 0; half < 2; half++) {
    const Words4 even = __builtin_shuffle(matrices[0], matrices[2], half ? high : low);
    const Words4 odd = __builtin_shuffle(matrices[1], matrices[3], half ? high : low);
    UNROLL for (unsigned i = 0; i < 2; i++) {
      const Words4 registers = __builtin_shuffle(even, odd, i ? high : low);
      memcpy(thisWarp.results[first + (2 * half + i) * stride], &registers, sizeof registers);
    }
  }
}

void loadRows() {
  for (unsigned g = 0; g < 8; g++) {
    Words4 rows[4];
    UNROLL for (unsigned m = 0; m < 4; m++) rows[m] = loadVector<Words4>(thisWarp.rows[8 * m + g]);
    deal(rows, 4 * g, 1);
  }
}

void loadColumns() {
  for (unsigned t = 0; t < 4; t++) {
    Words4 left[4], right[4];  // rows 2t and 2t + 1, paired: columns 0 to 3, and 4 to 7
    UNROLL for (unsigned m = 0; m < 4; m++) {
      const auto even = loadVector<Halves8>(thisWarp.rows[8 * m + 2 * t]);
      const auto odd = loadVector<Halves8>(thisWarp.rows[8 * m + 2 * t + 1]);
      left[m] = Words4(__builtin_shuffle(even, odd, Halves8{0, 8, 1, 9, 2, 10, 3, 11}));
      right[m] = Words4(__builtin_shuffle(even, odd, Halves8{4, 12, 5, 13, 6, 14, 7, 15}));
    }
    deal(left, t, 4);
    deal(right, 16 + t, 4);
  }
}

// Returns the first or the second element of each word.
template <Stop kind>
ALWAYS_INLINE Floats16 elements(const Words16 &words, unsigned second) {
  if constexpr (kind == Stop::mmaTF32) return Floats16(words & ~0x1fffu);
  if constexpr (kind == Stop::mmaBF16) return Floats16(second ? words & 0xffff0000 : words << 16);
  return widenF16<Floats16>(second ? words >> 16 : words);
}

// Leaves A times B in the results. Each lane adds them to its own sums.
template <Stop kind>
void multiply() {
  constexpr unsigned perWord = kind == Stop::mmaTF32 ? 1 : 2, bRegisters = kind == Stop::mmaF16K8 ? 1 : 2;
  alignas(64) static float a[perWord][warpSize][4];
  UNROLL for (unsigned e = 0; e < perWord; e++) {
    UNROLL for (unsigned g = 0; g < 8; g++) {
      const Floats16 wide = elements<kind>(loadVector<Words16>(thisWarp.a[4 * g]), e);
      memcpy(a[e][4 * g], &wide, sizeof wide);
    }
  }
  // Reading pairs back from memory is much faster than taking them out of registers.
  asm("" : "+m"(a));

  // Element 2n + i of products[g] is column n of row g + 8i.
  Floats16 products[8] = {};
  UNROLL for (unsigned j = 0; j < bRegisters; j++) {
    UNROLL for (unsigned e = 0; e < perWord; e++) {
      const Floats16 left = elements<kind>(loadVector<Words16>(thisWarp.b[j]), e);
      const Floats16 right = elements<kind>(loadVector<Words16>(thisWarp.b[j] + 16), e);
      UNROLL for (unsigned t = 0; t < 4; t++) {
        const Words16 eachColumnTwice = {0, 0, 4, 4, 8, 8, 12, 12, 16, 16, 20, 20, 24, 24, 28, 28};
        const Floats16 b = __builtin_shuffle(left, right, eachColumnTwice + t);
        UNROLL for (unsigned g = 0; g < 8; g++) {
          products[g] += Floats16(Pairs8{} + loadVector<uint64_t>(&a[e][4 * g + t][2 * j])) * b;
        }
      }
    }
  }
  UNROLL for (unsigned g = 0; g < 8; g++) {
    const Floats16 byLane = __builtin_shuffle(products[g], Words16{0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15});
    memcpy(thisWarp.results[4 * g], &byLane, sizeof byLane);
  }
}

}  // namespace

void loadMatrices(bool transposed) {
  needCapability(75, "ldmatrix");
  for (const void *row : thisWarp.rows) checkSharedRow(row, "ldmatrix");
  if (counting) countSharedAccess(thisWarp.rows, 16);
  transposed ? loadColumns() : loadRows();
}

void multiplyMatrices(Stop kind) {
  needCapability(kind == Stop::mmaF16K8 ? 75 : 80, "this mma");
  if (counting) counters().mmas++;
  const int depth = kind == Stop::mmaTF32 || kind == Stop::mmaF16K8 ? 8 : 16;
  flops[kind == Stop::mmaTF32 ? tf32FLOPs : halfFLOPs] += 2 * 16 * 8 * depth;
  switch (kind) {
    case Stop::mmaBF16:
      return multiply<Stop::mmaBF16>();
    case Stop::mmaF16:
      return multiply<Stop::mmaF16>();
    case Stop::mmaTF32:
      return multiply<Stop::mmaTF32>();
    default:
      return multiply<Stop::mmaF16K8>();
  }
}

}  // namespace emulator
