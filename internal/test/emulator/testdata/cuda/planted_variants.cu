// Shows which variant a module's kernel is.
// Variants: bf16:80 f16:80 f16:75

#include "planted.cuh"

#define PASTE(name, suffix) name##suffix
#define SUFFIXED(name, suffix) PASTE(name, suffix)

// Each variant has a different struct of this name.
struct Variant {
  __attribute__((noinline)) static float target() { return TARGET; }
};

KERNEL(SUFFIXED(planted_variant_, ELEMENT), Planted) {
  a.data[0] = Variant::target();
  a.data[1] = widen<ELEMENT>(0x3c00);
}
