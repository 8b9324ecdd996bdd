// Copies between float and the half types. Every other kernel in half precision
// is checked, and can be replaced, by its float twin between these.
#include "common.cuh"

template <typename To, typename From>
struct Cast {
  To *out;
  const From *in;
  Offset elements;
};

// A thread takes 8 elements, and the last one what is left.
template <typename To, typename From>
INLINE void cast(const Cast<To, From> &a) {
  const Offset first = Offset(thread_index()) * 8;
  if (first + 8 <= a.elements) return store(a.out + first, fetch<8>(a.in + first));
  for (Offset i = first; i < a.elements; i++) store(a.out + i, fetch<1>(a.in + i));
}

#define CAST_KERNEL(From, To)                  \
  using Cast_##From##_##To = Cast<To, From>;   \
  KERNEL(cast_##From##_to_##To, Cast_##From##_##To, THREADS) { cast(a); }

CAST_KERNEL(f32, f32)
CAST_KERNEL(f32, bf16)
CAST_KERNEL(bf16, f32)
CAST_KERNEL(f32, f16)
CAST_KERNEL(f16, f32)
