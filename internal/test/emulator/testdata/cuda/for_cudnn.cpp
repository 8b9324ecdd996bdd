// What the stand-in for cuDNN needs of the driver.

#include "emulator.h"

// Returns the host's address for memory of the calling thread's GPU, or null.
EXPORTED void *gpubench_emulated_host_address(const void *address, size_t bytes) {
  const emulator::Lock lock(emulator::mutex);
  if (emulator::admit(__func__, emulator::Need::context)) return nullptr;
  return emulator::resolve(reinterpret_cast<CUdeviceptr>(address), bytes);
}

EXPORTED bool gpubench_emulated_stream_is_live(CUstream stream) {
  const emulator::Lock lock(emulator::mutex);
  return emulator::checkStream(stream) == API_CUDA_SUCCESS;
}

// Queues work on a stream, as a kernel is.
EXPORTED unsigned gpubench_emulated_host_work(CUstream stream, std::function<void()> work) {
  using namespace emulator;
  ENTER;
  return enqueue(lock, stream, [work, gpu = currentGPU()](Lock &held) -> Status {
    const ledger::Running busy(account(gpu));
    held.unlock();
    work();
    held.lock();
    chargeFLOPs(gpu);
    return API_CUDA_SUCCESS;
  });
}

// Such work may say how much arithmetic it has done, for the scripted rates.
EXPORTED void gpubench_emulated_did(double flops, bool half, bool tf32) {
  emulator::flops[half ? emulator::halfFLOPs : tf32 ? emulator::tf32FLOPs : emulator::fp32FLOPs] += flops;
}
