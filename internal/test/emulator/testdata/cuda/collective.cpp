// What the stand-in for NCCL asks of the emulated driver.

#include "../nccl/collective.h"

#include <cstdlib>

#include "emulator.h"

using namespace emulator;

unsigned gpubench_emulated_sum(const std::vector<Contribution> &ranks, size_t count, std::shared_ptr<bool> aborted) {
  ENTER;
  std::vector<CUstream> streams;
  std::vector<float *> buffers;
  for (const Contribution &rank : ranks) {
    const int gpu = gpuAt(rank.ordinal);
    streams.push_back(static_cast<CUstream>(rank.stream));
    if (const Status status = checkStream(streams.back(), gpu)) return status;
    if (sticky(gpu)) return sticky(gpu);
    buffers.push_back(reinterpret_cast<float *>(resolve(reinterpret_cast<CUdeviceptr>(rank.buffer), count * sizeof(float), gpu)));
    if (buffers.back() == nullptr) return refuse(API_CUDA_ERROR_INVALID_VALUE, "an all-reduce leaves its GPU's memory");
  }
  const char *setting = getenv("GPUBENCH_EMULATED_LINK");
  const std::string link = setting ? setting : "";
  if (link == "lossy") buffers.pop_back();
  const Work sum = [=](Lock &) {
    for (size_t i = 0; i < count; i++) {
      float total = 0;
      for (const float *buffer : buffers) total += buffer[i];
      for (float *buffer : buffers) buffer[i] = total;
    }
    chargeBytes("SUM", 0, count * sizeof(float) * 2.0 * (streams.size() - 1) / streams.size());
    return API_CUDA_SUCCESS;
  };
  meet(streams, link == "stuck" ? nullptr : sum, aborted);
  return API_CUDA_SUCCESS;
}

void gpubench_emulated_abort(bool &aborted) {
  const Lock lock(mutex);
  aborted = true;
  wake();
}

unsigned gpubench_emulated_status(const char *function) {
  const Lock lock(mutex);
  return admit(function, Need::initialised);
}
