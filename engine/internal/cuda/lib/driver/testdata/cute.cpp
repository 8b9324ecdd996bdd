// Prints what NVIDIA's own headers say of the instructions that the emulator imitates.
//
//   cute layouts       JSON: for each instruction, operand and lane, the elements that the lane holds
//   cute conversions   binary: rows of a float and the five words that planted_convert should make of it

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <cstdio>
#include <cstring>

#include <cute/layout.hpp>
// The headers below need the one above.
#include <cute/atom/copy_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm80.hpp>

using namespace cute;

// Layouts of copies count bits, and are printed in units of that many.
template <typename Layout>
void printLanes(const char *name, Layout layout, int unit = 1) {
  printf("\"%s\": [", name);
  for (int lane = 0; lane < 32; lane++) {
    for (int value = 0; value < size<1>(layout); value += unit) {
      printf("%s%d", value > 0 ? "," : lane > 0 ? "],[" : "[", int(layout(lane, value)) / unit);
    }
  }
  printf("]]");
}

template <typename Instruction>
void printMMA(const char *name) {
  using Traits = MMA_Traits<Instruction>;
  printf("\"%s\": {", name);
  printLanes("A", typename Traits::ALayout{});
  printf(",");
  printLanes("B", typename Traits::BLayout{});
  printf(",");
  printLanes("C", typename Traits::CLayout{});
  printf("}");
}

template <typename Instruction>
void printCopy(const char *name) {
  using Traits = Copy_Traits<Instruction>;
  printf("\"%s\": {", name);
  printLanes("From", typename Traits::SrcLayout{}, 16);
  printf(",");
  printLanes("To", typename Traits::DstLayout{}, 16);
  printf("}");
}

void printLayouts() {
  printf("{");
  printMMA<SM80_16x8x16_F32BF16BF16F32_TN>("mma_bf16");
  printf(",");
  printMMA<SM80_16x8x16_F32F16F16F32_TN>("mma_f16");
  printf(",");
  printMMA<SM80_16x8x8_F32TF32TF32F32_TN>("mma_tf32");
  printf(",");
  printMMA<SM75_16x8x8_F32F16F16F32_TN>("mma_k8");
  printf(",");
  printCopy<SM75_U32x4_LDSM_N>("ldmatrix");
  printf(",");
  printCopy<SM75_U16x8_LDSM_T>("ldmatrix_trans");
  printf("}");
}

unsigned bitsOf(float value) { return __builtin_bit_cast(unsigned, value); }

// Every high half is tried with the low halves that make ties, and every low half once.
void printConversions() {
  for (unsigned high = 0; high <= 0xffff; high++) {
    for (const unsigned low : {0u, 0x1000u, 0x3000u, 0x8000u, high}) {
      const float value = __builtin_bit_cast(float, high << 16 | low);
      const __nv_bfloat162 asBF16 = __floats2bfloat162_rn(value, 1);
      const __half2 asF16 = __floats2half2_rn(1, value);
      const float asTF32 = std::isnan(value) ? value : float(tfloat32_t::round_half_ulp_truncate(value));
      unsigned row[] = {bitsOf(value), 0, 0, bitsOf(asTF32), bitsOf(__bfloat162float(__ushort_as_bfloat16(low))),
                        bitsOf(__half2float(__ushort_as_half(low)))};
      memcpy(row + 1, &asBF16, 4);
      memcpy(row + 2, &asF16, 4);
      fwrite(row, sizeof row, 1, stdout);
    }
  }
}

int main(int count, char **arguments) { count > 1 && strcmp(arguments[1], "layouts") == 0 ? printLayouts() : printConversions(); }
