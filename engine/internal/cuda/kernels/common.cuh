// What all kernels share.
//
// A kernel's one parameter is a struct, a: pointers first, and then other
// values, in the order of the Go code that launches it. An image has under 2^31
// elements, so offsets into one are unsigned 32-bit numbers, and a negative term
// is added by wrapping around. Offsets into flat tensors and logits have 64 bits.
//
// A file with a line of Variants is compiled once for each, with ELEMENT set to
// the type of its activations and TARGET to the least compute capability.
#pragma once

#ifndef TARGET
#define TARGET 50
#endif

// KERNEL(name, Args, threads[, blocks that a multiprocessor should hold]).
// The emulator has its own definition.
#ifndef KERNEL
#define KERNEL(name, Args, ...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name(const Args a)
#endif

#define INLINE __device__ __forceinline__
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

#include "pack.cuh"

// The block size of every kernel but the tiled ones.
constexpr unsigned THREADS = 256;
constexpr unsigned WARP = 32, WHOLE_WARP = 0xffffffff;

#define PASTED(left, right) left##right
#define JOINED(left, right) PASTED(left, right)
// A kernel's name in this variant: add_wide becomes add_wide_bf16.
#define TYPED(name) JOINED(name##_, ELEMENT)

// Makes name_narrow and name_wide from a function template over the width of a Pack: one element, or 16 bytes of them.
#define PACKED_KERNELS(name, Args)                           \
  KERNEL(TYPED(name##_narrow), Args, THREADS) { name<1>(a); } \
  KERNEL(TYPED(name##_wide), Args, THREADS) { name<16 / sizeof(ELEMENT)>(a); }

using Offset = unsigned long long;

INLINE unsigned thread_index() { return blockIdx.x * THREADS + threadIdx.x; }

// A dtype.Type, for the kernels that take any.
enum Type : unsigned { F32, BF16, F16, I32 };

// What changes from step to step, in device memory: an ops.Step, then optim.Rates.
struct Step {
  unsigned number, first;
  float scale;
  unsigned position;
  float rate, root, count, shrink;
};

// The state of loss scaling, as package optim lays it out.
struct Scaler {
  float exponent, clean_steps, skipped, overflow;
};

INLINE float power_of_two(float exponent) { return __uint_as_float(unsigned(127 + int(exponent)) << 23); }

// Divides numbers below 2^31 with a multiplication and a shift.
struct Divisor {
  unsigned value, multiplier, shift;

  INLINE unsigned quotient(unsigned n) const { return (__umulhi(n, multiplier) + n) >> shift; }
  INLINE unsigned remainder(unsigned n) const { return n - quotient(n) * value; }
};

// A NaN stays, so that divergence is seen.
INLINE float relu(float value) { return value < 0 ? 0 : value; }
