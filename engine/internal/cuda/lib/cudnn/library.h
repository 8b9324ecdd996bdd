// Calls into a libcudnn.so.9 that is opened at run time.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#include "api.h"

#define DECLARE_ADDRESS(result, symbol, parameters) static result(*symbol) parameters;
CUDNN_FUNCTIONS(DECLARE_ADDRESS)

// Opens the library and finds every function, or returns 0 and says why not.
static int open_library(const char *path, char *why, size_t size) {
  void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
#define FIND(result, symbol, parameters) &&(symbol = dlsym(library, #symbol)) != NULL
  if (library != NULL CUDNN_FUNCTIONS(FIND)) return 1;
  snprintf(why, size, "%s", dlerror());
  return 0;
}

static const char *status_name(unsigned status) { return cudnnGetErrorString(status); }
static unsigned create(cudnnHandle_t *handle) { return cudnnCreate(handle); }
static unsigned set_stream(cudnnHandle_t handle, void *stream) { return cudnnSetStream(handle, stream); }

typedef struct {
  int n, h, w, c;
} Shape;

typedef struct {
  Shape x, w, y;
  int pad_h, pad_w, stride_h, stride_w;
  unsigned type, math;
} Geometry;

typedef struct {
  cudnnTensorDescriptor_t x, y;
  cudnnFilterDescriptor_t w;
  cudnnConvolutionDescriptor_t conv;
} Descriptors;

enum { FORWARD, INPUT_GRAD, FILTER_GRAD };

#define TRY(call)                                          \
  do {                                                     \
    const unsigned status = call;                          \
    if (status != API_CUDNN_STATUS_SUCCESS) return status; \
  } while (0)

static unsigned describe_tensor(cudnnTensorDescriptor_t *tensor, Shape s, unsigned type) {
  TRY(cudnnCreateTensorDescriptor(tensor));
  return cudnnSetTensor4dDescriptor(*tensor, API_CUDNN_TENSOR_NHWC, type, s.n, s.c, s.h, s.w);
}

static unsigned describe(Descriptors *d, Geometry g) {
  TRY(describe_tensor(&d->x, g.x, g.type));
  TRY(describe_tensor(&d->y, g.y, g.type));
  TRY(cudnnCreateFilterDescriptor(&d->w));
  TRY(cudnnSetFilter4dDescriptor(d->w, g.type, API_CUDNN_TENSOR_NHWC, g.w.n, g.w.c, g.w.h, g.w.w));
  TRY(cudnnCreateConvolutionDescriptor(&d->conv));
  TRY(cudnnSetConvolution2dDescriptor(d->conv, g.pad_h, g.pad_w, g.stride_h, g.stride_w, 1, 1,
                                      API_CUDNN_CROSS_CORRELATION, API_CUDNN_DATA_FLOAT));
  return cudnnSetConvolutionMathType(d->conv, g.math);
}

static void destroy(Descriptors d) {
  if (d.x) cudnnDestroyTensorDescriptor(d.x);
  if (d.y) cudnnDestroyTensorDescriptor(d.y);
  if (d.w) cudnnDestroyFilterDescriptor(d.w);
  if (d.conv) cudnnDestroyConvolutionDescriptor(d.conv);
}

static unsigned workspace_size(cudnnHandle_t handle, Descriptors d, int pass, unsigned algorithm, size_t *bytes) {
  switch (pass) {
    case FORWARD:
      return cudnnGetConvolutionForwardWorkspaceSize(handle, d.x, d.w, d.conv, d.y, algorithm, bytes);
    case INPUT_GRAD:
      return cudnnGetConvolutionBackwardDataWorkspaceSize(handle, d.w, d.y, d.conv, d.x, algorithm, bytes);
    default:
      return cudnnGetConvolutionBackwardFilterWorkspaceSize(handle, d.x, d.y, d.conv, d.w, algorithm, bytes);
  }
}

// Device addresses come as numbers, since Go must not take them for pointers.
static unsigned convolve(cudnnHandle_t handle, Descriptors d, int pass, unsigned algorithm, uintptr_t x_at,
                         uintptr_t w_at, uintptr_t y_at, uintptr_t work_at, size_t bytes) {
  static const float one = 1, zero = 0;
  void *x = (void *)x_at, *w = (void *)w_at, *y = (void *)y_at, *work = (void *)work_at;
  switch (pass) {
    case FORWARD:
      return cudnnConvolutionForward(handle, &one, d.x, x, d.w, w, d.conv, algorithm, work, bytes, &zero, d.y, y);
    case INPUT_GRAD:
      return cudnnConvolutionBackwardData(handle, &one, d.w, w, d.y, y, d.conv, algorithm, work, bytes, &zero, d.x, x);
    default:
      return cudnnConvolutionBackwardFilter(handle, &one, d.x, x, d.y, y, d.conv, algorithm, work, bytes, &zero, d.w, w);
  }
}
