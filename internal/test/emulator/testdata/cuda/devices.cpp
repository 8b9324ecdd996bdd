// Initialisation, devices, contexts and injected errors.

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <set>
#include <sstream>
#include <utility>
#include <vector>

#include "emulator.h"

GPUBENCH_DEFINE_LEDGER

struct CUctx_st {
  int gpu;
};

namespace emulator {

std::mutex mutex;

namespace {

std::vector<int> visibleGPUs;  // empty until cuInit succeeds
CUctx_st primary[ledger::max_devices];  // by ordinal
thread_local CUcontext current;
Status injectedFault;
bool peerAccess[ledger::max_devices][ledger::max_devices];

// As in the real driver, the list ends at its first entry that names no GPU.
std::vector<int> findVisibleGPUs() {
  std::vector<int> gpus;
  const char *list = getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) {
    gpus.resize(ledger::device_count());
    std::iota(gpus.begin(), gpus.end(), 0);
    return gpus;
  }
  std::istringstream entries(list);
  for (int gpu; entries >> gpu && gpu >= 0 && gpu < ledger::device_count(); entries.ignore()) gpus.push_back(gpu);
  return gpus;
}

bool isVisible(CUdevice device) { return static_cast<size_t>(device) < visibleGPUs.size(); }

// Returns the status that GPUBENCH_EMULATED_FAIL=FUNCTION:N:STATUS gives to this call.
Status injected(const char *function) {
  static const char *rule = getenv("GPUBENCH_EMULATED_FAIL");
  static long calls;
  char name[64];
  long nth;
  Status status;
  if (rule == nullptr) return API_CUDA_SUCCESS;
  if (sscanf(rule, "%63[^:]:%ld:%u", name, &nth, &status) != 3) {
    return refuse(API_CUDA_ERROR_UNKNOWN, "GPUBENCH_EMULATED_FAIL is not FUNCTION:N:STATUS");
  }
  const std::string symbol = function;
  return symbol.substr(0, symbol.find('_')) == name && ++calls == nth ? status : Status{API_CUDA_SUCCESS};
}

bool isSticky(Status status) {
  return status == API_CUDA_ERROR_ECC_UNCORRECTABLE || status == API_CUDA_ERROR_ILLEGAL_ADDRESS ||
         status == API_CUDA_ERROR_LAUNCH_TIMEOUT || status == API_CUDA_ERROR_ASSERT ||
         status == API_CUDA_ERROR_CONTAINED || status == API_CUDA_ERROR_TENSOR_MEMORY_LEAK ||
         status == API_CUDA_ERROR_MPS_CLIENT_TERMINATED || status == API_CUDA_ERROR_EXTERNAL_DEVICE ||
         (status >= API_CUDA_ERROR_HARDWARE_STACK_ERROR && status <= API_CUDA_ERROR_LAUNCH_FAILED);
}

}  // namespace

Status admit(const char *function, Need need) {
  if (visibleGPUs.empty()) return API_CUDA_ERROR_NOT_INITIALIZED;
  if (need == Need::context) {
    if (current == nullptr) return refuse(API_CUDA_ERROR_INVALID_CONTEXT, "%s on a thread with no context", function);
    if (sticky()) return sticky();
    if (const Status refused = admitToCapture(function)) return refused;
  }
  const Status status = injected(function);
  if (!isSticky(status) || current == nullptr) return status;
  if (strcmp(function, "cuLaunchKernel") != 0 && strcmp(function, "cuGraphLaunch") != 0) return sticky() = status;
  injectedFault = status;
  return API_CUDA_SUCCESS;
}

Status takeInjectedFault() { return std::exchange(injectedFault, API_CUDA_SUCCESS); }

int currentGPU() { return current->gpu; }

int gpuOf(CUcontext context) { return context->gpu; }

int gpuAt(int ordinal) { return isVisible(ordinal) ? visibleGPUs[ordinal] : -1; }

Status &sticky(int gpu) {
  static Status errors[ledger::max_devices];
  return errors[gpu];
}

ledger::Device &account(int gpu) { return gpubench_emulated_ledger()->devices[gpu]; }

int driverVersion() { return ledger::setting("GPUBENCH_EMULATED_CUDA_VERSION", ledger::cuda_version); }

int computeCapability() {
  return ledger::setting("GPUBENCH_EMULATED_COMPUTE",
                         10 * ledger::compute_capability_major + ledger::compute_capability_minor);
}

Status refuse(Status status, const char *format, ...) {
  char reason[256];
  va_list values;
  va_start(values, format);
  vsnprintf(reason, sizeof reason, format, values);
  va_end(values);
  fprintf(stderr, "emulated GPU: %s\n", reason);
  return status;
}

}  // namespace emulator

using namespace emulator;

#define ENTER_DEVICE(device)     \
  ENTER_WITH(Need::initialised); \
  if (!isVisible(device)) return API_CUDA_ERROR_INVALID_DEVICE

unsigned cuDriverGetVersion(int *version) {
  *version = driverVersion();
  return API_CUDA_SUCCESS;
}

unsigned cuGetErrorString(unsigned status, const char **text) {
  switch (status) {
    case API_CUDA_ERROR_OUT_OF_MEMORY:
      *text = "out of memory";
      return API_CUDA_SUCCESS;
    case API_CUDA_ERROR_ILLEGAL_ADDRESS:
      *text = "an illegal memory access was encountered";
      return API_CUDA_SUCCESS;
  }
#define NAME_STATUS(name, value)                  \
  if (status == value) {                          \
    *text = #name;                                \
    return API_CUDA_SUCCESS;                      \
  }
  API_CONSTANTS(NAME_STATUS)
  *text = nullptr;
  return API_CUDA_ERROR_INVALID_VALUE;
}

unsigned cuInit(unsigned flags) {
  const Lock lock(mutex);
  if (flags != 0) return API_CUDA_ERROR_INVALID_VALUE;
  if (const Status status = injected(__func__)) return status;
  const std::vector<int> listed = findVisibleGPUs();
  if (std::set<int>(listed.begin(), listed.end()).size() < listed.size()) return API_CUDA_ERROR_INVALID_DEVICE;
  visibleGPUs = listed;
  return visibleGPUs.empty() ? API_CUDA_ERROR_NO_DEVICE : API_CUDA_SUCCESS;
}

unsigned cuDeviceGetCount(int *count) {
  ENTER_WITH(Need::initialised);
  *count = visibleGPUs.size();
  return API_CUDA_SUCCESS;
}

unsigned cuDeviceGet(CUdevice *device, int ordinal) {
  ENTER_DEVICE(ordinal);
  *device = ordinal;
  return API_CUDA_SUCCESS;
}

unsigned cuDeviceGetName(char *name, int size, CUdevice device) {
  ENTER_DEVICE(device);
  if (size <= 0) return API_CUDA_ERROR_INVALID_VALUE;
  snprintf(name, size, "%s", ledger::device_name());
  return API_CUDA_SUCCESS;
}

unsigned cuDeviceGetUuid(CUuuid_st *uuid, CUdevice device) {
  ENTER_DEVICE(device);
  memcpy(uuid, ledger::device_uuid(visibleGPUs[device]).data(), UUID_BYTES);
  return API_CUDA_SUCCESS;
}

unsigned cuDeviceGetAttribute(int *value, unsigned which, CUdevice device) {
  ENTER_DEVICE(device);
  switch (which) {
    case API_CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
      *value = 1000 * ledger::setting("GPUBENCH_EMULATED_CLOCK_MHZ", 1500);
      return API_CUDA_SUCCESS;
    case API_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
      *value = 1000 * ledger::setting("GPUBENCH_EMULATED_MEMORY_CLOCK_MHZ", 0);
      return API_CUDA_SUCCESS;
    case API_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
      *value = 256;
      return API_CUDA_SUCCESS;
    case API_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      *value = ledger::setting("GPUBENCH_EMULATED_MULTIPROCESSORS", 1);
      return API_CUDA_SUCCESS;
    case API_CU_DEVICE_ATTRIBUTE_INTEGRATED:
      *value = ledger::integrated();
      return API_CUDA_SUCCESS;
    case API_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      *value = computeCapability() / 10;
      return API_CUDA_SUCCESS;
    case API_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      *value = computeCapability() % 10;
      return API_CUDA_SUCCESS;
  }
  return refuse(API_CUDA_ERROR_INVALID_VALUE, "attribute %u is not emulated", which);
}

unsigned cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) {
  ENTER_DEVICE(device);
  *bytes = ledger::total_memory_bytes();
  return API_CUDA_SUCCESS;
}

unsigned cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ENTER_DEVICE(device);
  if (visibleGPUs[device] < static_cast<int>(ledger::setting("GPUBENCH_EMULATED_TAKEN", 0))) {
    return API_CUDA_ERROR_DEVICE_UNAVAILABLE;
  }
  primary[device].gpu = visibleGPUs[device];
  *context = &primary[device];
  return sticky(visibleGPUs[device]);
}

unsigned cuCtxSetCurrent(CUcontext context) {
  ENTER_WITH(Need::initialised);
  if (context != nullptr && (context < primary || context >= primary + visibleGPUs.size())) {
    return refuse(API_CUDA_ERROR_INVALID_CONTEXT, "a context that the driver did not make");
  }
  current = context;
  return API_CUDA_SUCCESS;
}

unsigned cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  ENTER_DEVICE(device);
  if (!isVisible(peer)) return API_CUDA_ERROR_INVALID_DEVICE;
  *can = device != peer && ledger::setting("GPUBENCH_EMULATED_PEER_ACCESS", 1) != 0;
  return API_CUDA_SUCCESS;
}

unsigned cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  ENTER;
  if (flags != 0 || peer == current) return API_CUDA_ERROR_INVALID_VALUE;
  return std::exchange(peerAccess[currentGPU()][peer->gpu], true) ? API_CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : API_CUDA_SUCCESS;
}

unsigned cuCtxDisablePeerAccess(CUcontext peer) {
  ENTER;
  return std::exchange(peerAccess[currentGPU()][peer->gpu], false) ? API_CUDA_SUCCESS : API_CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}
