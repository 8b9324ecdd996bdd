// Fibers: stacks that take turns on one thread.
#pragma once

#ifndef __x86_64__
#include <ucontext.h>
#endif

// Checking the emulator's own pointers would add much to the time that kernels take to compile, and to run.
#define ALWAYS_INLINE inline __attribute__((always_inline, no_sanitize("alignment")))

namespace emulator {

class Fiber {
 public:
  // Makes the fiber begin, or begin again, in a function that never returns.
  void start(void (*main)());
  // Suspends this fiber, which must be the running one.
  ALWAYS_INLINE void switchTo(Fiber &other);

 private:
#ifdef __x86_64__
  struct {
    void *instruction, *stack, *frame;
  } context;
#else
  ucontext_t context;
#endif
  char *stackTop;
};

#ifdef __x86_64__

// swapcontext makes a system call, which would take most of a kernel's time. This is inlined so that the
// compiler saves only the registers that are live, and so that each place has its own jump to predict.
ALWAYS_INLINE void Fiber::switchTo(Fiber &other) {
  auto *from = &context, *to = &other.context;
  asm volatile(R"(
    lea 1f(%%rip), %%rax
    mov %%rax, (%0)
    mov %%rsp, 8(%0)
    mov %%rbp, 16(%0)
    mov 8(%1), %%rsp
    mov 16(%1), %%rbp
    jmp *(%1)
  1:)"
               : "+D"(from), "+S"(to)
               :
               : "memory", "cc", "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
#ifdef __AVX512F__
                 "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26",
                 "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7",
#endif
#ifdef __APX_F__
                 "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27", "r28", "r29", "r30",
                 "r31",
#endif
                 "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                 "xmm12", "xmm13", "xmm14", "xmm15");
}

#else

inline void Fiber::switchTo(Fiber &other) { swapcontext(&context, &other.context); }

#endif

}  // namespace emulator
