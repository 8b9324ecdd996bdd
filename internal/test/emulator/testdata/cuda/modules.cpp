// Modules and launches. The PTX is not run: it says which kernels exist and
// what they take, and the same source, compiled for the host, runs instead.

#include <fnmatch.h>

#include <cstring>
#include <map>
#include <sstream>
#include <thread>
#include <vector>

#include "emulator.h"

using namespace emulator;

struct CUfunc_st {
  int gpu;
  const Kernel *kernel;
  size_t argumentBytes;
  unsigned maxThreads;
  bool broken;
};

struct CUmod_st {
  int gpu;
  std::map<std::string, CUfunc_st> functions;
};

namespace {

constexpr size_t maxStaticSharedBytes = 48 << 10, maxArgumentBytes = 4096;

std::multimap<std::string, Kernel> &compiledKernels() {
  static auto &kernels = *new std::multimap<std::string, Kernel>;
  return kernels;
}

// Variants for several targets may share a name. This returns the newest that is no newer than the PTX.
const Kernel *findKernel(const std::string &name, unsigned target) {
  const Kernel *newest = nullptr;
  for (auto [at, end] = compiledKernels().equal_range(name); at != end; ++at) {
    const Kernel &kernel = at->second;
    if (kernel.target <= target && (newest == nullptr || kernel.target > newest->target)) newest = &kernel;
  }
  return newest;
}

// Says whether a name matches one of the patterns, parted by commas, in an environment variable.
bool isListed(const std::string &name, const char *variable) {
  const char *list = getenv(variable);
  std::istringstream patterns(list == nullptr ? "" : list);
  for (std::string pattern; getline(patterns, pattern, ',');) {
    if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0) return true;
  }
  return false;
}

struct SharedVariable {
  std::string name;
  size_t alignment, bytes;
};

// Reads the declarations such as ".shared .align 16 .b8 name[4096];", whether in a kernel or outside.
std::vector<SharedVariable> sharedVariables(const std::string &ptx) {
  std::vector<SharedVariable> variables;
  const char *marker = ".shared .align ";
  for (size_t at = ptx.find(marker); at != std::string::npos; at = ptx.find(marker, at + 1)) {
    const std::string declaration = ptx.substr(at, ptx.find(';', at) - at);
    char name[1024];
    size_t alignment, bits, count = 1;
    if (sscanf(declaration.c_str(), ".shared .align %zu .%*c%zu %1023[^[][%zu", &alignment, &bits, name, &count) >= 3) {
      variables.push_back({name, alignment, bits / 8 * count});
    }
  }
  return variables;
}

// Adds up the variables that a kernel's PTX names.
size_t staticSharedBytes(const std::vector<SharedVariable> &variables, const std::string &entry) {
  size_t bytes = 0;
  for (const auto &[name, alignment, size] : variables) {
    size_t at = entry.find(name);
    while (at != std::string::npos && !strchr("[];+,", entry[at + name.size()])) at = entry.find(name, at + 1);
    if (at != std::string::npos) bytes = (bytes + alignment - 1) / alignment * alignment + size;
  }
  return bytes;
}

// Returns the number that follows a marker in some PTX.
unsigned numberAfter(const std::string &ptx, const char *marker, unsigned otherwise) {
  const size_t at = ptx.find(marker);
  return at == std::string::npos ? otherwise : atoi(ptx.c_str() + at + strlen(marker));
}

// PTX 8.0 came with CUDA 12.0, and 9.0 with 13.0. Some later minor releases brought no new PTX, which this ignores.
bool isTooNew(const std::string &ptx) {
  const size_t at = ptx.find(".version ");
  int major, minor;
  return at != std::string::npos && sscanf(ptx.c_str() + at, ".version %d.%d", &major, &minor) == 2 &&
         (major + 4) * 1000 + minor * 10 > driverVersion();
}

// Copies a launch's arguments, putting the host's addresses for device pointers.
std::vector<CUdeviceptr> translate(const void *arguments, size_t bytes) {
  std::vector<CUdeviceptr> words((bytes + 7) / 8);
  memcpy(words.data(), arguments, bytes);
  for (CUdeviceptr &word : words) {
    if (char *address = resolve(word, 0)) word = reinterpret_cast<CUdeviceptr>(address);
  }
  return words;
}

bool isKey(void *entry, size_t key) { return reinterpret_cast<size_t>(entry) == key; }

}  // namespace

void emulator::addKernel(const Kernel &kernel) { compiledKernels().emplace(kernel.name, kernel); }

unsigned cuModuleLoadData(CUmodule *module, const void *image) {
  ENTER;
  const std::string ptx = static_cast<const char *>(image), marker = ".entry ";
  if (ledger::setting("CUDA_DISABLE_PTX_JIT", 0) == 1) return API_CUDA_ERROR_JIT_COMPILATION_DISABLED;
  if (isTooNew(ptx)) return refuse(API_CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the module's PTX is newer than the driver");
  const unsigned target = numberAfter(ptx, ".target sm_", ~0u);
  if (target > static_cast<unsigned>(computeCapability())) {
    return refuse(API_CUDA_ERROR_INVALID_PTX, "the module is not PTX for a GPU as old as this one");
  }
  const std::vector<SharedVariable> variables = sharedVariables(ptx);
  CUmod_st loaded = {currentGPU(), {}};
  for (size_t at = ptx.find(marker); at != std::string::npos; at = ptx.find(marker, at)) {
    at += marker.size();
    const std::string entry = ptx.substr(at, ptx.find(marker, at) - at);
    const std::string header = entry.substr(0, entry.find('{')), name = header.substr(0, header.find('('));
    const CUfunc_st function = {currentGPU(), findKernel(name, target), numberAfter(header, "_param_0[", 0),
                                numberAfter(header, ".maxntid ", maxThreads), isListed(name, "GPUBENCH_EMULATED_BROKEN")};
    if (function.argumentBytes > maxArgumentBytes) {
      return refuse(API_CUDA_ERROR_INVALID_PTX, "%s takes over %zu bytes of arguments", name.c_str(), maxArgumentBytes);
    }
    if (function.kernel == nullptr || function.kernel->argumentBytes != function.argumentBytes) {
      return refuse(API_CUDA_ERROR_INVALID_PTX, "%s in the PTX matches no .cu file: run go generate", name.c_str());
    }
    if (const size_t bytes = staticSharedBytes(variables, entry); bytes > maxStaticSharedBytes) {
      return refuse(API_CUDA_ERROR_INVALID_PTX, "%s declares %zu bytes of shared memory, over the limit of %zu",
                    name.c_str(), bytes, maxStaticSharedBytes);
    }
    if (isListed(name, "GPUBENCH_EMULATED_UNLOADABLE")) return API_CUDA_ERROR_INVALID_PTX;
    loaded.functions[name] = function;
  }
  *module = new CUmod_st(std::move(loaded));
  return API_CUDA_SUCCESS;
}

unsigned cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  ENTER;
  if (module == nullptr || module->gpu != currentGPU()) {
    return refuse(API_CUDA_ERROR_INVALID_HANDLE, "a module is null or another GPU's");
  }
  const auto found = module->functions.find(name);
  if (found == module->functions.end()) return refuse(API_CUDA_ERROR_NOT_FOUND, "the PTX has no kernel %s", name);
  *function = &found->second;
  return API_CUDA_SUCCESS;
}

unsigned cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                        unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream, void **params,
                        void **extra) {
  ENTER;
  if (function == nullptr) return refuse(API_CUDA_ERROR_INVALID_HANDLE, "a launch of no kernel");
  const Kernel &kernel = *function->kernel;
  const Status fault = takeInjectedFault();
  if (function->gpu != currentGPU()) return refuse(API_CUDA_ERROR_INVALID_HANDLE, "%s is another GPU's", kernel.name);
  // Subtracting 1 turns 0 into the largest number.
  if (gridX - 1 >= 0x7fffffff || gridY - 1 >= 65535 || gridZ - 1 >= 65535 || blockX - 1 >= function->maxThreads) {
    return refuse(API_CUDA_ERROR_INVALID_VALUE, "%s cannot have %u x %u x %u blocks of %u threads", kernel.name, gridX,
                  gridY, gridZ, blockX);
  }
  const bool buffered = extra != nullptr && isKey(extra[0], API_CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) &&
                        isKey(extra[2], API_CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) && isKey(extra[4], API_CU_LAUNCH_PARAM_END_AS_INT);
  if (blockY != 1 || blockZ != 1 || sharedBytes != 0 || (params != nullptr ? extra != nullptr : !buffered)) {
    return refuse(API_CUDA_ERROR_INVALID_VALUE, "only flat blocks, static shared memory and one parameter are emulated");
  }
  const size_t bytes = buffered ? *static_cast<size_t *>(extra[3]) : function->argumentBytes;
  if (bytes != function->argumentBytes) {
    return refuse(API_CUDA_ERROR_INVALID_VALUE, "%s takes %zu bytes of arguments, not %zu", kernel.name,
                  function->argumentBytes, bytes);
  }

  countKernel(stream);
  return enqueue(lock, stream, [=, &kernel, arguments = translate(buffered ? extra[1] : params[0], bytes)](Lock &held) -> Status {
    static const std::chrono::milliseconds delay(ledger::setting("GPUBENCH_EMULATED_KERNEL_MS", 0));
    if (fault) return fault;
    const ledger::Running busy(account(function->gpu));
    noteLaunch(kernel);
    held.unlock();
    std::this_thread::sleep_for(delay);
    const Status status = runGrid(kernel, {gridX, gridY, gridZ}, blockX, arguments.data(), function->broken);
    held.lock();
    chargeFLOPs(function->gpu);
    stickBit(function->gpu);
    if (!status && !marginsIntact()) {
      return refuse(API_CUDA_ERROR_ILLEGAL_ADDRESS, "%s writes just outside an allocation", kernel.name);
    }
    return status;
  });
}
