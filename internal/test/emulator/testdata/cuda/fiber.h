// Fibers: stacks that take turns on one thread.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

namespace emulator {

class Fiber {
 public:
  // Makes the fiber begin in a function that never returns.
  void start(void (*main)());
  // Suspends this fiber, which must be the running one.
  void switchTo(Fiber &other);

 private:
  static constexpr size_t stackBytes = 256 << 10;

  // Returns a new stack's size and its lowest address, which is a guard page.
  // Sizes are staggered, or all the stacks' tops would share a few cache sets.
  static stack_t newStack() {
    static unsigned count;
    void *stack = mmap(nullptr, stackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack, getpagesize(), PROT_NONE);
    return {.ss_sp = stack, .ss_flags = 0, .ss_size = stackBytes - count++ % 128 * 832};
  }

#ifdef __x86_64__
  void **top;
#else
  ucontext_t context;
#endif
};

#ifdef __x86_64__

// swapcontext makes a system call, which would take most of a kernel's time.
extern "C" __attribute__((visibility("hidden"))) void switchStacks(void ***save, void **resume);
asm(R"(
  .pushsection .text
switchStacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
  .popsection
)");

inline void Fiber::start(void (*main)()) {
  constexpr int savedRegisters = 6;
  const stack_t stack = newStack();
  top = reinterpret_cast<void **>(static_cast<char *>(stack.ss_sp) + stack.ss_size);
  *--top = nullptr;  // where a caller's return address would be
  *--top = reinterpret_cast<void *>(main);
  top -= savedRegisters;
}

inline void Fiber::switchTo(Fiber &other) { switchStacks(&top, other.top); }

#else

inline void Fiber::start(void (*main)()) {
  getcontext(&context);
  context.uc_stack = newStack();
  makecontext(&context, main, 0);
}

inline void Fiber::switchTo(Fiber &other) { swapcontext(&context, &other.context); }

#endif

}  // namespace emulator
