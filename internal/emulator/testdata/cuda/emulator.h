// An emulated libcuda.so.1, for tests. It is stricter than the real one, so
// that mistakes which a GPU would let pass now and then fail here every time.
#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "../nvml/ledger.h"
#include "api.h"

#define DECLARE_FUNCTION(symbol, parameters, arguments) \
  extern "C" __attribute__((visibility("default"))) unsigned symbol parameters;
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
// The error that has spoilt the process, or 0.
extern Status sticky;
// The GPU of the calling thread's context, numbered as NVML does.
int currentGPU();
ledger::Device &account(int gpu);
int computeCapability();  // 86 for 8.6
// Explains a mistake on stderr, and returns its status.
Status refuse(Status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

// memory.cpp

// Returns the host's address for device memory of the current GPU, or null if it is not all allocated.
char *resolve(CUdeviceptr address, size_t bytes);
// Says whether the bytes just outside every allocation are as they were.
bool marginsIntact();

// streams.cpp

// Defers work, which runs with the lock held, until something polls or waits for it.
Status enqueue(Lock &lock, CUstream stream, std::function<Status(Lock &)> work);
// Waits for all of the current GPU's work.
void drain(Lock &lock);

// threads.cpp

struct Kernel;
struct Index;
const Kernel *findKernel(const std::string &name);
Status runGrid(const Kernel &kernel, const Index &grid, unsigned threads, const void *arguments);

}  // namespace emulator
