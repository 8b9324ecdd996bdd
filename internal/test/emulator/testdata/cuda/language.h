// What CUDA C has built in, for g++. It is put before every .cu file.
#pragma once

#include <stddef.h>

namespace emulator {

struct Index {
  unsigned x, y, z;
};

// A Kernel enters itself in the list of kernels when the library loads.
struct Kernel {
  Kernel(const char *name, size_t argumentBytes, void (*run)(const void *arguments));
  const char *name;
  size_t argumentBytes;
  void (*run)(const void *arguments);
  const Kernel *next;
};

// Suspends the running thread until its whole block has reached this line.
void barrier(int line);
// Suspends it until its whole warp has offered a value, and returns one lane's.
unsigned exchange(unsigned mask, unsigned value, unsigned lane, int line);

}  // namespace emulator

extern __attribute__((visibility("hidden"))) emulator::Index threadIdx, blockIdx, blockDim, gridDim;

#define KERNEL(name, Args, ...)                                                              \
  static void name(const Args &a);                                                           \
  static const emulator::Kernel name##_entry(                                                \
      #name, sizeof(Args), [](const void *args) { name(*static_cast<const Args *>(args)); }); \
  static void name(const Args &a)

#define __device__
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time. The section is filled with NaNs before each launch.
#define __shared__ static __attribute__((section("emulated_shared")))
#define __syncthreads() emulator::barrier(__LINE__)

struct alignas(16) float4 {
  float x, y, z, w;
};

inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned long long>(a) * b >> 32; }
// The product is rounded: it is never fused with an addition.
inline float __fmul_rn(float a, float b) {
  const volatile float product = a * b;
  return product;
}
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }

// Declared here because <math.h> takes longer to compile than most kernels.
extern "C" {
float expf(float) noexcept;
float fabsf(float) noexcept;
float fmaf(float, float, float) noexcept;
float fmaxf(float, float) noexcept;
float log1pf(float) noexcept;
float logf(float) noexcept;
float sqrtf(float) noexcept;
}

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

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, unsigned laneMask, int line = __builtin_LINE()) {
  const unsigned lane = (threadIdx.x % 32) ^ laneMask;
  return __builtin_bit_cast(T, emulator::exchange(mask, __builtin_bit_cast(unsigned, value), lane, line));
}
