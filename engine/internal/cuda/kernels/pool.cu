// Pools and their gradients. A thread makes one pack of one pixel's channels.
// Gradients gather from the windows that cover them, so nothing is added atomically.
//
// Variants: f32:50 bf16:80 f16:50
#include "common.cuh"

// One direction of a pool's geometry.
struct Slide {
  Divisor in, out, stride;
  unsigned size, pad;

  struct Range {
    unsigned first, end;
  };

  INLINE Range under(unsigned output) const {
    const int first = output * stride.value - pad;
    return {unsigned(max(first, 0)), unsigned(min(first + int(size), int(in.value)))};
  }

  // The place of an input in an output's window.
  INLINE unsigned tap(unsigned output, unsigned input) const { return input + pad - output * stride.value; }

  INLINE Range covering(unsigned input) const {
    const unsigned padded = input + pad;
    return {padded < size ? 0 : stride.quotient(padded - size) + 1,
            unsigned(min(int(stride.quotient(padded) + 1), int(out.value)))};
  }
};

struct Pool {
  ELEMENT *out;
  const ELEMENT *in;
  float *chosen;  // as bits, the place in its window that each output of a max pool took; null in inference
  const ELEMENT *gate;  // in a max pool it is the input, and a maximum that it shuts out is not chosen
  unsigned packs;
  Divisor pixel_packs;
  Slide rows, columns;
};

// The pixels of the other side that the thread's own depends on.
template <int W, bool FORWARD>
struct Patch {
  Slide::Range rows, columns;
  unsigned own_h, own_w, channel, channels, first_row, width;

  INLINE Patch(const Pool &a) {
    const Divisor &own_rows = FORWARD ? a.rows.out : a.rows.in, &own_columns = FORWARD ? a.columns.out : a.columns.in;
    const unsigned own_pixel = a.pixel_packs.quotient(thread_index());
    channel = a.pixel_packs.remainder(thread_index()) * W;
    channels = a.pixel_packs.value * W;
    const unsigned line = own_columns.quotient(own_pixel);
    own_h = own_rows.remainder(line), own_w = own_columns.remainder(own_pixel);
    rows = FORWARD ? a.rows.under(own_h) : a.rows.covering(own_h);
    columns = FORWARD ? a.columns.under(own_w) : a.columns.covering(own_w);
    first_row = own_rows.quotient(line) * (FORWARD ? a.rows.in : a.rows.out).value;
    width = (FORWARD ? a.columns.in : a.columns.out).value;
  }

  INLINE unsigned pixel(unsigned h, unsigned w) const { return (first_row + h) * width + w; }
  INLINE unsigned tap(const Pool &a, unsigned h, unsigned w) const {
    return FORWARD ? a.rows.tap(own_h, h) * a.columns.size + a.columns.tap(own_w, w)
                   : a.rows.tap(h, own_h) * a.columns.size + a.columns.tap(w, own_w);
  }
  INLINE unsigned offset(unsigned pixel) const { return pixel * channels + channel; }
};

template <int W>
INLINE void max_pool(const Pool &a) {
  if (thread_index() >= a.packs) return;
  const Patch<W, true> patch(a);
  const unsigned corner = patch.pixel(patch.rows.first, patch.columns.first);
  Pack<W> best = fetch<W>(a.in + patch.offset(corner)), chosen;
  UNROLLED(i, W) chosen.at[i] = __uint_as_float(patch.tap(a, patch.rows.first, patch.columns.first));
  for (unsigned h = patch.rows.first; h < patch.rows.end; h++) {
    for (unsigned w = patch.columns.first; w < patch.columns.end; w++) {
      const Pack<W> x = fetch<W>(a.in + patch.offset(patch.pixel(h, w)));
      UNROLLED(i, W) if (x.at[i] > best.at[i]) {
        best.at[i] = x.at[i];
        chosen.at[i] = __uint_as_float(patch.tap(a, h, w));
      }
    }
  }
  store(a.out + thread_index() * W, best);
  UNROLLED(i, W) if (a.gate && !(best.at[i] > 0)) chosen.at[i] = __uint_as_float(~0u);
  if (a.chosen) store(a.chosen + thread_index() * W, chosen);
}
PACKED_KERNELS(max_pool, Pool)

template <int W>
INLINE void max_pool_grad(const Pool &a) {
  if (thread_index() >= a.packs) return;
  const Patch<W, false> patch(a);
  Pack<W> sum = {};
  for (unsigned h = patch.rows.first; h < patch.rows.end; h++) {
#pragma unroll 1  // few windows cover a pixel
    for (unsigned w = patch.columns.first; w < patch.columns.end; w++) {
      const unsigned offset = patch.offset(patch.pixel(h, w));
      const Pack<W> dy = fetch<W>(a.in + offset), chosen = fetch<W>(a.chosen + offset);
      UNROLLED(i, W) sum.at[i] += __float_as_uint(chosen.at[i]) == patch.tap(a, h, w) ? dy.at[i] : 0;
    }
  }
  store_gated(a.out, a.gate, thread_index() * W, sum);
}
PACKED_KERNELS(max_pool_grad, Pool)

// An average pool and its gradient differ only in their patch.
template <int W, bool FORWARD>
INLINE void average(const Pool &a) {
  if (thread_index() >= a.packs) return;
  const Patch<W, FORWARD> patch(a);
  const float share = 1 / (float(a.rows.size) * float(a.columns.size));
  Pack<W> sum = {};
  for (unsigned h = patch.rows.first; h < patch.rows.end; h++) {
    Pack<W> row = {};  // summed on its own, so that a global pool rounds little
    for (unsigned w = patch.columns.first; w < patch.columns.end; w++) {
      const Pack<W> x = fetch<W>(a.in + patch.offset(patch.pixel(h, w)));
      UNROLLED(i, W) row.at[i] += x.at[i];
    }
    UNROLLED(i, W) sum.at[i] += row.at[i] * share;
  }
  store_gated(a.out, a.gate, thread_index() * W, sum);
}

template <int W>
INLINE void avg_pool(const Pool &a) {
  average<W, true>(a);
}
PACKED_KERNELS(avg_pool, Pool)

template <int W>
INLINE void avg_pool_grad(const Pool &a) {
  average<W, false>(a);
}
PACKED_KERNELS(avg_pool_grad, Pool)
