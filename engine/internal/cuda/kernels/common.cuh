// What all kernels share.
//
// A kernel's one parameter is a struct, a: pointers first, and then 32-bit
// values, in the order of the Go code that launches it. Tensors have under 2^31
// elements, so offsets are unsigned 32-bit numbers, and a negative term is
// added by wrapping around.
#pragma once

// KERNEL(name, Args, threads[, blocks that a multiprocessor should hold]).
// The emulator has its own definition.
#ifndef KERNEL
#define KERNEL(name, Args, ...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name(const Args a)
#endif

#define INLINE __device__ __forceinline__

// The block size of every kernel but the tiled ones.
constexpr unsigned THREADS = 256;
constexpr unsigned WARP = 32, WHOLE_WARP = 0xffffffff;

// Makes name_1 and name_4 from a function template over the width of a Pack.
#define PACKED_KERNELS(name, Args)               \
  KERNEL(name##_1, Args, THREADS) { name<1>(a); } \
  KERNEL(name##_4, Args, THREADS) { name<4>(a); }

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

INLINE unsigned thread_index() { return blockIdx.x * THREADS + threadIdx.x; }

// What changes from step to step, in device memory: an ops.Step, then optim.Rates.
struct Step {
  unsigned number, first;
  float scale;
  float rate, root;
};

// Divides numbers below 2^31 with a multiplication and a shift.
struct Divisor {
  unsigned value, multiplier, shift;

  INLINE unsigned quotient(unsigned n) const { return (__umulhi(n, multiplier) + n) >> shift; }
  INLINE unsigned remainder(unsigned n) const { return n - quotient(n) * value; }
};

// W neighbouring elements, moved by one instruction. Their address must be a multiple of 4 * W.
template <int W>
struct Pack {
  float at[W];
};

INLINE Pack<4> unpack(float4 v) { return {{v.x, v.y, v.z, v.w}}; }

template <int W>
INLINE Pack<W> load(const float *from) {
  if constexpr (W == 4) return unpack(*reinterpret_cast<const float4 *>(from));
  else return {{*from}};
}

// Loads through the read-only cache, from memory that the kernel does not write.
template <int W>
INLINE Pack<W> fetch(const float *from) {
  if constexpr (W == 4) return unpack(__ldg(reinterpret_cast<const float4 *>(from)));
  else return {{__ldg(from)}};
}

template <int W>
INLINE void store(float *to, const Pack<W> &p) {
  if constexpr (W == 4) *reinterpret_cast<float4 *>(to) = make_float4(p.at[0], p.at[1], p.at[2], p.at[3]);
  else *to = p.at[0];
}

// A NaN stays, so that divergence is seen.
INLINE float relu(float value) { return value < 0 ? 0 : value; }

// Stores a gradient. A gate, if there is one, is the output of the ReLU that it goes back through.
template <int W>
INLINE void store_gated(float *to, const float *gate, unsigned offset, Pack<W> p) {
  if (gate) {
    const Pack<W> y = load<W>(gate + offset);
    UNROLLED(i, W) p.at[i] = y.at[i] > 0 ? p.at[i] : 0;
  }
  store(to + offset, p);
}
