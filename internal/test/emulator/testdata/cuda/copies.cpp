// cp.async. A copy spoils its destination at once, and lands as late as it may: at the wait that covers it.

#include <cstring>

#include "emulator.h"

namespace emulator {
namespace {

constexpr size_t copyBytes = 16;

struct AsyncCopy {
  void *to;
  const void *from;  // null for zeros
  size_t group;
};

struct CopyQueue {
  std::vector<AsyncCopy> pending;
  size_t committedGroups;
};

CopyQueue *const copyQueues = new CopyQueue[maxThreads]();
size_t pendingCopies;  // of all threads

CopyQueue &thisQueue() {
  needCapability(80, "cp.async");
  return copyQueues[thisThread->index];
}

}  // namespace

void startCopy(void *shared, const void *global, bool present, unsigned line) {
  CopyQueue &queue = thisQueue();
  checkSharedRow(shared, "cp.async");
  if (reinterpret_cast<size_t>(global) % copyBytes != 0) {
    failKernel(API_CUDA_ERROR_MISALIGNED_ADDRESS, "cp.async", "has a source that is not a multiple of 16");
  }
  if (present && (global == nullptr || (global >= thisKernel->shared.start && global < thisKernel->shared.end))) {
    failKernel(API_CUDA_ERROR_ILLEGAL_ADDRESS, "cp.async", "has a source outside global memory");
  }
  memset(shared, poison, copyBytes);
  queue.pending.push_back({shared, present ? global : nullptr, queue.committedGroups});
  pendingCopies++;
  if (present) globalBytes += copyBytes;
  if (counting) logShared(shared, copyBytes, line);
}

void commitCopies() { thisQueue().committedGroups++; }

void awaitCopies(unsigned pendingGroups) {
  static constexpr char zeros[copyBytes] = {};
  CopyQueue &queue = thisQueue();
  auto copy = queue.pending.begin();
  for (; copy != queue.pending.end() && copy->group + pendingGroups < queue.committedGroups; ++copy) {
    memcpy(copy->to, copy->from == nullptr ? zeros : copy->from, copyBytes);
    pendingCopies--;
  }
  queue.pending.erase(queue.pending.begin(), copy);
}

bool dropPendingCopies() {
  if (pendingCopies == 0) return false;
  for (unsigned i = 0; i < maxThreads; i++) copyQueues[i].pending.clear();
  pendingCopies = 0;
  return true;
}

}  // namespace emulator
