// Runs a kernel: one block at a time, in shuffled order, with a fiber for each thread.

#include <setjmp.h>
#include <signal.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "emulator.h"
#include "fiber.h"
#include "language.h"

emulator::Index threadIdx, blockIdx, blockDim, gridDim;
extern char __start_emulated_shared[], __stop_emulated_shared[];

namespace emulator {
namespace {

constexpr unsigned warpSize = 32, maxThreads = 1024;

// Where a thread has stopped. All the threads of a block must stop at the same places.
struct Stop {
  enum Kind { end, barrier, shuffle } kind;
  int line;
  bool operator==(const Stop &) const = default;
};

struct Thread {
  Fiber fiber;
  Stop stop;
  unsigned offered, wantedLane, received;
};

const Kernel *kernels, *running;
const void *runningArguments;
Thread threads[maxThreads];
Fiber scheduler;
std::minstd_rand shuffler;

thread_local sigjmp_buf *onFault __attribute__((tls_model("initial-exec")));
struct sigaction earlierActions[NSIG];

void suspend(Stop stop) {
  Thread &self = threads[threadIdx.x];
  self.stop = stop;
  self.fiber.switchTo(scheduler);
}

void threadMain() {
  for (;;) {
    running->run(runningArguments);
    suspend({Stop::end, 0});
  }
}

// A fault outside a kernel is the program's own.
void handleFault(int signal, siginfo_t *info, void *context) {
  if (onFault != nullptr) siglongjmp(*onFault, signal);
  const struct sigaction &earlier = earlierActions[signal];
  if (earlier.sa_flags & SA_SIGINFO) return earlier.sa_sigaction(signal, info, context);
  sigaction(signal, &earlier, nullptr);
}

bool prepareThisThread() {
  static char signalStack[1 << 17];
  const stack_t stack = {.ss_sp = signalStack, .ss_flags = 0, .ss_size = sizeof signalStack};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = handleFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP}) sigaction(signal, &action, &earlierActions[signal]);
  return true;
}

// Runs the threads of a warp up to a barrier or their end, and says whether they kept together.
bool runWarp(unsigned first, bool backwards) {
  const unsigned lanes = std::min(warpSize, blockDim.x - first);
  Thread *warp = threads + first;
  for (;;) {
    for (unsigned i = 0; i < lanes; i++) {
      threadIdx.x = first + (backwards ? lanes - 1 - i : i);
      scheduler.switchTo(threads[threadIdx.x].fiber);
    }
    if (!std::all_of(warp, warp + lanes, [&](const Thread &t) { return t.stop == warp->stop; })) return false;
    if (warp->stop.kind != Stop::shuffle) return true;
    if (lanes < warpSize) return false;
    for (unsigned i = 0; i < lanes; i++) warp[i].received = warp[warp[i].wantedLane].offered;
  }
}

// Each warp runs as far ahead as it may, first to last or last to first by
// turns, so that a missing barrier gives a wrong result.
bool runBlock(bool backwards) {
  const unsigned warps = (blockDim.x + warpSize - 1) / warpSize;
  do {
    for (unsigned i = 0; i < warps; i++) {
      if (!runWarp((backwards ? warps - 1 - i : i) * warpSize, backwards)) return false;
    }
    for (unsigned i = 1; i < warps; i++) {
      if (threads[i * warpSize].stop != threads[0].stop) return false;
    }
  } while (threads[0].stop.kind == Stop::barrier);
  return true;
}

Status runBlocks(const std::vector<size_t> &order) {
  static bool backwards;
  for (const size_t block : order) {
    blockIdx.x = block % gridDim.x;
    blockIdx.y = block / gridDim.x % gridDim.y;
    blockIdx.z = block / gridDim.x / gridDim.y;
    backwards = !backwards;
    if (!runBlock(backwards)) {
      return refuse(API_CUDA_ERROR_LAUNCH_FAILED, "%s: not all threads reach a barrier or a shuffle", running->name);
    }
  }
  return API_CUDA_SUCCESS;
}

Status explainFault(int signal) {
  if (signal == SIGILL || signal == SIGTRAP) {  // the traps of -fsanitize
    return refuse(API_CUDA_ERROR_MISALIGNED_ADDRESS, "%s: thread %u makes a misaligned access", running->name, threadIdx.x);
  }
  return refuse(API_CUDA_ERROR_ILLEGAL_ADDRESS, "%s: thread %u goes out of bounds", running->name, threadIdx.x);
}

}  // namespace

Kernel::Kernel(const char *name, size_t argumentBytes, void (*run)(const void *))
    : name(name), argumentBytes(argumentBytes), run(run), next(kernels) {
  kernels = this;
}

const Kernel *findKernel(const std::string &name) {
  const Kernel *kernel = kernels;
  while (kernel != nullptr && kernel->name != name) kernel = kernel->next;
  return kernel;
}

void barrier(int line) { suspend({Stop::barrier, line}); }

// Only whole warps may shuffle: with any other mask the lanes seem to have parted.
unsigned exchange(unsigned mask, unsigned value, unsigned lane, int line) {
  Thread &self = threads[threadIdx.x];
  self.offered = value;
  self.wantedLane = lane % warpSize;
  suspend({Stop::shuffle, mask == ~0u ? line : -static_cast<int>(threadIdx.x)});
  return self.received;
}

Status runGrid(const Kernel &kernel, const Index &grid, unsigned threadCount, const void *arguments) {
  [[maybe_unused]] static const bool prepared = prepareThisThread();
  for (static unsigned started = 0; started < threadCount; started++) threads[started].fiber.start(threadMain);

  running = &kernel;
  runningArguments = arguments;
  gridDim = grid;
  blockDim = {threadCount, 1, 1};
  memset(__start_emulated_shared, 0xff, __stop_emulated_shared - __start_emulated_shared);
  std::vector<size_t> order(size_t{grid.x} * grid.y * grid.z);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), shuffler);

  sigjmp_buf fault;
  onFault = &fault;
  const int signal = sigsetjmp(fault, 1);
  const Status status = signal == 0 ? runBlocks(order) : explainFault(signal);
  onFault = nullptr;
  return status;
}

}  // namespace emulator
