// Kernels with planted faults, and their sound twins, which test the emulator itself.

#include "planted.cuh"

// Reverses each block's 64 values.
KERNEL(planted_barrier, Planted) {
  __shared__ float staged[64];
  float *data = a.data + blockIdx.x * 64;
  staged[threadIdx.x] = data[threadIdx.x];
  if (!a.faulty) __syncthreads();
  data[threadIdx.x] = staged[63 - threadIdx.x];
}

KERNEL(planted_early_exit, Planted) {
  if (a.faulty && threadIdx.x == 40) return;
  __syncthreads();
}

// Adds the numbers of all threads, a warp at a time.
KERNEL(planted_shuffle, Planted) {
  float sum = threadIdx.x;
  if (a.faulty && threadIdx.x == 3) return;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(a.data, sum);
}

KERNEL(planted_write, Planted) { a.data[a.offset] = 1; }

KERNEL(planted_wide_write, Planted) { *reinterpret_cast<float4 *>(a.data + a.offset) = make_float4(1, 2, 3, 4); }

// Lists the blocks in the order in which they run, after a count in data[0].
KERNEL(planted_order, Planted) { a.data[1 + static_cast<int>(atomicAdd(a.data, 1.0f))] = blockIdx.x; }

// Each block reports the shared memory that it finds, and leaves its own number there.
template <int WORDS>
void leave_behind(const Planted &a) {
  __shared__ float left[WORDS];
  a.data[blockIdx.x] = left[WORDS - 1];
  left[WORDS - 1] = blockIdx.x;
}

KERNEL(planted_stale_shared, Planted) {
  if (threadIdx.x == 0) leave_behind<1000>(a);
}

// Reverses each warp's values.
KERNEL(planted_syncwarp, Planted) {
  __shared__ float staged[64];
  staged[threadIdx.x] = a.data[threadIdx.x];
  if (!a.faulty) __syncwarp();
  a.data[threadIdx.x] = staged[threadIdx.x ^ 31];
}
