// An emulated libcuda.so.1, for tests. It is stricter than the real one, so
// that mistakes which a GPU would let pass now and then fail here every time.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "../nvml/ledger.h"
#include "api.h"

#define EXPORTED extern "C" __attribute__((visibility("default")))
#define DECLARE_FUNCTION(symbol, parameters, arguments) EXPORTED unsigned symbol parameters;
API_FUNCTIONS(DECLARE_FUNCTION)

// Begin each entry point: they take the lock, and return if the call is not to go on.
#define ENTER_WITH(need) \
  Lock lock(mutex);      \
  if (const Status refused = admit(__func__, need)) return refused
#define ENTER ENTER_WITH(Need::context)

namespace emulator {

using Status = unsigned;
using Lock = std::unique_lock<std::mutex>;

// Guards all state but that of the running kernel.
extern std::mutex mutex;

// devices.cpp

enum class Need { initialised, context };
Status admit(const char *function, Need need);
// The error injected into this launch that only shows once it runs, or 0.
Status takeInjectedFault();
// The GPU of the calling thread's context, and that of a CUDA ordinal, numbered as NVML does.
int currentGPU();
int gpuAt(int ordinal);
// The error that has spoilt a GPU's context, or 0. The other GPUs carry on, and may wait for it for ever.
Status &sticky(int gpu = currentGPU());
ledger::Device &account(int gpu);
int computeCapability();  // 86 for 8.6
// Explains a mistake on stderr, and returns its status.
Status refuse(Status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

// memory.cpp

// Returns the host's address for device memory of a GPU, or null if it is not all allocated.
char *resolve(CUdeviceptr address, size_t bytes, int gpu = currentGPU());
// Says whether the bytes just outside every allocation are as they were.
bool marginsIntact();

// streams.cpp

// Work runs with the lock held.
using Work = std::function<Status(Lock &)>;
// Defers work until something polls or waits for it, or adds it to the stream's capture.
Status enqueue(Lock &lock, CUstream stream, Work work);
// Waits for all of the current GPU's work.
void drain(Lock &lock);
Status checkStream(CUstream stream, int gpu = currentGPU());
// Queues work that runs once, when all these streams have reached it, and holds them until then.
// If one's GPU has failed, or there is no work, they wait until the flag is set and wake is called.
void meet(const std::vector<CUstream> &streams, Work work, std::shared_ptr<const bool> aborted);
void wake();

// graphs.cpp

// Refuses a call that is not allowed while this thread captures, and spoils the capture.
Status admitToCapture(const char *function);
// Takes the work, and returns true, if this thread is capturing the stream.
bool capture(CUstream stream, Work &work);
// Counts a kernel that has been queued or captured.
void countKernel(CUstream stream);

// counters.cpp

// As in Counts of package emulator.
struct Counters {
  uint64_t kernels, graphLaunches, graphKernels, uploadedBytes, waits;
};
Counters &counters();

// threads.cpp

struct Kernel;
struct Index;
const Kernel *findKernel(const std::string &name);
Status runGrid(const Kernel &kernel, const Index &grid, unsigned threads, const void *arguments);

}  // namespace emulator
