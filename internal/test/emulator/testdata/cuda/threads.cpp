// Runs a kernel: one block at a time, in shuffled order, with a fiber for each thread.

#include <setjmp.h>
#include <signal.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "emulator.h"

namespace emulator {

const Kernel *thisKernel;
Thread *thisThread;
Warp thisWarp;
Index thisBlock, blockSize, gridSize;
unsigned thisCapability;
bool counting;
size_t globalBytes;

namespace {

const void *runningArguments;
Thread threads[maxThreads], scheduler;
unsigned startedThreads;
std::minstd_rand shuffler;

// A kernel that fails jumps here, with a signal's number or with explained.
thread_local sigjmp_buf *onFault __attribute__((tls_model("initial-exec")));
constexpr int explained = -1;
Status explainedStatus;
struct sigaction earlierActions[NSIG];

void threadMain() {
  for (;;) {
    thisKernel->run(runningArguments);
    suspend(Stop::end, 0);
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

Stop kindOf(unsigned stop) { return static_cast<Stop>(stop % (1 << stopBits)); }

[[noreturn]] void failParted() {
  failKernel(API_CUDA_ERROR_LAUNCH_FAILED, "a barrier, shuffle, ldmatrix or mma", "is not reached by all its threads");
}

bool stoppedTogether(unsigned lanes) {
  std::fill(thisWarp.stops + lanes, thisWarp.stops + warpSize, thisWarp.stops[0]);
  unsigned differences = 0;
  for (const unsigned stop : thisWarp.stops) differences |= stop ^ thisWarp.stops[0];
  return differences == 0;
}

void runWarpInstruction(Stop kind) {
  switch (kind) {
    case Stop::syncwarp:
      return;
    case Stop::shuffle:
      for (unsigned lane = 0; lane < warpSize; lane++) thisWarp.results[lane][0] = thisWarp.b[0][thisWarp.b[1][lane]];
      return;
    case Stop::ldmatrix:
    case Stop::ldmatrixTrans:
      return loadMatrices(kind == Stop::ldmatrixTrans);
    default:
      return multiplyMatrices(kind);
  }
}

// Runs the threads of a warp up to a barrier or their end, and returns that stop.
unsigned runWarp(unsigned warp, bool backwards) {
  const unsigned lanes = std::min(warpSize, blockSize.x - warp * warpSize);
  Thread *first = &scheduler;
  for (unsigned i = 0; i < lanes; i++) {
    Thread &thread = threads[warp * warpSize + (backwards ? i : lanes - 1 - i)];
    thread.next = std::exchange(first, &thread);
  }
  for (;;) {
    thisThread = first;
    scheduler.fiber.switchTo(first->fiber);
    if (counting) countLoggedAccesses();
    if (!stoppedTogether(lanes)) failParted();
    const Stop kind = kindOf(thisWarp.stops[0]);
    if (kind == Stop::end || kind == Stop::barrier) return thisWarp.stops[0];
    if (lanes < warpSize) failParted();
    runWarpInstruction(kind);
  }
}

// Each warp runs as far ahead as it may, first to last or last to first by
// turns, so that a missing barrier gives a wrong result.
void runBlock(bool backwards) {
  const unsigned warps = (blockSize.x + warpSize - 1) / warpSize;
  unsigned stop;
  do {
    stop = runWarp(backwards ? warps - 1 : 0, backwards);
    for (unsigned i = 1; i < warps; i++) {
      if (runWarp(backwards ? warps - 1 - i : i, backwards) != stop) failParted();
    }
  } while (kindOf(stop) == Stop::barrier);
  if (dropPendingCopies()) failKernel(API_CUDA_ERROR_LAUNCH_FAILED, "cp.async", "is still pending when the kernel ends");
}

Status runBlocks(const std::vector<size_t> &order) {
  static bool backwards;
  for (size_t nth = 0; nth < order.size(); nth++) {
    thisBlock.x = order[nth] % gridSize.x;
    thisBlock.y = order[nth] / gridSize.x % gridSize.y;
    thisBlock.z = order[nth] / gridSize.x / gridSize.y;
    poisonShared(nth);
    backwards = !backwards;
    runBlock(backwards);
  }
  return API_CUDA_SUCCESS;
}

// Leaves nothing of a failed kernel behind, as other GPUs may go on.
Status abandonKernel(int signal) {
  startedThreads = 0;
  dropPendingCopies();
  if (counting) countLoggedAccesses();
  if (signal == explained) return explainedStatus;
  if (signal == SIGILL || signal == SIGTRAP) {  // the traps of -fsanitize
    return refuse(API_CUDA_ERROR_MISALIGNED_ADDRESS, "%s: thread %u makes a misaligned access", thisKernel->name,
                  thisThread->index);
  }
  return refuse(API_CUDA_ERROR_ILLEGAL_ADDRESS, "%s: thread %u goes out of bounds", thisKernel->name, thisThread->index);
}

}  // namespace

void failKernel(Status status, const char *instruction, const char *mistake) {
  explainedStatus = refuse(status, "%s: %s %s", thisKernel->name, instruction, mistake);
  siglongjmp(*onFault, explained);
}

void lackInstruction(const char *instruction, unsigned capability) {
  char mistake[64];
  snprintf(mistake, sizeof mistake, "needs compute capability %u.%u", capability / 10, capability % 10);
  failKernel(API_CUDA_ERROR_ILLEGAL_INSTRUCTION, instruction, mistake);
}

Status runGrid(const Kernel &kernel, const Index &grid, unsigned threadCount, const void *arguments, bool skipLastBlock) {
  [[maybe_unused]] static const bool prepared = prepareThisThread();
  for (; startedThreads < threadCount; startedThreads++) {
    Thread &thread = threads[startedThreads];
    thread.fiber.start(threadMain);
    thread.index = startedThreads;
    thread.lane = startedThreads % warpSize;
  }

  static const int capability = computeCapability();
  thisCapability = capability;
  thisKernel = &kernel;
  runningArguments = arguments;
  gridSize = grid;
  blockSize = {threadCount, 1, 1};
  Counters &counted = counters();
  std::vector<size_t> order(size_t{grid.x} * grid.y * grid.z - skipLastBlock);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), shuffler);

  sigjmp_buf fault;
  onFault = &fault;
  const int signal = sigsetjmp(fault, 1);
  const Status status = signal == 0 ? runBlocks(order) : abandonKernel(signal);
  onFault = nullptr;
  counted.globalBytes += std::exchange(globalBytes, 0);
  return status;
}

}  // namespace emulator
