// Calls into a libnccl.so.2 that is opened at run time. For each function of
// api.h there is one here with the prefix call_.
#include <dlfcn.h>
#include <stdio.h>

#include "api.h"

#define DEFINE_CALL(result, symbol, parameters, arguments) \
  static result(*symbol##_address) parameters;             \
  static result call_##symbol parameters { return symbol##_address arguments; }
API_FUNCTIONS(DEFINE_CALL)

// Opens the library and finds its functions, or returns 0 and says why not.
static int open_library(const char *path, char *why, size_t size) {
  void *library = dlopen(path, RTLD_NOW);
#define FIND(result, symbol, parameters, arguments) &&(symbol##_address = dlsym(library, #symbol)) != NULL
  if (library != NULL API_FUNCTIONS(FIND)) return 1;
  snprintf(why, size, "%s", dlerror());
  return 0;
}

// One rank's part in a sum.
typedef struct {
  ncclComm_t comm;
  cudaStream_t stream;
  unsigned long long buffer;
  size_t count;
} Share;

// A group belongs to its thread, and must be ended even if a call in it fails.
static unsigned sum_in_place(const Share *shares, int ranks) {
  unsigned status = call_ncclGroupStart();
  if (status != API_ncclSuccess) return status;
  for (int i = 0; i < ranks && status == API_ncclSuccess; i++) {
    const Share share = shares[i];
    void *buffer = (void *)share.buffer;
    status = call_ncclAllReduce(buffer, buffer, share.count, API_ncclFloat32, API_ncclSum, share.comm, share.stream);
  }
  const unsigned ended = call_ncclGroupEnd();
  return status != API_ncclSuccess ? status : ended;
}
