// The element types of the stand-ins for cuDNN and cuBLASLt, and their inner loops.
// Sums are kept in double, where each product is exact.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace standin {

enum class Type { f32, bf16, f16 };

inline size_t bytesOf(Type type) { return type == Type::f32 ? 4 : 2; }

// Drops the low bits of a float, with ties to even.
inline uint32_t shortened(float value, int dropped) {
  const uint32_t bits = std::bit_cast<uint32_t>(value);
  return (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

inline uint16_t narrow(Type type, float value) {
  if (std::isnan(value)) return 0x7fff;
  if (type == Type::bf16) return shortened(value, 16);
  const float magnitude = std::abs(value);
  const uint16_t sign = std::signbit(value) << 15;
  if (magnitude >= 65520) return sign | 0x7c00;
  if (magnitude < 0x1p-14f) return sign | std::lrint(magnitude * 0x1p24f);
  return sign | (shortened(magnitude, 13) - ((127 - 15) << 10));
}

inline float widen(Type type, uint32_t bits) {
  if (type == Type::bf16) return std::bit_cast<float>(bits << 16);
  const uint32_t rest = bits & 0x7fff;
  const float magnitude = rest < 0x400 ? rest * 0x1p-24f : std::bit_cast<float>((rest << 13) + ((rest >= 0x7c00 ? 255 - 31 : 127 - 15) << 23));
  return bits & 0x8000 ? -magnitude : magnitude;
}

// Device memory, at its address on the host.
struct Elements {
  Type type;
  void *data;

  float get(size_t i) const { return type == Type::f32 ? static_cast<float *>(data)[i] : widen(type, static_cast<uint16_t *>(data)[i]); }

  void set(size_t i, float value) const {
    if (type == Type::f32) {
      static_cast<float *>(data)[i] = value;
    } else {
      static_cast<uint16_t *>(data)[i] = narrow(type, value);
    }
  }

  // An element as a product reads it. TF32 rounds ties away from zero.
  float operand(size_t i, bool tf32) const {
    const float value = get(i);
    return tf32 && !std::isnan(value) ? std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~0x1fffu) : value;
  }
};

inline double dot(const double *a, const double *b, size_t length) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < length; i++) sum += a[i] * b[i];
  return sum;
}

inline void addScaled(double *__restrict sums, double scale, const double *__restrict values, size_t length) {
  for (size_t i = 0; i < length; i++) sums[i] += scale * values[i];
}

}  // namespace standin
