// Calls into a libcuda.so.1 that is opened at run time. For each function of
// api.h there is one here with the prefix call_.
#include <dlfcn.h>
#include <stdio.h>

#include "api.h"

#define DEFINE_CALL(symbol, parameters, arguments) \
  static unsigned(*symbol##_address) parameters;   \
  static unsigned call_##symbol parameters { return symbol##_address arguments; }
API_FUNCTIONS(DEFINE_CALL)

// Opens the library, or says why not. WSL2 keeps it off some loaders' paths.
static void *open_library(char *why, size_t size) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library != NULL) return library;
  snprintf(why, size, "%s", dlerror());
  return dlopen("/usr/lib/wsl/lib/libcuda.so.1", RTLD_NOW);
}

// Finds every function that it can, and returns the name of one that is missing, or NULL.
static const char *find_functions(void *library) {
  const char *missing = NULL;
#define FIND(symbol, parameters, arguments) \
  if ((symbol##_address = dlsym(library, #symbol)) == NULL) missing = #symbol;
  API_FUNCTIONS(FIND)
  return missing;
}

// The CUDA version of the library, or 0 if it does not say.
static int library_version(void) {
  int version = 0;
  if (cuDriverGetVersion_address != NULL) call_cuDriverGetVersion(&version);
  return version;
}

static unsigned launch(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned threads,
                       CUstream stream, void *args, size_t size) {
  void *extra[] = {(void *)API_CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, args,
                   (void *)API_CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, &size,
                   (void *)API_CU_LAUNCH_PARAM_END_AS_INT};
  return call_cuLaunchKernel(function, x, y, z, threads, 1, 1, 0, stream, NULL, extra);
}
