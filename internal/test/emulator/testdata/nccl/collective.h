// What the emulated libcuda.so.1 does for the stand-in for NCCL.
#pragma once

#include <memory>
#include <vector>

// One GPU's part in an all-reduce.
struct Contribution {
  int ordinal;
  void *buffer, *stream;
};

#pragma GCC visibility push(default)

// Queues a sum in place, and returns a CUDA status. If a GPU fails, the others wait until the flag is set.
unsigned gpubench_emulated_sum(const std::vector<Contribution> &ranks, size_t count, std::shared_ptr<bool> aborted);
void gpubench_emulated_abort(bool &aborted);
// The status that GPUBENCH_EMULATED_FAIL gives to this call.
unsigned gpubench_emulated_status(const char *function);

#pragma GCC visibility pop
