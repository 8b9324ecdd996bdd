// The second pass of a product whose sum was split. It adds the shares in a
// fixed order, so that a run repeats bit for bit.
//
// Variants: f32:50 bf16:80 f16:50
#include "conv.cuh"

struct Join {
  Outputs<ELEMENT> to;
  Product product;
  Divisor columns;
  Divisor span;  // a block's elements, a power of two; THREADS / span threads share each one's splits
};

KERNEL(TYPED(conv_join), Join, THREADS) {
  __shared__ float shares[THREADS];
  const unsigned cells = a.product.rows * a.product.columns, span = a.span.value;
  const unsigned elements = cells + (a.to.row_sums ? a.product.rows : 0);
  const unsigned element = blockIdx.x * span + a.span.remainder(threadIdx.x);
  const unsigned sharers = a.span.quotient(THREADS);
  float sum = 0;
  if (element < elements) {
#pragma unroll 4
    for (unsigned split = a.span.quotient(threadIdx.x); split < a.product.splits; split += sharers) {
      sum += load_global(a.to.partials + (split * share_length(a.product) + element));
    }
  }
  shares[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x >= span || element >= elements) return;
  for (unsigned other = threadIdx.x + span; other < THREADS; other += span) sum += shares[other];
  if (element >= cells) {
    a.to.row_sums[element - cells] = sum;
    return;
  }
  const unsigned row_offset = a.product.out_rows[a.columns.quotient(element)].offset;
  finish<1>(a.to, a.product, row_offset, a.columns.remainder(element), {{sum}});
}

// What the tiled kernels do on their way out, done in place to a product that a library has made.
struct Finish {
  Outputs<ELEMENT> to;
  Product product;
  Divisor row_packs;
};

template <int W>
INLINE void conv_finish(const Finish &a) {
  const unsigned row = a.row_packs.quotient(thread_index());
  if (row >= a.product.rows) return;
  const unsigned row_offset = row * a.product.columns, column = a.row_packs.remainder(thread_index()) * W;
  finish(a.to, a.product, row_offset, column, load<W>(a.to.out + (row_offset + column)));
}
PACKED_KERNELS(conv_finish, Finish)
