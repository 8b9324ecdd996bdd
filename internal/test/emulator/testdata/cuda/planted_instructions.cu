// Kernels that use, and misuse, the functions of kernels/instructions.cuh.

#include "planted.cuh"

// A lane's registers.
struct Registers {
  unsigned a[4], b[2];
  float sums[4];
};

Registers &registers(const Planted &a) { return reinterpret_cast<Registers *>(a.data)[threadIdx.x]; }

// The count of instructions is 1 + offset.
template <typename T>
void multiply(const Planted &a) {
  Registers &r = registers(a);
  for (int i = 0; i <= a.offset; i++) mma<T>(r.sums, r.a, r.b[0], r.b[1]);
}

KERNEL(planted_mma_bf16, Planted) { multiply<bf16>(a); }
KERNEL(planted_mma_f16, Planted) { multiply<f16>(a); }
KERNEL(planted_mma_tf32, Planted) { multiply<tf32>(a); }

KERNEL(planted_mma_k8, Planted) {
  Registers &r = registers(a);
  for (int i = 0; i <= a.offset; i++) mma_k8(r.sums, r.a[0], r.a[1], r.b[0]);
}

// Replaces each lane's four words, which are the row that it points to, with what it receives.
template <bool TRANSPOSED>
void load_rows(const Planted &a) {
  __shared__ uint4 rows[64];
  uint4 *words = reinterpret_cast<uint4 *>(a.data) + threadIdx.x, *row = rows + (threadIdx.x ^ 13);
  *row = *words;
  __syncwarp();
  unsigned r[4] = {};
  for (int i = 0; i <= a.offset; i++) TRANSPOSED ? ldmatrix_trans(r, row) : ldmatrix(r, row);
  *words = make_uint4(r[0], r[1], r[2], r[3]);
}

KERNEL(planted_ldmatrix, Planted) { load_rows<false>(a); }
KERNEL(planted_ldmatrix_trans, Planted) { load_rows<true>(a); }

// Replaces a value and four blanks with its bf16, f16 and tf32, and the floats of its low half as a bf16 and an f16.
KERNEL(planted_convert, Planted) {
  float *at = a.data + 5 * (blockIdx.x * blockDim.x + threadIdx.x);
  const float value = at[0];
  at[0] = __uint_as_float(round_pair<bf16>(value, 1));
  at[1] = __uint_as_float(round_pair<f16>(1, value));
  at[2] = __uint_as_float(round_tf32(value));
  at[3] = widen<bf16>(__float_as_uint(value));
  at[4] = widen<f16>(__float_as_uint(value));
}

KERNEL(planted_round_bf16, Planted) { a.data[0] = round_pair<bf16>(1, 2); }
KERNEL(planted_round_tf32, Planted) { a.data[0] = round_tf32(1); }

// One lane takes another path to an instruction of the same kind.
KERNEL(planted_parted_mma, Planted) {
  float sums[4] = {};
  if (a.faulty && threadIdx.x == 37) mma_k8(sums, 0, 0, 0);
  else mma_k8(sums, 0, 0, 0);
}

KERNEL(planted_parted_ldmatrix, Planted) {
  __shared__ uint4 row;
  unsigned r[4];
  if (!a.faulty || threadIdx.x != 37) ldmatrix(r, &row);
}

// One lane's row is offset by some bytes or, if faulty, in global memory.
KERNEL(planted_row, Planted) {
  __shared__ __align__(16) char rows[32];
  unsigned r[4];
  const void *odd = a.faulty ? static_cast<void *>(a.data) : rows + a.offset;
  ldmatrix(r, threadIdx.x == 37 ? odd : rows);
}

// The destination is offset by some bytes or, if faulty, in global memory.
KERNEL(planted_copy_to, Planted) {
  __shared__ __align__(16) char rows[32];
  cp_async(a.faulty ? static_cast<void *>(a.data) : rows + a.offset, a.data, true);
  cp_async_commit();
  cp_async_wait<0>();
}

// The source is offset by some floats. If faulty, the copy is in no group, so that no wait covers it.
KERNEL(planted_copy_from, Planted) {
  __shared__ float4 row;
  cp_async(&row, a.data + a.offset, true);
  if (!a.faulty) cp_async_commit();
  cp_async_wait<0>();
}

// Copies three groups, the last from nowhere. After each wait, it reports an element of each.
KERNEL(planted_copy_groups, Planted) {
  __shared__ float4 rows[3];
  if (threadIdx.x != 0) return;
  for (int group = 0; group < 3; group++) {
    rows[group].w = -1;
    cp_async(rows + group, a.data + (group < 2 ? 100 + 4 * group : 5000), group < 2);
    cp_async_commit();
  }
  float *out = a.data;
  const auto report = [&] {
    for (const float4 &row : rows) *out++ = row.w;
  };
  cp_async_wait<3>();
  report();
  cp_async_wait<2>();
  report();
  cp_async_commit();  // an empty group counts too
  cp_async_wait<2>();
  report();
  cp_async_wait<0>();
  report();
}

// In the kernels below, neighbouring lanes are offset elements apart.
template <typename V>
V *strided(const Planted &a) {
  __shared__ V elements[32 * 32];
  return elements + threadIdx.x % 32 * a.offset;
}

// If faulty, only every fourth lane stores.
template <typename V>
void store_and_load(const Planted &a) {
  if (!a.faulty || threadIdx.x % 4 == 0) store_shared(strided<V>(a), V{});
  load_shared(strided<V>(a));
}

KERNEL(planted_banks_4, Planted) { store_and_load<float>(a); }
KERNEL(planted_banks_8, Planted) { store_and_load<float2>(a); }
KERNEL(planted_banks_16, Planted) { store_and_load<uint4>(a); }

KERNEL(planted_banks_ldmatrix, Planted) {
  unsigned r[4];
  ldmatrix(r, strided<uint4>(a));
}

// Only the first warp's copies are present.
KERNEL(planted_banks_copy, Planted) {
  cp_async(strided<uint4>(a), a.data, threadIdx.x < 32);
  cp_async_commit();
  cp_async_wait<0>();
}

// Each thread moves 2 + 8 + 16 bytes. The 8 are offset by some floats, and their type asks for less alignment.
KERNEL(planted_global, Planted) {
  struct Two {
    float at[2];
  };
  const f16 half = fetch_global(reinterpret_cast<const f16 *>(a.data));
  const Two two = load_global(reinterpret_cast<const Two *>(a.data + a.offset));
  store_global(reinterpret_cast<float4 *>(a.data) + 2, make_float4(half.bits, two.at[0], two.at[1], 0));
}
