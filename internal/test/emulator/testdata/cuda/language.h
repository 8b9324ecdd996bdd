// What CUDA C has built in, for g++. It is put before every .cu file, and the
// file is compiled in an unnamed namespace, so that no two share a definition.
#pragma once

#include "kernel.h"

#define threadIdx emulator::threadIndex()
#define blockIdx emulator::thisBlock
#define blockDim emulator::blockSize
#define gridDim emulator::gridSize

#define __device__
#ifndef __forceinline__
#define __forceinline__ inline __attribute__((always_inline))
#endif
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __syncthreads() emulator::suspend(emulator::Stop::barrier, __LINE__)

// One block runs at a time, so a static variable serves. Each starts in the first bank.
#define __shared__ static __attribute__((used, aligned(128)))

// A .cu file has no other variables, so its shared memory is its .bss, which these labels enclose. A section
// of its own would not do: before version 14, g++ ignores that attribute in a template.
asm(R"(
  .pushsection .bss
  .balign 128
emulatedSharedStart:
  .subsection 1000
  .balign 128
emulatedSharedEnd:
  .popsection
)");
extern __attribute__((visibility("hidden"))) char emulatedSharedStart[], emulatedSharedEnd[];

#ifdef TARGET
#define EMULATED_TARGET TARGET
#else
#define EMULATED_TARGET 0
#endif

// The second macro receives the name with its own macros expanded.
#define KERNEL(name, Args, ...) EMULATED_KERNEL(name, Args)
#define EMULATED_KERNEL(name, Args)                                                       \
  static void name(const Args &a);                                                        \
  __attribute__((constructor)) static void name##_add() {                                 \
    emulator::addKernel({#name, EMULATED_TARGET, sizeof(Args),                            \
                         [](const void *args) { name(*static_cast<const Args *>(args)); }, \
                         {emulatedSharedStart, emulatedSharedEnd}});                      \
  }                                                                                       \
  static void name([[maybe_unused]] const Args &a)

// Declared here because <math.h> takes longer to compile than most kernels.
extern "C" {
float exp2f(float) noexcept;
float expf(float) noexcept;
float fabsf(float) noexcept;
float fmaf(float, float, float) noexcept;
float fmaxf(float, float) noexcept;
float fminf(float, float) noexcept;
float log1pf(float) noexcept;
float logf(float) noexcept;
float powf(float, float) noexcept;
float sqrtf(float) noexcept;
void *memcpy(void *, const void *, size_t) noexcept;
}

// In the .cu file's namespace, so that the file can add overloads.
namespace {

struct alignas(8) float2 {
  float x, y;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

struct alignas(8) uint2 {
  unsigned x, y;
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

inline float2 make_float2(float x, float y) { return {x, y}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned long long>(a) * b >> 32; }
// The product is rounded: it is never fused with an addition.
inline float __fmul_rn(float a, float b) {
  const volatile float product = a * b;
  return product;
}
inline float __fmaf_rn(float a, float b, float c) {
  emulator::flops[emulator::fp32FLOPs] += 2;
  return __builtin_fmaf(a, b, c);
}
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
inline unsigned max(unsigned a, unsigned b) { return a > b ? a : b; }
// As in CUDA, a mixed pair is compared as unsigned.
inline unsigned min(unsigned a, int b) { return min(a, static_cast<unsigned>(b)); }
inline unsigned max(unsigned a, int b) { return max(a, static_cast<unsigned>(b)); }
inline unsigned min(int a, unsigned b) { return min(b, a); }
inline unsigned max(int a, unsigned b) { return max(b, a); }

template <typename T>
T __ldg(const T *address) {
  return *address;
}

template <typename T>
T atomicAdd(T *address, T value) {
  const T old = *address;
  *address = old + value;
  return old;
}

// Only whole warps are emulated: with any other mask, each lane seems to be at another line.
inline unsigned lineOfWarp(unsigned mask, unsigned line) { return mask == ~0u ? line : ~emulator::thisThread->lane; }

ALWAYS_INLINE void __syncwarp(unsigned mask = ~0u, unsigned line = __builtin_LINE()) {
  emulator::suspend(emulator::Stop::syncwarp, lineOfWarp(mask, line));
}

template <typename T>
ALWAYS_INLINE T __shfl_sync(unsigned mask, T value, unsigned fromLane, unsigned line = __builtin_LINE()) {
  using namespace emulator;
  thisWarp.b[0][thisThread->lane] = __builtin_bit_cast(unsigned, value);
  thisWarp.b[1][thisThread->lane] = fromLane % warpSize;
  suspend(Stop::shuffle, lineOfWarp(mask, line));
  return __builtin_bit_cast(T, thisWarp.results[thisThread->lane][0]);
}

template <typename T>
ALWAYS_INLINE T __shfl_xor_sync(unsigned mask, T value, unsigned laneMask, unsigned line = __builtin_LINE()) {
  return __shfl_sync(mask, value, emulator::thisThread->lane ^ laneMask, line);
}

}  // namespace

#include "instructions.h"
