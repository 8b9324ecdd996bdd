// The stacks of fibers.

#include "fiber.h"

#include <sys/mman.h>
#include <unistd.h>

void emulator::Fiber::start(void (*main)()) {
  // Tops are staggered, or they would all share a few cache sets.
  constexpr size_t stackBytes = 128 << 10, stagger = 832, staggered = 128;
  if (stackTop == nullptr) {
    static unsigned count;
    void *guard = mmap(nullptr, stackBytes + staggered * stagger + getpagesize(), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(guard, getpagesize(), PROT_NONE);
    stackTop = static_cast<char *>(guard) + getpagesize() + stackBytes + count++ % staggered * stagger;
  }
#ifdef __x86_64__
  // A function expects its caller's return address on the stack.
  context = {reinterpret_cast<void *>(main), stackTop - sizeof(void *), nullptr};
#else
  getcontext(&context);
  context.uc_stack = {.ss_sp = stackTop - stackBytes, .ss_flags = 0, .ss_size = stackBytes};
  makecontext(&context, main, 0);
#endif
}
