// The account of the emulated GPUs: libcuda.so.1 writes it, libnvidia-ml.so.1
// reads it.
//
// The two libraries are opened separately, so the one Ledger lives in libcuda,
// which must:
//   - be linked with -Wl,-soname,libcuda.so.1, the name NVML finds it by;
//   - write GPUBENCH_DEFINE_LEDGER once, at file scope;
//   - describe its devices with device_count, device_name, device_uuid and
//     total_memory_bytes;
//   - call reserve and release on gpubench_emulated_ledger()->devices[i] for
//     device memory, and hold a ledger::Running for as long as a kernel runs.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <mutex>

namespace ledger {

constexpr int max_devices = 16;
constexpr int compute_capability_major = 7;
constexpr int compute_capability_minor = 5;
constexpr int cuda_version = 12000;

inline uint64_t setting(const char* name, uint64_t fallback) {
  const char* text = std::getenv(name);
  return text && *text ? std::strtoull(text, nullptr, 10) : fallback;
}

inline const char* device_name() {
  const char* name = std::getenv("GPUBENCH_EMULATED_NAME");
  return name ? name : "Emulated GPU";
}

inline int device_count() {
  return static_cast<int>(std::min<uint64_t>(setting("GPUBENCH_EMULATED_GPUS", 1), max_devices));
}

inline uint64_t total_memory_bytes() { return setting("GPUBENCH_EMULATED_MEMORY", 16ull << 30); }

inline bool integrated() { return setting("GPUBENCH_EMULATED_INTEGRATED", 0) != 0; }

// Device 1 is GPU-e0e1e2e3-e4e5-e6e7-e8e9-eaebecedee01 in NVML's spelling.
inline std::array<unsigned char, 16> device_uuid(int device) {
  std::array<unsigned char, 16> uuid;
  for (int i = 0; i < 15; i++) uuid[i] = static_cast<unsigned char>(0xe0 + i);
  uuid[15] = static_cast<unsigned char>(device);
  return uuid;
}

inline uint64_t now_ns() {
  auto elapsed = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(elapsed).count();
}

// One device's account. Any thread may use it.
class Device {
 public:
  // Returns false, and takes nothing, when the device has no room.
  bool reserve(uint64_t bytes) {
    std::lock_guard<std::mutex> lock(mutex_);
    if (bytes > total_memory_bytes() - allocated_bytes_) return false;
    allocated_bytes_ += bytes;
    return true;
  }

  void release(uint64_t bytes) {
    std::lock_guard<std::mutex> lock(mutex_);
    allocated_bytes_ -= bytes;
  }

  uint64_t allocated_bytes() {
    std::lock_guard<std::mutex> lock(mutex_);
    return allocated_bytes_;
  }

  // The time in which any kernel ran, one that is running now included.
  uint64_t busy_ns() {
    std::lock_guard<std::mutex> lock(mutex_);
    return finished_ns_ + (running_ > 0 ? now_ns() - busy_since_ns_ : 0);
  }

 private:
  friend class Running;

  std::mutex mutex_;
  uint64_t allocated_bytes_ = 0;
  uint64_t finished_ns_ = 0;
  uint64_t busy_since_ns_ = 0;
  int running_ = 0;
};

// Counts a device as busy for as long as it exists.
class Running {
 public:
  explicit Running(Device& device) : device_(device) {
    std::lock_guard<std::mutex> lock(device_.mutex_);
    if (device_.running_++ == 0) device_.busy_since_ns_ = now_ns();
  }

  ~Running() {
    std::lock_guard<std::mutex> lock(device_.mutex_);
    if (--device_.running_ == 0) device_.finished_ns_ += now_ns() - device_.busy_since_ns_;
  }

  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

 private:
  Device& device_;
};

struct Ledger {
  Device devices[max_devices];
};

}  // namespace ledger

extern "C" __attribute__((visibility("default"))) ledger::Ledger* gpubench_emulated_ledger();

#define GPUBENCH_DEFINE_LEDGER                            \
  extern "C" ledger::Ledger* gpubench_emulated_ledger() { \
    static ledger::Ledger account;                        \
    return &account;                                      \
  }
