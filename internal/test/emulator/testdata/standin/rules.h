// What the stand-ins for cuDNN and cuBLASLt share: the emulated driver, and scripted faults.
//
// Each one's variable is "on", or a list of rules such as "1=wrong,0=slow":
//
//   0, 1 or all = wrong      the last elements of that algorithm's result are off
//                 idle       it writes nothing
//                 rounding   it rounds to TF32 even where that is forbidden
//                 failing    it is offered, and then gives an error
//                 declining  it is offered, and then not supported
//                 greedy     it wants a terabyte of workspace
//                 slow       it takes 10 ms more
//   create=failing           there is no handle to be had
//   version=aborting         the first call ends the process, as when a sibling library is missing
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <thread>
#include <vector>

// In the emulated libcuda.so.1.
struct CUstream_st;
extern "C" void *gpubench_emulated_host_address(const void *address, size_t bytes);
extern "C" bool gpubench_emulated_stream_is_live(CUstream_st *stream);
extern "C" unsigned gpubench_emulated_host_work(CUstream_st *stream, std::function<void()> work);
extern "C" void gpubench_emulated_did(double flops, bool half, bool tf32);
extern "C" unsigned cuDeviceGetAttribute(int *value, unsigned attribute, int device);

namespace standin {

inline long setting(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

inline bool aligned(const void *address, size_t bytes) { return reinterpret_cast<uintptr_t>(address) % bytes == 0; }

inline int computeMajor() {
  constexpr unsigned computeCapabilityMajor = 75;
  int major = 0;
  cuDeviceGetAttribute(&major, computeCapabilityMajor, 0);
  return major;
}

inline bool hasTF32(int computeMajor) { return computeMajor >= 8 && setting("NVIDIA_TF32_OVERRIDE", 1) != 0; }

struct Rules {
  const char *variable;

  bool has(const std::string &rule) const {
    const char *rules = getenv(variable);
    return rules && ("," + std::string(rules) + ",").find("," + rule + ",") != std::string::npos;
  }

  bool is(unsigned algorithm, const std::string &how) const {
    return has("all=" + how) || has(std::to_string(algorithm) + "=" + how);
  }

  // Starts an algorithm's work, and says whether it is to go on.
  bool begin(unsigned algorithm, void *workspace, size_t bytes) const {
    if (is(algorithm, "slow")) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (is(algorithm, "idle")) return false;
    if (bytes > 0) memset(workspace, 0xff, bytes);  // NaNs, in whatever else lives there
    return true;
  }

  // The error grows with the result, so that no precision's tolerance hides it.
  void spoil(unsigned algorithm, std::span<double> sums) const {
    if (!is(algorithm, "wrong")) return;
    double error = 1;
    for (const double sum : sums) error = std::max(error, std::abs(sum) / 4);
    for (double &sum : sums.last(std::min<size_t>(sums.size(), 32))) sum += error;
  }
};

}  // namespace standin
