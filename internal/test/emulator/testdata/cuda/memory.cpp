// Device memory, pinned memory, and copies between them.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "emulator.h"

namespace emulator {
namespace {

// A device pointer is the host's address with these bits set, so that the host faults on it.
constexpr CUdeviceptr deviceTag = 0x0de7ull << 48;
// An allocation ends at a guard, but for rounding to this, which is all that a float4 needs.
constexpr size_t alignment = 16;
constexpr size_t guardBytes = 1 << 20, marginBytes = 256;

size_t roundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

struct Allocation {
  int gpu;
  char *start;
  size_t bytes;

  size_t openBytes() const { return roundUp(roundUp(bytes, alignment) + marginBytes, getpagesize()); }
  size_t mappedBytes() const { return openBytes() + 2 * guardBytes; }
  char *guard() const { return start + roundUp(bytes, alignment); }
};

using Allocations = std::map<char *, Allocation>;  // by start
Allocations &deviceMemory = *new Allocations, &pinnedMemory = *new Allocations;

// Returns poisoned memory between two guards, or null.
char *allocate(Allocations &in, size_t bytes) {
  Allocation made = {currentGPU(), nullptr, bytes};
  void *mapped = mmap(nullptr, made.mappedBytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  char *open = static_cast<char *>(mapped) + guardBytes;
  if (mprotect(open, made.openBytes(), PROT_READ | PROT_WRITE) != 0) {
    munmap(mapped, made.mappedBytes());
    return nullptr;
  }
  memset(open, poison, made.openBytes());
  made.start = open + made.openBytes() - roundUp(bytes, alignment);
  in[made.start] = made;
  return made.start;
}

// Frees memory once the GPU has finished its work, and returns its size: 0 if it was not allocated.
size_t release(Lock &lock, Allocations &in, char *start) {
  drain(lock);
  const auto found = in.find(start);
  if (found == in.end()) return 0;
  const Allocation freed = found->second;
  in.erase(found);
  munmap(freed.guard() - freed.openBytes() - guardBytes, freed.mappedBytes());
  return freed.bytes;
}

const Allocation *containing(const Allocations &in, const void *address, size_t bytes) {
  char *start = static_cast<char *>(const_cast<void *>(address));
  auto after = in.upper_bound(start);
  if (after == in.begin()) return nullptr;
  const Allocation &found = (--after)->second;
  return start + bytes <= found.start + found.bytes ? &found : nullptr;
}

// The real driver takes pageable memory too, but then the copy is not asynchronous.
template <typename T>
T *pinned(T *address, size_t bytes) {
  return containing(pinnedMemory, address, bytes) ? address : nullptr;
}

// The kind names its scripted rate. A copy within a GPU counts each byte twice, as read and as written.
Status copy(Lock &lock, const std::string &kind, void *to, const void *from, size_t bytes, CUstream stream) {
  if (to == nullptr || from == nullptr) {
    return refuse(API_CUDA_ERROR_INVALID_VALUE, "a copy of %zu bytes leaves this GPU's or pinned memory", bytes);
  }
  return enqueue(lock, stream, [=, gpu = currentGPU()](Lock &) {
    memcpy(to, from, bytes);
    if (scriptedFor("CORRUPT_" + kind, gpu) != 0) static_cast<char *>(to)[bytes - 1] ^= bytes > 32768;
    chargeBytes(kind.c_str(), gpu, kind == "MEMORY" ? 2 * bytes : bytes);
    return API_CUDA_SUCCESS;
  });
}

bool isPoison(const char *start, const char *end) {
  return std::all_of(start, end, [](char byte) { return byte == poison; });
}

}  // namespace

char *resolve(CUdeviceptr address, size_t bytes, int gpu) {
  if (address >> 48 != deviceTag >> 48) return nullptr;
  char *start = reinterpret_cast<char *>(address ^ deviceTag);
  const Allocation *found = containing(deviceMemory, start, bytes);
  return found != nullptr && found->gpu == gpu ? start : nullptr;
}

void stickBit(int gpu) {
  size_t offset = scriptedFor("STUCK_BIT", gpu);
  if (offset == 0) return;
  for (const auto &[start, allocation] : deviceMemory) {
    if (allocation.gpu != gpu) continue;
    if (offset < allocation.bytes) {
      start[offset] |= 1;
      return;
    }
    offset -= allocation.bytes;
  }
}

bool marginsIntact() {
  for (const auto &[start, allocation] : deviceMemory) {
    if (!isPoison(start - marginBytes, start) || !isPoison(start + allocation.bytes, allocation.guard())) return false;
  }
  return true;
}

}  // namespace emulator

using namespace emulator;

unsigned cuMemGetInfo_v2(size_t *available, size_t *total) {
  ENTER;
  *total = ledger::total_memory_bytes();
  *available = *total - account(currentGPU()).allocated_bytes();
  if (ledger::integrated()) *available = 0;  // the page cache has the rest, and gives it up on demand
  return API_CUDA_SUCCESS;
}

unsigned cuMemAlloc_v2(CUdeviceptr *memory, size_t bytes) {
  ENTER;
  if (bytes == 0) return refuse(API_CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
  if (!account(currentGPU()).reserve(bytes)) return API_CUDA_ERROR_OUT_OF_MEMORY;
  char *start = allocate(deviceMemory, bytes);
  if (start == nullptr) {
    account(currentGPU()).release(bytes);
    return API_CUDA_ERROR_OUT_OF_MEMORY;
  }
  *memory = reinterpret_cast<CUdeviceptr>(start) | deviceTag;
  return API_CUDA_SUCCESS;
}

unsigned cuMemFree_v2(CUdeviceptr memory) {
  ENTER;
  const size_t bytes = release(lock, deviceMemory, resolve(memory, 0));
  if (bytes == 0) return refuse(API_CUDA_ERROR_INVALID_VALUE, "freeing device memory that is not allocated");
  account(currentGPU()).release(bytes);
  return sticky();
}

unsigned cuMemAllocHost_v2(void **memory, size_t bytes) {
  ENTER;
  if (bytes == 0) return refuse(API_CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
  *memory = allocate(pinnedMemory, bytes);
  return *memory == nullptr ? API_CUDA_ERROR_OUT_OF_MEMORY : API_CUDA_SUCCESS;
}

unsigned cuMemFreeHost(void *memory) {
  ENTER;
  if (release(lock, pinnedMemory, static_cast<char *>(memory)) == 0) {
    return refuse(API_CUDA_ERROR_INVALID_VALUE, "freeing pinned memory that is not allocated");
  }
  return sticky();
}

unsigned cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
  ENTER;
  char *start = resolve(to, bytes);
  if (start == nullptr) return refuse(API_CUDA_ERROR_INVALID_VALUE, "a fill of %zu bytes leaves this GPU's memory", bytes);
  return enqueue(lock, stream, [=](Lock &) {
    memset(start, value, bytes);
    return API_CUDA_SUCCESS;
  });
}

unsigned cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  ENTER;
  counters().uploadedBytes += bytes;
  return copy(lock, "UPLOAD", resolve(to, bytes), pinned(from, bytes), bytes, stream);
}

unsigned cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  ENTER;
  return copy(lock, "DOWNLOAD", pinned(to, bytes), resolve(from, bytes), bytes, stream);
}

unsigned cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  ENTER;
  if (to < from + bytes && from < to + bytes) return refuse(API_CUDA_ERROR_INVALID_VALUE, "a copy overlaps its source");
  return copy(lock, "MEMORY", resolve(to, bytes), resolve(from, bytes), bytes, stream);
}

unsigned cuMemcpyPeerAsync(CUdeviceptr to, CUcontext toContext, CUdeviceptr from, CUcontext fromContext, size_t bytes, CUstream stream) {
  ENTER;
  return copy(lock, "PEER", resolve(to, bytes, gpuOf(toContext)), resolve(from, bytes, gpuOf(fromContext)), bytes, stream);
}
