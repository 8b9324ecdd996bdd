// One thread's part of the functions in kernels/instructions.cuh, which describes them.
// The warp's part of ldmatrix and mma is in matrices.cpp.
#pragma once

#include "kernel.h"

namespace {

struct bf16 {
  unsigned short bits;
};

struct f16 {
  unsigned short bits;
};

struct tf32 {
  float value;
};

template <typename To, typename From>
ALWAYS_INLINE To same_bits(const From &from) {
  return __builtin_bit_cast(To, from);
}

namespace emulated {

using namespace emulator;

// Drops the low bits of a number, to nearest even.
inline unsigned roundOff(unsigned number, unsigned bits) {
  return (number + (1u << (bits - 1)) - 1 + (number >> bits & 1)) >> bits;
}

constexpr unsigned halfNaN = 0x7fff;

inline unsigned roundBF16(float value) { return value != value ? halfNaN : roundOff(same_bits<unsigned>(value), 16); }

inline unsigned roundF16(float value) {
  if (value != value) return halfNaN;
  const unsigned sign = same_bits<unsigned>(value) >> 16 & 0x8000;
  const float magnitude = __builtin_fabsf(value);
  if (magnitude >= 0x1p16f) return sign | 0x7c00;
  if (magnitude >= 0x1p-14f) return sign | roundOff(same_bits<unsigned>(magnitude) - (112 << 23), 13);
  // Floats just above 0.5 are as far apart as the subnormals of f16, so the addition rounds.
  return sign | (same_bits<unsigned>(magnitude + 0.5f) - same_bits<unsigned>(0.5f));
}

// A lane's four registers, at any address.
typedef float Sums __attribute__((vector_size(16), aligned(4)));
typedef unsigned Words __attribute__((vector_size(16), aligned(4)));

ALWAYS_INLINE void loadMatrices(Stop stop, unsigned (&r)[4], const void *row, unsigned line) {
  const size_t lane = thisThread->lane;
  thisWarp.rows[lane] = row;
  suspend(stop, line);
  *reinterpret_cast<Words *>(r) = *reinterpret_cast<Words *>(thisWarp.results[lane]);
}

ALWAYS_INLINE void multiply(Stop stop, float (&sums)[4], Words a, unsigned b0, unsigned b1, unsigned line) {
  const size_t lane = thisThread->lane;
  *reinterpret_cast<Words *>(thisWarp.a[lane]) = a;
  thisWarp.b[0][lane] = b0;
  thisWarp.b[1][lane] = b1;
  suspend(stop, line);
  *reinterpret_cast<Sums *>(sums) += *reinterpret_cast<Sums *>(thisWarp.results[lane]);
}

// Traps, as -fsanitize=alignment does, unless a V lies at a multiple of its size.
template <typename V>
ALWAYS_INLINE V *aligned(V *address) {
  static_assert(sizeof(V) <= 16, "no instruction moves more than 16 bytes");
  if (reinterpret_cast<size_t>(address) % sizeof(V) != 0) __builtin_trap();
  return address;
}

}  // namespace emulated

inline unsigned reread_thread() { return threadIdx.x; }

template <typename T>
unsigned round_pair(float low, float high);

template <>
inline unsigned round_pair<bf16>(float low, float high) {
  emulator::needCapability(80, "cvt.bf16x2");
  return emulated::roundBF16(low) | emulated::roundBF16(high) << 16;
}

template <>
inline unsigned round_pair<f16>(float low, float high) {
  return emulated::roundF16(low) | emulated::roundF16(high) << 16;
}

template <typename T>
float widen(unsigned short bits);

template <>
inline float widen<bf16>(unsigned short bits) {
  return same_bits<float>(static_cast<unsigned>(bits) << 16);
}

template <>
inline float widen<f16>(unsigned short bits) {
  return emulator::widenF16<float, unsigned>(bits);
}

inline unsigned round_tf32(float value) {
  emulator::needCapability(80, "cvt.tf32");
  return (value != value ? 0x7fffffff : same_bits<unsigned>(value) + 0x1000) & ~0x1fffu;
}

inline float fast_exp2(float power) { return power < -126 ? 0 : __builtin_exp2f(power); }
inline float fast_reciprocal(float value) { return __builtin_fabsf(value) > 0x1p126f ? 0 : 1 / value; }

// NaN where a GPU would be less accurate than instructions.cuh says.
inline float fast_sin(float angle) { return __builtin_fabsf(angle) < 3.1416f ? __builtin_sinf(angle) : __builtin_nanf(""); }
inline float fast_cos(float angle) { return __builtin_fabsf(angle) < 3.1416f ? __builtin_cosf(angle) : __builtin_nanf(""); }

ALWAYS_INLINE void ldmatrix(unsigned (&r)[4], const void *shared_row, unsigned line = __builtin_LINE()) {
  emulated::loadMatrices(emulator::Stop::ldmatrix, r, shared_row, line);
}

ALWAYS_INLINE void ldmatrix_trans(unsigned (&r)[4], const void *shared_row, unsigned line = __builtin_LINE()) {
  emulated::loadMatrices(emulator::Stop::ldmatrixTrans, r, shared_row, line);
}

template <typename T>
ALWAYS_INLINE void mma(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1, unsigned line = __builtin_LINE()) {
  using emulator::Stop;
  static_assert(__is_same(T, bf16) || __is_same(T, f16) || __is_same(T, tf32));
  constexpr Stop stop = __is_same(T, bf16) ? Stop::mmaBF16 : __is_same(T, f16) ? Stop::mmaF16 : Stop::mmaTF32;
  emulated::multiply(stop, sums, *reinterpret_cast<const emulated::Words *>(a), b0, b1, line);
}

ALWAYS_INLINE void mma_k8(float (&sums)[4], unsigned a0, unsigned a1, unsigned b, unsigned line = __builtin_LINE()) {
  emulated::multiply(emulator::Stop::mmaF16K8, sums, emulated::Words{a0, a1}, b, 0, line);
}

inline void cp_async(void *shared, const void *global, bool present, unsigned line = __builtin_LINE()) {
  emulator::startCopy(shared, global, present, line);
}

inline void cp_async_commit() { emulator::commitCopies(); }

template <int PENDING>
void cp_async_wait() {
  emulator::awaitCopies(PENDING);
}

template <typename V>
ALWAYS_INLINE V load_global(const V *from) {
  emulator::globalBytes += sizeof(V);
  return *emulated::aligned(from);
}

template <typename V>
ALWAYS_INLINE V fetch_global(const V *from) {
  return load_global(from);
}

template <typename V>
ALWAYS_INLINE void store_global(V *to, V value) {
  emulator::globalBytes += sizeof(V);
  *emulated::aligned(to) = value;
}

template <typename V>
ALWAYS_INLINE V load_shared(const V *from, unsigned line = __builtin_LINE()) {
  if (emulator::counting) [[unlikely]] emulator::logShared(from, sizeof(V), line);
  return *emulated::aligned(from);
}

template <typename V>
ALWAYS_INLINE void store_shared(V *to, V value, unsigned line = __builtin_LINE()) {
  if (emulator::counting) [[unlikely]] emulator::logShared(to, sizeof(V), line);
  *emulated::aligned(to) = value;
}

}  // namespace
