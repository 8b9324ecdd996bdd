// The part of the CUDA driver API that this program uses, declared here so
// that it builds without the toolkit. A test checks every line against cuda.h.
#ifndef GPUBENCH_CUDA_API_H
#define GPUBENCH_CUDA_API_H

#include <stddef.h>

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
struct CUuuid_st;

enum { UUID_BYTES = 16 };

// X(name, value). Each is declared with the prefix API_.
#define API_CONSTANTS(X)                              \
  X(CUDA_SUCCESS, 0)                                  \
  X(CUDA_ERROR_INVALID_VALUE, 1)                      \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2)                      \
  X(CUDA_ERROR_NOT_INITIALIZED, 3)                    \
  X(CUDA_ERROR_STUB_LIBRARY, 34)                      \
  X(CUDA_ERROR_DEVICE_UNAVAILABLE, 46)                \
  X(CUDA_ERROR_NO_DEVICE, 100)                        \
  X(CUDA_ERROR_INVALID_DEVICE, 101)                   \
  X(CUDA_ERROR_INVALID_CONTEXT, 201)                  \
  X(CUDA_ERROR_ECC_UNCORRECTABLE, 214)                \
  X(CUDA_ERROR_INVALID_PTX, 218)                      \
  X(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221)           \
  X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)          \
  X(CUDA_ERROR_JIT_COMPILATION_DISABLED, 223)         \
  X(CUDA_ERROR_CONTAINED, 226)                        \
  X(CUDA_ERROR_INVALID_HANDLE, 400)                   \
  X(CUDA_ERROR_NOT_FOUND, 500)                        \
  X(CUDA_ERROR_NOT_READY, 600)                        \
  X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                  \
  X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)                   \
  X(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, 704)      \
  X(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, 705)          \
  X(CUDA_ERROR_ASSERT, 710)                           \
  X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)             \
  X(CUDA_ERROR_ILLEGAL_INSTRUCTION, 715)              \
  X(CUDA_ERROR_MISALIGNED_ADDRESS, 716)               \
  X(CUDA_ERROR_INVALID_ADDRESS_SPACE, 717)            \
  X(CUDA_ERROR_INVALID_PC, 718)                       \
  X(CUDA_ERROR_LAUNCH_FAILED, 719)                    \
  X(CUDA_ERROR_TENSOR_MEMORY_LEAK, 721)               \
  X(CUDA_ERROR_SYSTEM_NOT_READY, 802)                 \
  X(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)           \
  X(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, 804)   \
  X(CUDA_ERROR_MPS_CLIENT_TERMINATED, 810)            \
  X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)       \
  X(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)       \
  X(CUDA_ERROR_EXTERNAL_DEVICE, 911)                  \
  X(CUDA_ERROR_UNKNOWN, 999)                          \
  X(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13)               \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)     \
  X(CU_DEVICE_ATTRIBUTE_INTEGRATED, 18)               \
  X(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36)        \
  X(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37)  \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(CU_STREAM_NON_BLOCKING, 1)                        \
  X(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)           \
  X(CU_EVENT_DEFAULT, 0)                              \
  X(CU_EVENT_BLOCKING_SYNC, 1)                        \
  X(CU_EVENT_DISABLE_TIMING, 2)                       \
  X(CU_LAUNCH_PARAM_END_AS_INT, 0)                    \
  X(CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, 1)         \
  X(CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, 2)

#define API_DECLARE_CONSTANT(name, value) API_##name = value,
enum { API_CONSTANTS(API_DECLARE_CONSTANT) };

// X(symbol, parameters, arguments). Each returns a status. The library keeps
// its old ABIs under the plain names, so the versioned ones are spelt out.
// The plain cuDeviceGetUuid is meant: under MIG it names the whole GPU, as NVML does.
#define API_FUNCTIONS(X)                                                                           \
  X(cuDriverGetVersion, (int *version), (version))                                                 \
  X(cuGetErrorString, (unsigned status, const char **text), (status, text))                        \
  X(cuInit, (unsigned flags), (flags))                                                             \
  X(cuDeviceGetCount, (int *count), (count))                                                       \
  X(cuDeviceGet, (CUdevice *device, int ordinal), (device, ordinal))                               \
  X(cuDeviceGetName, (char *name, int size, CUdevice device), (name, size, device))                \
  X(cuDeviceGetUuid, (struct CUuuid_st *uuid, CUdevice device), (uuid, device))                    \
  X(cuDeviceGetAttribute, (int *value, unsigned which, CUdevice device), (value, which, device))   \
  X(cuDeviceTotalMem_v2, (size_t *bytes, CUdevice device), (bytes, device))                        \
  X(cuDevicePrimaryCtxRetain, (CUcontext *context, CUdevice device), (context, device))            \
  X(cuCtxSetCurrent, (CUcontext context), (context))                                               \
  X(cuMemGetInfo_v2, (size_t *available, size_t *total), (available, total))                       \
  X(cuMemAlloc_v2, (CUdeviceptr *memory, size_t bytes), (memory, bytes))                           \
  X(cuMemFree_v2, (CUdeviceptr memory), (memory))                                                  \
  X(cuMemAllocHost_v2, (void **memory, size_t bytes), (memory, bytes))                             \
  X(cuMemFreeHost, (void *memory), (memory))                                                       \
  X(cuMemsetD8Async, (CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream),         \
    (to, value, bytes, stream))                                                                    \
  X(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void *from, size_t bytes, CUstream stream),       \
    (to, from, bytes, stream))                                                                     \
  X(cuMemcpyDtoHAsync_v2, (void *to, CUdeviceptr from, size_t bytes, CUstream stream),             \
    (to, from, bytes, stream))                                                                     \
  X(cuMemcpyDtoDAsync_v2, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),       \
    (to, from, bytes, stream))                                                                     \
  X(cuDeviceCanAccessPeer, (int *can, CUdevice device, CUdevice peer), (can, device, peer))        \
  X(cuCtxEnablePeerAccess, (CUcontext peer, unsigned flags), (peer, flags))                        \
  X(cuCtxDisablePeerAccess, (CUcontext peer), (peer))                                              \
  X(cuMemcpyPeerAsync,                                                                             \
    (CUdeviceptr to, CUcontext toContext, CUdeviceptr from, CUcontext fromContext, size_t bytes,   \
     CUstream stream),                                                                             \
    (to, toContext, from, fromContext, bytes, stream))                                             \
  X(cuModuleLoadData, (CUmodule *module, const void *image), (module, image))                      \
  X(cuModuleGetFunction, (CUfunction *function, CUmodule module, const char *name),                \
    (function, module, name))                                                                      \
  X(cuLaunchKernel,                                                                                \
    (CUfunction function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,         \
     unsigned blockY, unsigned blockZ, unsigned sharedBytes, CUstream stream, void **params,       \
     void **extra),                                                                                \
    (function, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes, stream, params, extra))   \
  X(cuStreamCreate, (CUstream *stream, unsigned flags), (stream, flags))                           \
  X(cuStreamDestroy_v2, (CUstream stream), (stream))                                               \
  X(cuStreamSynchronize, (CUstream stream), (stream))                                              \
  X(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned flags), (stream, event, flags))   \
  X(cuStreamBeginCapture_v2, (CUstream stream, unsigned mode), (stream, mode))                     \
  X(cuStreamEndCapture, (CUstream stream, CUgraph *graph), (stream, graph))                        \
  X(cuGraphInstantiateWithFlags, (CUgraphExec *ready, CUgraph graph, unsigned long long flags),    \
    (ready, graph, flags))                                                                         \
  X(cuGraphLaunch, (CUgraphExec ready, CUstream stream), (ready, stream))                          \
  X(cuGraphDestroy, (CUgraph graph), (graph))                                                      \
  X(cuGraphExecDestroy, (CUgraphExec ready), (ready))                                              \
  X(cuEventCreate, (CUevent *event, unsigned flags), (event, flags))                               \
  X(cuEventDestroy_v2, (CUevent event), (event))                                                   \
  X(cuEventRecord, (CUevent event, CUstream stream), (event, stream))                              \
  X(cuEventQuery, (CUevent event), (event))                                                        \
  X(cuEventElapsedTime, (float *milliseconds, CUevent start, CUevent end),                         \
    (milliseconds, start, end))

#endif
