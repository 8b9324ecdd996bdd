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
#include "kernel.h"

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

// Fills memory that has not been written. It makes a NaN in every floating-point type.
constexpr char poison = '\xff';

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
int gpuOf(CUcontext context);
// The error that has spoilt a GPU's context, or 0. The other GPUs carry on, and may wait for it for ever.
Status &sticky(int gpu = currentGPU());
ledger::Device &account(int gpu);
int driverVersion();      // 12040 for CUDA 12.4
int computeCapability();  // 86 for 8.6
// Explains a mistake on stderr, and returns its status.
Status refuse(Status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

// memory.cpp

// Returns the host's address for device memory of a GPU, or null if it is not all allocated.
char *resolve(CUdeviceptr address, size_t bytes, int gpu = currentGPU());
// Says whether the bytes just outside every allocation are as they were.
bool marginsIntact();

// Sets the bit of a GPU's memory that GPUBENCH_EMULATED_STUCK_BIT names, if that much is allocated.
void stickBit(int gpu);

// scripted.cpp

// Returns a GPU's entry in the list GPUBENCH_EMULATED_<key>, whose last repeats, or else 0.
double scriptedFor(const std::string &key, int gpu);
// These add to the scripted time of the running task, if its rate is scripted. The FLOPs are those in flops.
void chargeBytes(const char *kind, int gpu, double bytes);
void chargeFLOPs(int gpu);
double takeScriptedSeconds();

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
  uint64_t globalBytes, sharedAccesses, bankConflicts, mmas;
};
Counters &counters();
// Adds a kernel's name to the file GPUBENCH_EMULATED_LAUNCHED, the first time that it runs.
void noteLaunch(const Kernel &kernel);

// threads.cpp

// Runs all the blocks of a grid, or all but the last.
Status runGrid(const Kernel &kernel, const Index &grid, unsigned threads, const void *arguments, bool skipLastBlock);
// Ends the running kernel with an error.
[[noreturn]] void failKernel(Status status, const char *instruction, const char *mistake);
extern const Kernel *thisKernel;

// shared.cpp

// Fails the kernel unless these 16 bytes are aligned, and in shared memory.
inline void checkSharedRow(const void *row, const char *instruction) {
  if (row < thisKernel->shared.start || row >= thisKernel->shared.end) {
    failKernel(API_CUDA_ERROR_ILLEGAL_ADDRESS, instruction, "has an address outside shared memory");
  }
  if (reinterpret_cast<size_t>(row) % 16 != 0) {
    failKernel(API_CUDA_ERROR_MISALIGNED_ADDRESS, instruction, "has an address that is not a multiple of 16");
  }
}
// Makes the running kernel's shared memory read as NaN, before the nth block that a launch runs.
void poisonShared(size_t nth);

// copies.cpp

// Forgets the asynchronous copies that have not landed, and says whether there were any.
bool dropPendingCopies();

// matrices.cpp

// Each does the instruction that the running warp has stopped at.
void loadMatrices(bool transposed);
void multiplyMatrices(Stop kind);

// banks.cpp

// Counts one warp-wide access to shared memory. A lane that takes no part has a null address.
void countSharedAccess(const void *const (&addresses)[warpSize], unsigned bytes);
// Counts the accesses that the running warp has logged.
void countLoggedAccesses();

}  // namespace emulator
