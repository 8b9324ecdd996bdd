// What passes between the compiled kernels and the driver that runs them.
#pragma once

#include <stddef.h>

#include "fiber.h"

#pragma GCC visibility push(hidden)
namespace emulator {

constexpr unsigned warpSize = 32, maxThreads = 1024;

struct Index {
  unsigned x, y, z;
};

struct Span {
  char *start, *end;
};

struct Kernel {
  const char *name;
  unsigned target;  // the compute capability of its variant, or 0
  size_t argumentBytes;
  void (*run)(const void *arguments);
  Span shared;  // the __shared__ variables of all the kernels that were compiled with it
};

// Each kernel calls this when the library loads.
void addKernel(const Kernel &kernel);

// What a thread can stop for. All the lanes of a warp must stop for the same thing at the same line.
enum class Stop { end, barrier, syncwarp, shuffle, ldmatrix, ldmatrixTrans, mmaBF16, mmaF16, mmaTF32, mmaF16K8 };
constexpr unsigned stopBits = 4;

struct alignas(64) Thread {
  Fiber fiber;
  Thread *next;  // the lane that runs after it; after the last, the scheduler
  unsigned index, lane;
};

// The operands and results of a warp-wide instruction, by lane. One warp runs at a time.
struct alignas(64) Warp {
  unsigned stops[warpSize];
  unsigned a[warpSize][4], b[2][warpSize];
  const void *rows[warpSize];
  unsigned results[warpSize][4];
};

extern Thread *thisThread;
extern Warp thisWarp;
extern Index thisBlock, blockSize, gridSize;
extern unsigned thisCapability;
extern bool counting;
// The bytes that the running kernel has moved. Adding to it is cheaper than asking whether to count.
extern size_t globalBytes;
// The same for its mma instructions and its calls of __fmaf_rn.
enum { fp32FLOPs, tf32FLOPs, halfFLOPs, flopKinds };
extern double flops[flopKinds];

ALWAYS_INLINE Index threadIndex() { return {thisThread->index, 0, 0}; }

// Hands over to the next lane, and returns once the warp's instruction is done.
ALWAYS_INLINE void suspend(Stop stop, unsigned line) {
  Thread *self = thisThread, *next = self->next;
  thisWarp.stops[self->lane] = line << stopBits | static_cast<unsigned>(stop);
  thisThread = next;
  self->fiber.switchTo(next->fiber);
}

[[noreturn]] void lackInstruction(const char *instruction, unsigned capability);

ALWAYS_INLINE void needCapability(unsigned capability, const char *instruction) {
  if (thisCapability < capability) lackInstruction(instruction, capability);
}

// Returns the float of an f16's bits, for one of them or for a vector.
template <typename Float, typename Bits>
ALWAYS_INLINE Float widenF16(Bits bits) {
  const Bits magnitude = bits & 0x7fff, shifted = magnitude << 13;
  // A subnormal is read as if it had the least normal exponent, and the leading 1 that this adds is taken away.
  const Bits subnormal = __builtin_bit_cast(Bits, __builtin_bit_cast(Float, shifted + (113 << 23)) - 0x1p-14f);
  const Bits wide = magnitude < 0x400 ? subnormal : magnitude < 0x7c00 ? shifted + (112 << 23) : shifted | 0x7f800000;
  return __builtin_bit_cast(Float, wide | (bits & 0x8000) << 16);
}

// copies.cpp

void startCopy(void *shared, const void *global, bool present, unsigned line);
void commitCopies();
void awaitCopies(unsigned pendingGroups);

// banks.cpp

// Notes an access of this thread to shared memory. Call it only when counting.
void logShared(const void *address, unsigned bytes, unsigned line);

}  // namespace emulator
#pragma GCC visibility pop
