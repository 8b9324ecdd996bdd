// Modules and launches. The PTX is not run: it says which kernels exist and
// what they take, and the same source, compiled for the host, runs instead.

#include <cstring>
#include <map>
#include <thread>
#include <vector>

#include "emulator.h"
#include "language.h"

using namespace emulator;

struct CUfunc_st {
  int gpu;
  const Kernel *kernel;
  size_t argumentBytes;
  unsigned maxThreads;
};

struct CUmod_st {
  std::map<std::string, CUfunc_st> functions;
};

namespace {

// Returns the number that follows a marker in some PTX.
unsigned numberAfter(const std::string &ptx, const char *marker, unsigned otherwise) {
  const size_t at = ptx.find(marker);
  return at == std::string::npos ? otherwise : atoi(ptx.c_str() + at + strlen(marker));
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

unsigned cuModuleLoadData(CUmodule *module, const void *image) {
  ENTER;
  const std::string ptx = static_cast<const char *>(image), marker = ".entry ";
  if (numberAfter(ptx, ".target sm_", ~0u) > static_cast<unsigned>(computeCapability())) {
    return refuse(API_CUDA_ERROR_INVALID_PTX, "the module is not PTX for a GPU as old as this one");
  }
  *module = new CUmod_st;
  for (size_t at = ptx.find(marker); at != std::string::npos; at = ptx.find(marker, at)) {
    at += marker.size();
    const std::string header = ptx.substr(at, ptx.find('{', at) - at), name = header.substr(0, header.find('('));
    const CUfunc_st function = {currentGPU(), findKernel(name), numberAfter(header, "_param_0[", 0),
                                numberAfter(header, ".maxntid ", 1024)};
    if (function.kernel == nullptr || function.kernel->argumentBytes != function.argumentBytes) {
      return refuse(API_CUDA_ERROR_INVALID_PTX, "%s in the PTX matches no .cu file: run go generate", name.c_str());
    }
    (*module)->functions[name] = function;
  }
  return API_CUDA_SUCCESS;
}

unsigned cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  ENTER;
  const auto found = module->functions.find(name);
  if (found == module->functions.end()) return refuse(API_CUDA_ERROR_NOT_FOUND, "the PTX has no kernel %s", name);
  *function = &found->second;
  return API_CUDA_SUCCESS;
}

unsigned cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
                        unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream, void **params,
                        void **extra) {
  ENTER;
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
    held.unlock();
    std::this_thread::sleep_for(delay);
    const Status status = runGrid(kernel, {gridX, gridY, gridZ}, blockX, arguments.data());
    held.lock();
    if (!status && !marginsIntact()) {
      return refuse(API_CUDA_ERROR_ILLEGAL_ADDRESS, "%s writes just outside an allocation", kernel.name);
    }
    return status;
  });
}
