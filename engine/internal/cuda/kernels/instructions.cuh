// Single PTX instructions as functions. A comment names the compute capability
// that one needs, if that is above 5.0.
//
// The emulator defines the same functions itself: see docs/dev/emulator.md.
#pragma once
#ifdef __CUDACC__

#define INSTRUCTION __device__ __forceinline__

struct bf16 {
  unsigned short bits;
};

struct f16 {
  unsigned short bits;
};

// Stored as a float. The type only selects the instruction.
struct tf32 {
  float value;
};

// threadIdx.x, read anew. What is worked out from it here is not kept in registers from further up.
INSTRUCTION unsigned reread_thread() {
  unsigned thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread;
}

// Conversions

// Rounds two floats to T, to nearest even, and packs them. A NaN stays a NaN.
template <typename T>
INSTRUCTION unsigned round_pair(float low, float high);

// 8.0
template <>
INSTRUCTION unsigned round_pair<bf16>(float low, float high) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
  return pair;
}

template <>
INSTRUCTION unsigned round_pair<f16>(float low, float high) {
  unsigned pair;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
  asm("{ .reg .b16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2; mov.b32 %0, {low, high}; }"
      : "=r"(pair)
      : "f"(low), "f"(high));
#endif
  return pair;
}

template <typename T>
INSTRUCTION float widen(unsigned short bits);

template <>
INSTRUCTION float widen<bf16>(unsigned short bits) {
  return __uint_as_float(static_cast<unsigned>(bits) << 16);
}

template <>
INSTRUCTION float widen<f16>(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// Rounds to nearest, with ties away from zero. 8.0
INSTRUCTION unsigned round_tf32(float value) {
  unsigned bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
}

// Approximations

// Off by at most two steps of a float. It gives 0 for minus infinity, and in place of a subnormal.
INSTRUCTION float fast_exp2(float power) {
  float value;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(power));
  return value;
}

// Off by at most one step of a float. It gives 0 for infinity, and in place of a subnormal.
INSTRUCTION float fast_reciprocal(float value) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

// Each is off by under 1e-6, for an angle from -pi to pi only.
INSTRUCTION float fast_sin(float angle) { return __sinf(angle); }
INSTRUCTION float fast_cos(float angle) { return __cosf(angle); }

// Matrices. The whole warp must be at the same call. Below, lane = 4 * g + t.

INSTRUCTION unsigned shared_address(const void *shared) { return __cvta_generic_to_shared(shared); }

// Loads four 8 x 8 matrices of 16-bit elements. Lane 8 * m + i gives the address of row i of matrix m, a
// multiple of 16. r[m] receives elements 2t and 2t + 1 of row g. 7.5
INSTRUCTION void ldmatrix(unsigned (&r)[4], const void *shared_row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(shared_address(shared_row))
               : "memory");
}

// As ldmatrix, but r[m] receives element g of rows 2t and 2t + 1. 7.5
INSTRUCTION void ldmatrix_trans(unsigned (&r)[4], const void *shared_row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(shared_address(shared_row))
               : "memory");
}

// Adds A (16 x K) times B (K x 8) to sums (16 x 8). K is 8 words: 16 elements of bf16 or f16, or 8 of tf32. 8.0
//
//   a[0], a[2]        words t and t + 4 of row g         a[1], a[3]        the same of row g + 8
//   b0, b1            words t and t + 4 of column g
//   sums[0], sums[1]  columns 2t and 2t + 1 of row g     sums[2], sums[3]  the same of row g + 8
template <typename T>
INSTRUCTION void mma(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1);

#define DEFINE_MMA(T, shape, type)                                                                      \
  template <>                                                                                           \
  INSTRUCTION void mma<T>(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {         \
    asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 "                        \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                      \
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                           \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));                       \
  }
DEFINE_MMA(bf16, "m16n8k16", "bf16")
DEFINE_MMA(f16, "m16n8k16", "f16")
DEFINE_MMA(tf32, "m16n8k8", "tf32")
#undef DEFINE_MMA

// The first half of mma<f16>: K is 4 words. 7.5
INSTRUCTION void mma_k8(float (&sums)[4], unsigned a0, unsigned a1, unsigned b) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(a0), "r"(a1), "r"(b));
}

// Asynchronous copies. 8.0

// Starts to copy 16 bytes, or to write 16 zeros if they are not present. Both addresses are multiples of 16.
INSTRUCTION void cp_async(void *shared, const void *global, bool present) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(shared_address(shared)), "l"(__cvta_generic_to_global(global)), "r"(present ? 16 : 0)
               : "memory");
}

// Makes a group of the copies that this thread has started since its last commit.
INSTRUCTION void cp_async_commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all of this thread's groups but the newest PENDING. Other threads see the data after a barrier.
template <int PENDING>
INSTRUCTION void cp_async_wait() {
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// Loads and stores. Each is one instruction, so the address must be a multiple of sizeof(V).

template <int BYTES>
struct WordOf;
template <> struct WordOf<1> { using Type = unsigned char; };
template <> struct WordOf<2> { using Type = unsigned short; };
template <> struct WordOf<4> { using Type = unsigned; };
template <> struct WordOf<8> { using Type = uint2; };
template <> struct WordOf<16> { using Type = uint4; };

template <typename V>
using MemoryWord = typename WordOf<sizeof(V)>::Type;

template <typename To, typename From>
INSTRUCTION To same_bits(const From &from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <typename V>
INSTRUCTION V load_global(const V *from) {
  const MemoryWord<V> word = *reinterpret_cast<const MemoryWord<V> *>(from);
  return same_bits<V>(word);
}

// Loads through the read-only cache, from memory that the kernel does not write.
template <typename V>
INSTRUCTION V fetch_global(const V *from) {
  return same_bits<V>(__ldg(reinterpret_cast<const MemoryWord<V> *>(from)));
}

template <typename V>
INSTRUCTION void store_global(V *to, V value) {
  *reinterpret_cast<MemoryWord<V> *>(to) = same_bits<MemoryWord<V>>(value);
}

// The compiler finds the address space. These have their own names so that the emulator can count bank conflicts.
template <typename V>
INSTRUCTION V load_shared(const V *from) {
  return load_global(from);
}

template <typename V>
INSTRUCTION void store_shared(V *to, V value) {
  store_global(to, value);
}

#undef INSTRUCTION
#endif
