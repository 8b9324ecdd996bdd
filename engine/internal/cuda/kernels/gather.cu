// Makes a batch from a dataset that lives on the GPU. Images come out bit for
// bit as package augment makes them. A store may have over 2^32 bytes.
#include "common.cuh"

// As in package augment.
constexpr int COORDINATE_BITS = 32, WEIGHT_BITS = 11, FULL_WEIGHT = 1 << WEIGHT_BITS;

struct Axis {
  long long origin, per_row, per_column;

  // An output pixel's coordinate, brought inside the image, with WEIGHT_BITS of fraction.
  INLINE long long at(unsigned row, unsigned column, unsigned side) const {
    constexpr int DROPPED = COORDINATE_BITS - WEIGHT_BITS;
    const long long rounded = (origin + row * per_row + column * per_column + (1 << (DROPPED - 1))) >> DROPPED;
    const long long last = (side - 1ll) << WEIGHT_BITS;
    return rounded < 0 ? 0 : rounded > last ? last : rounded;
  }
};

// A resident.Pick.
struct Pick {
  long long start_byte;
  Axis y, x;
};

struct GatherImages {
  float *input;
  const unsigned char *store;
  const Pick *picks;
  unsigned pixels, channels;
  Divisor height, width;
  float scale[3], offset[3];
};

// Weighs b by a coordinate's fraction, and a by the rest.
INLINE int mix(int a, int b, long long coordinate) {
  return a * FULL_WEIGHT + (b - a) * int(coordinate & (FULL_WEIGHT - 1));
}

INLINE unsigned below(long long coordinate) { return coordinate >> WEIGHT_BITS; }
INLINE unsigned above(long long coordinate) { return below(coordinate + FULL_WEIGHT - 1); }

// A thread makes each pixel.
KERNEL(gather_images, GatherImages, THREADS) {
  const unsigned pixel = thread_index();
  if (pixel >= a.pixels) return;
  const unsigned line = a.width.quotient(pixel), row = a.height.remainder(line), column = a.width.remainder(pixel);
  const Pick &pick = a.picks[a.height.quotient(line)];
  const long long y = pick.y.at(row, column, a.height.value), x = pick.x.at(row, column, a.width.value);

  const unsigned stride = a.width.value * a.channels, left = below(x) * a.channels, right = above(x) * a.channels;
  const unsigned char *image = a.store + pick.start_byte;
  const unsigned char *top = image + below(y) * stride, *bottom = image + above(y) * stride;
  UNROLLED(c, 3) {
    if (unsigned(c) >= a.channels) return;
    const int upper = mix(__ldg(top + left + c), __ldg(top + right + c), x);
    const int lower = mix(__ldg(bottom + left + c), __ldg(bottom + right + c), x);
    a.input[pixel * a.channels + c] = __fmul_rn(mix(upper, lower, y), a.scale[c]) + a.offset[c];
  }
}

struct GatherValues {
  float *input;
  const unsigned char *store;
  const Pick *picks;
  unsigned elements;
  Divisor sample_length;
};

KERNEL(gather_values, GatherValues, THREADS) {
  const unsigned i = thread_index();
  if (i >= a.elements) return;
  const unsigned char *sample = a.store + a.picks[a.sample_length.quotient(i)].start_byte;
  a.input[i] = __ldg(reinterpret_cast<const float *>(sample) + a.sample_length.remainder(i));
}
