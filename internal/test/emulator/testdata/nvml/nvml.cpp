// An emulated libnvidia-ml.so.1, for tests only. It reports the busy time and
// allocations of the emulated libcuda.so.1 in the same process (ledger.h), and
// whatever a test scripts (script.h). A call without a successful Init, or with
// a handle that it did not give out, aborts the process. Like the real library,
// it refuses a struct of the wrong version, a null pointer and an unknown enum.
#include <dlfcn.h>
#include <unistd.h>

#include <bit>
#include <cstdio>
#include <cstring>
#include <optional>
#include <vector>

#ifndef NVML_API_VERSION  // Defined when a test has put the real header first.
#include "api.h"
#endif
#include "ledger.h"
#include "script.h"

struct nvmlDevice_st {
  int index, ordinal;
  bool lost;
  uint64_t window_start_ns, busy_at_start_ns;
  unsigned int utilization_percent;
  std::map<std::string, std::string> undelivered_processes;
};

struct nvmlGpmSample_st {
  nvmlDevice_st* device;
  uint64_t taken_ns;
};

namespace {

constexpr uint64_t utilization_window_ns = 1'000'000'000 / 6;

// Only the first packs the struct's size with its number. A test holds all three to nvml.h.
constexpr unsigned int memory_version = sizeof(nvmlMemory_v2_t) | 2u << 24;
constexpr unsigned int gpm_support_version = 1;
constexpr unsigned int gpm_metrics_version = 1;

std::mutex mutex;
int starts;
Script script;
nvmlDevice_st devices[ledger::max_devices];

void require(bool condition, const char* misuse) {
  if (condition) return;
  std::fprintf(stderr, "emulated NVML: %s\n", misuse);
  std::abort();
}

// Handles are pointers in NVIDIA's header, and structs of one pointer in go-nvml's copy of it.
nvmlDevice_st* pointer(nvmlDevice_t device) { return std::bit_cast<nvmlDevice_st*>(device); }
nvmlGpmSample_st* pointer(nvmlGpmSample_t sample) { return std::bit_cast<nvmlGpmSample_st*>(sample); }

// Null until the process loads libcuda, before which nothing has used a device.
ledger::Device* account(const nvmlDevice_st& device) {
  static ledger::Ledger* shared;
  if (!shared) {
    void* cuda = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void* accessor = cuda ? dlsym(cuda, "gpubench_emulated_ledger") : nullptr;
    if (!accessor) return nullptr;
    shared = reinterpret_cast<decltype(&gpubench_emulated_ledger)>(accessor)();
  }
  return &shared->devices[device.ordinal];
}

uint64_t busy_ns(const nvmlDevice_st& device) {
  ledger::Device* shared = account(device);
  return shared ? shared->busy_ns() : 0;
}

// The busy share of the last whole window, as a real GPU gives it.
unsigned int utilization_percent(nvmlDevice_st& device) {
  uint64_t busy = busy_ns(device), now = ledger::now_ns();
  uint64_t elapsed = now - device.window_start_ns;
  if (elapsed >= utilization_window_ns) {
    uint64_t percent = (100 * (busy - device.busy_at_start_ns) + elapsed / 2) / elapsed;
    device.utilization_percent = std::min<uint64_t>(percent, 100);
    device.window_start_ns = now;
    device.busy_at_start_ns = busy;
  }
  return device.utilization_percent;
}

nvmlReturn_t status_of(const std::string& answer) {
  return answer[0] == '!' ? static_cast<nvmlReturn_t>(std::atoi(&answer[1])) : NVML_SUCCESS;
}

nvmlReturn_t copy_text(const std::string& text, char* buffer, unsigned int length) {
  if (!buffer) return NVML_ERROR_INVALID_ARGUMENT;
  if (text.size() >= length) return NVML_ERROR_INSUFFICIENT_SIZE;
  std::strcpy(buffer, text.c_str());
  return NVML_SUCCESS;
}

// Holds the library's lock for one call, which must follow a successful Init.
struct Call {
  std::lock_guard<std::mutex> lock{mutex};
  Call() { require(starts > 0, "a call without a successful nvmlInit_v2"); }
};

struct DeviceCall : Call {
  nvmlDevice_st& device;

  explicit DeviceCall(nvmlDevice_t given) : device(checked(pointer(given))) {}

  static nvmlDevice_st& checked(nvmlDevice_st* handle) {
    require(handle >= devices && handle < devices + ledger::device_count(), "a bad device handle");
    return *handle;
  }

  nvmlReturn_t text(const char* key, const std::string& fallback, std::string* answer) {
    if (device.lost) return NVML_ERROR_GPU_IS_LOST;
    *answer = script.next(key, device.index);
    if (answer->empty()) *answer = fallback;
    nvmlReturn_t status = answer->empty() ? NVML_ERROR_NOT_SUPPORTED : status_of(*answer);
    device.lost = status == NVML_ERROR_GPU_IS_LOST;
    return status;
  }

  template <typename T>
  nvmlReturn_t number(const char* key, T* value, std::optional<uint64_t> fallback = {}) {
    if (!value) return NVML_ERROR_INVALID_ARGUMENT;
    std::string answer;
    nvmlReturn_t status = text(key, fallback ? std::to_string(*fallback) : "", &answer);
    if (status == NVML_SUCCESS) *value = static_cast<T>(std::strtoull(answer.c_str(), nullptr, 0));
    return status;
  }

  nvmlReturn_t memory(nvmlMemory_v2_t* memory) {
    ledger::Device* shared = account(device);
    nvmlReturn_t status = number("MEMORY_USED", &memory->used, shared ? shared->allocated_bytes() : 0);
    if (status == NVML_SUCCESS) status = number("MEMORY_RESERVED", &memory->reserved, 0);
    if (status != NVML_SUCCESS) return status;
    memory->total = ledger::total_memory_bytes();
    memory->free = memory->total - memory->reserved - memory->used;
    return NVML_SUCCESS;
  }

  nvmlReturn_t processes(const char* key, const std::string& fallback, unsigned int* count, nvmlProcessInfo_t* infos) {
    if (!count || (*count > 0 && !infos)) return NVML_ERROR_INVALID_ARGUMENT;
    // A caller that had too little room asks again, and must get the same answer.
    std::string& answer = device.undelivered_processes[key];
    if (answer.empty()) {
      std::string scripted;
      nvmlReturn_t status = text(key, fallback, &scripted);
      if (status != NVML_SUCCESS) return status;
      answer = scripted;
    }
    std::vector<nvmlProcessInfo_t> listed;
    nvmlProcessInfo_t info{};
    info.gpuInstanceId = info.computeInstanceId = ~0u;  // As without MIG.
    int length = 0;
    for (const char* rest = answer.c_str(); std::sscanf(rest, "%u:%llu%n", &info.pid, &info.usedGpuMemory, &length) == 2;
         rest += length) {
      listed.push_back(info);  // The "+" between two is read as the next id's sign.
    }
    bool fits = listed.size() <= *count;
    *count = listed.size();
    if (!fits) return NVML_ERROR_INSUFFICIENT_SIZE;
    size_t entry_bytes = ledger::setting("GPUBENCH_EMULATED_NVML_PROCESS_BYTES", sizeof info);
    require(entry_bytes >= sizeof info, "PROCESS_BYTES is less than an entry");
    char* entry = reinterpret_cast<char*>(infos);
    for (const nvmlProcessInfo_t& process : listed) {
      std::memset(entry, 0, entry_bytes);
      std::memcpy(entry, &process, sizeof process);
      entry += entry_bytes;
    }
    answer.clear();
    return NVML_SUCCESS;
  }
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

nvmlReturn_t nvmlInit_v2() {
  std::lock_guard<std::mutex> lock(mutex);
  nvmlReturn_t status = status_of(script.next("INIT", 0));
  if (status != NVML_SUCCESS || starts++ > 0) return status;
  for (int index = 0; index < ledger::device_count(); index++) {
    std::string order = script.next("ORDER", index);
    nvmlDevice_st& device = devices[index] = {};
    device.index = index;
    device.ordinal = order.empty() ? index : std::atoi(order.c_str());
    require(device.ordinal >= 0 && device.ordinal < ledger::device_count(), "ORDER names no device");
    device.busy_at_start_ns = busy_ns(device);
    device.window_start_ns = ledger::now_ns();
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown() {
  Call call;
  starts--;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char* version, unsigned int length) {
  Call call;
  std::string answer = script.next("DRIVER", 0);
  if (status_of(answer) != NVML_SUCCESS) return status_of(answer);
  return copy_text(answer.empty() ? "emulated" : answer, version, length);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int* version) {
  Call call;
  if (!version) return NVML_ERROR_INVALID_ARGUMENT;
  *version = ledger::setting("GPUBENCH_EMULATED_CUDA_VERSION", ledger::cuda_version);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned int* count) {
  Call call;
  if (!count) return NVML_ERROR_INVALID_ARGUMENT;
  *count = ledger::device_count();
  return status_of(script.next("COUNT", 0));
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned int index, nvmlDevice_t* device) {
  Call call;
  if (!device || index >= static_cast<unsigned int>(ledger::device_count())) return NVML_ERROR_INVALID_ARGUMENT;
  if (devices[index].lost) return NVML_ERROR_GPU_IS_LOST;
  nvmlReturn_t status = status_of(script.next("HANDLE", index));
  if (status == NVML_SUCCESS) *device = std::bit_cast<nvmlDevice_t>(&devices[index]);
  return status;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned int length) {
  std::string answer;
  nvmlReturn_t status = DeviceCall(device).text("NAME", ledger::device_name(), &answer);
  return status == NVML_SUCCESS ? copy_text(answer, name, length) : status;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned int length) {
  DeviceCall call(device);
  if (call.device.lost) return NVML_ERROR_GPU_IS_LOST;
  auto bytes = ledger::device_uuid(call.device.ordinal);
  std::string text = "GPU";
  for (int i = 0; i < 16; i++) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += "0123456789abcdef"[bytes[i] >> 4];
    text += "0123456789abcdef"[bytes[i] & 15];
  }
  return copy_text(text, uuid, length);
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int* major, int* minor) {
  DeviceCall call(device);
  if (call.device.lost) return NVML_ERROR_GPU_IS_LOST;
  if (!major || !minor) return NVML_ERROR_INVALID_ARGUMENT;
  int capability = ledger::setting("GPUBENCH_EMULATED_COMPUTE",
                                   10 * ledger::compute_capability_major + ledger::compute_capability_minor);
  *major = capability / 10;
  *minor = capability % 10;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* rates) {
  DeviceCall call(device);
  if (!rates) return NVML_ERROR_INVALID_ARGUMENT;
  rates->memory = 0;
  return call.number("UTILIZATION", &rates->gpu, utilization_percent(call.device));
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  if (!memory) return NVML_ERROR_INVALID_ARGUMENT;
  nvmlMemory_v2_t parts{};
  nvmlReturn_t status = DeviceCall(device).memory(&parts);
  *memory = {parts.total, parts.free, parts.used + parts.reserved};
  return status;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  DeviceCall call(device);
  if (!memory) return NVML_ERROR_INVALID_ARGUMENT;
  if (memory->version != memory_version) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  return call.memory(memory);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned int* milliwatts) {
  return DeviceCall(device).number("POWER_MW", milliwatts);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned int* milliwatts) {
  return DeviceCall(device).number("POWER_LIMIT_MW", milliwatts);
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t device, unsigned int* milliwatts) {
  return DeviceCall(device).number("DEFAULT_POWER_LIMIT_MW", milliwatts);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long* millijoules) {
  return DeviceCall(device).number("ENERGY_MJ", millijoules);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor, unsigned int* celsius) {
  DeviceCall call(device);
  return sensor == NVML_TEMPERATURE_GPU ? call.number("TEMPERATURE", celsius) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t clock, unsigned int* megahertz) {
  DeviceCall call(device);
  if (clock >= NVML_CLOCK_COUNT) return NVML_ERROR_INVALID_ARGUMENT;
  return clock == NVML_CLOCK_SM ? call.number("SM_CLOCK", megahertz) : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t clock, unsigned int* megahertz) {
  DeviceCall call(device);
  if (clock >= NVML_CLOCK_COUNT) return NVML_ERROR_INVALID_ARGUMENT;
  return clock == NVML_CLOCK_SM ? call.number("MAX_SM_CLOCK", megahertz) : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned int* kibibytes) {
  DeviceCall call(device);
  if (counter > NVML_PCIE_UTIL_RX_BYTES) return NVML_ERROR_INVALID_ARGUMENT;
  return call.number(counter == NVML_PCIE_UTIL_TX_BYTES ? "PCIE_TX_KIB" : "PCIE_RX_KIB", kibibytes);
}

nvmlReturn_t nvmlDeviceGetNumGpuCores(nvmlDevice_t device, unsigned int* cores) {
  return DeviceCall(device).number("CORES", cores);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long* reasons) {
  return DeviceCall(device).number("CLOCK_REASONS", reasons);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long* reasons) {
  return DeviceCall(device).number("CLOCK_REASONS", reasons);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned int* count, nvmlProcessInfo_t* infos) {
  DeviceCall call(device);
  ledger::Device* shared = account(call.device);
  uint64_t held = shared ? shared->allocated_bytes() : 0;
  std::string own = held ? std::to_string(getpid()) + ":" + std::to_string(held) : "none";
  return call.processes("PROCESSES", own, count, infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned int* count, nvmlProcessInfo_t* infos) {
  return DeviceCall(device).processes("GRAPHICS_PROCESSES", "none", count, infos);
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t* support) {
  DeviceCall call(device);
  if (!support) return NVML_ERROR_INVALID_ARGUMENT;
  if (support->version != gpm_support_version) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  if (call.device.lost) return NVML_ERROR_GPU_IS_LOST;
  support->isSupportedDevice = Script::has("SM_ACTIVITY", call.device.index);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample) {
  Call call;
  if (!sample) return NVML_ERROR_INVALID_ARGUMENT;
  *sample = std::bit_cast<nvmlGpmSample_t>(new nvmlGpmSample_st{});
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
  Call call;
  if (!pointer(sample)) return NVML_ERROR_INVALID_ARGUMENT;
  delete pointer(sample);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
  DeviceCall call(device);
  if (!pointer(sample)) return NVML_ERROR_INVALID_ARGUMENT;
  if (!Script::has("SM_ACTIVITY", call.device.index)) return NVML_ERROR_NOT_SUPPORTED;
  *pointer(sample) = {&call.device, ledger::now_ns()};
  return call.device.lost ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* request) {
  if (!request) return NVML_ERROR_INVALID_ARGUMENT;
  if (request->version != gpm_metrics_version) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  if (!pointer(request->sample1) || !pointer(request->sample2) || request->numMetrics > NVML_GPM_METRIC_MAX) {
    return NVML_ERROR_INVALID_ARGUMENT;
  }
  const nvmlGpmSample_st &earlier = *pointer(request->sample1), &later = *pointer(request->sample2);
  DeviceCall call(std::bit_cast<nvmlDevice_t>(later.device));
  require(earlier.device == later.device && earlier.taken_ns + 100'000'000 < later.taken_ns,
          "counters must be one GPU's, in order, and over 100 ms apart");
  for (unsigned int i = 0; i < request->numMetrics; i++) {
    nvmlGpmMetric_t& metric = request->metrics[i];
    bool sm = metric.metricId == NVML_GPM_METRIC_SM_UTIL;
    require(sm || metric.metricId == NVML_GPM_METRIC_ANY_TENSOR_UTIL, "a metric that is not emulated");
    metric.nvmlReturn = call.number(sm ? "SM_ACTIVITY" : "TENSOR_ACTIVITY", &metric.value);
  }
  return NVML_SUCCESS;
}

#include "health.h"

}  // extern "C"
#pragma GCC visibility pop
