// The part of NCCL that this program uses, declared here so that it builds
// without NCCL. A test checks every line against nccl.h.
#pragma once

#include <stddef.h>

typedef struct ncclComm *ncclComm_t;
typedef struct CUstream_st *cudaStream_t;

// X(name, value). Each is declared with the prefix API_.
#define API_CONSTANTS(X)       \
  X(ncclSuccess, 0)            \
  X(ncclUnhandledCudaError, 1) \
  X(ncclSystemError, 2)        \
  X(ncclInvalidUsage, 5)       \
  X(ncclSum, 0)                \
  X(ncclFloat32, 7)

#define API_DECLARE_CONSTANT(name, value) API_##name = value,
enum { API_CONSTANTS(API_DECLARE_CONSTANT) };

// X(result, symbol, parameters, arguments). All are in NCCL 2.4 and later.
#define API_FUNCTIONS(X)                                                                    \
  X(unsigned, ncclGetVersion, (int *version), (version))                                    \
  X(const char *, ncclGetErrorString, (unsigned status), (status))                          \
  X(unsigned, ncclCommInitAll, (ncclComm_t *comms, int count, const int *ordinals),         \
    (comms, count, ordinals))                                                               \
  X(unsigned, ncclGroupStart, (void), ())                                                   \
  X(unsigned, ncclGroupEnd, (void), ())                                                     \
  X(unsigned, ncclAllReduce,                                                                \
    (const void *from, void *to, size_t count, unsigned type, unsigned op, ncclComm_t comm, \
     cudaStream_t stream),                                                                  \
    (from, to, count, type, op, comm, stream))                                              \
  X(unsigned, ncclCommGetAsyncError, (ncclComm_t comm, unsigned *status), (comm, status))   \
  X(unsigned, ncclCommAbort, (ncclComm_t comm), (comm))                                     \
  X(unsigned, ncclCommDestroy, (ncclComm_t comm), (comm))
