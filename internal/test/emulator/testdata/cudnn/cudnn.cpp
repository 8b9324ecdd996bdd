// A stand-in for libcudnn.so.9, for tests: plain loops, queued on the emulated GPU.
//
// It offers algorithms 0 and 1 of each pass, and algorithm 1 needs a workspace.
// GPUBENCH_EMULATED_CUDNN is "on", or a list of rules such as "1=wrong,0=slow":
//
//   0, 1 or all = wrong      the last elements of the result are off
//                 idle       it writes nothing
//                 rounding   it rounds to TF32 even where that is forbidden
//                 failing    it is offered, and then gives an error
//                 declining  it is offered, and then not supported
//                 greedy     it wants a terabyte of workspace
//                 slow       it takes 10 ms more
//   create=failing           there is no handle to be had
//   version=aborting         the first call ends the process, as when a sibling library is missing
//
// GPUBENCH_EMULATED_CUDNN_VERSION is what cudnnGetVersion gives.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "api.h"

#define DECLARE_FUNCTION(result, symbol, parameters) extern "C" result symbol parameters;
CUDNN_FUNCTIONS(DECLARE_FUNCTION)

// In ../cuda/for_cudnn.cpp.
extern "C" void *gpubench_emulated_host_address(const void *address, size_t bytes);
extern "C" bool gpubench_emulated_stream_is_live(CUstream_st *stream);
extern "C" unsigned gpubench_emulated_host_work(CUstream_st *stream, std::function<void()> work);

struct cudnnContext {
  CUstream_st *stream;
};

// A tensor's or a filter's dimensions, in either of cuDNN's orders.
struct Dense {
  bool nhwc;
  int n, c, h, w;

  size_t elements() const { return size_t(n) * c * h * w; }
  size_t at(size_t in, size_t ic, size_t ih, size_t iw) const {
    return nhwc ? ((in * h + ih) * w + iw) * c + ic : ((in * c + ic) * h + ih) * w + iw;
  }
};

struct cudnnTensorStruct : Dense {};
struct cudnnFilterStruct : Dense {};

struct cudnnConvolutionStruct {
  int padH, padW, strideH, strideW, dilationH, dilationW;
  bool flipped;
  unsigned math;
};

namespace {

constexpr unsigned ok = API_CUDNN_STATUS_SUCCESS;

long setting(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

bool scripted(const std::string &rule) {
  const char *rules = getenv("GPUBENCH_EMULATED_CUDNN");
  return rules && ("," + std::string(rules) + ",").find("," + rule + ",") != std::string::npos;
}

bool is(unsigned algorithm, const std::string &how) {
  return scripted("all=" + how) || scripted(std::to_string(algorithm) + "=" + how);
}

unsigned refuse(const char *reason) {
  fprintf(stderr, "emulated cuDNN: %s\n", reason);
  return API_CUDNN_STATUS_BAD_PARAM;
}

float *onHost(const void *address, size_t bytes) {
  return static_cast<float *>(gpubench_emulated_host_address(address, bytes));
}

unsigned describe(Dense *dense, unsigned format, unsigned type, int n, int c, int h, int w) {
  if (type != API_CUDNN_DATA_FLOAT || format > API_CUDNN_TENSOR_NHWC || std::min({n, c, h, w}) < 1) {
    return refuse("a descriptor is empty, or not of floats in NCHW or NHWC");
  }
  *dense = {format == API_CUDNN_TENSOR_NHWC, n, c, h, w};
  return ok;
}

enum Operand { X, W, Y };

struct Problem {
  Dense x, w, y;
  cudnnConvolutionStruct conv;

  unsigned workspace(cudnnHandle_t handle, unsigned algorithm, size_t *bytes) const {
    if (handle->stream && !gpubench_emulated_stream_is_live(handle->stream)) return refuse("the handle's stream is gone");
    if (x.n != y.n || x.c != w.c || y.c != w.n ||
        y.h != (x.h + 2 * conv.padH - (w.h - 1) * conv.dilationH - 1) / conv.strideH + 1 ||
        y.w != (x.w + 2 * conv.padW - (w.w - 1) * conv.dilationW - 1) / conv.strideW + 1) {
      return refuse("the descriptors do not fit each other");
    }
    if (algorithm > 1) return API_CUDNN_STATUS_NOT_SUPPORTED;
    *bytes = is(algorithm, "greedy") ? 1ull << 40 : algorithm * sizeof(float) * (x.elements() + w.elements() + y.elements());
    return ok;
  }

  // Visits the offsets of the three elements that meet in each multiplication.
  template <typename Visit>
  void products(Visit visit) const {
    for (int n = 0; n < y.n; n++)
      for (int p = 0; p < y.h; p++)
        for (int q = 0; q < y.w; q++)
          for (int r = 0; r < w.h; r++)
            for (int s = 0; s < w.w; s++) {
              const int row = p * conv.strideH - conv.padH + (conv.flipped ? w.h - 1 - r : r) * conv.dilationH;
              const int column = q * conv.strideW - conv.padW + (conv.flipped ? w.w - 1 - s : s) * conv.dilationW;
              if (row < 0 || row >= x.h || column < 0 || column >= x.w) continue;
              for (int k = 0; k < y.c; k++)
                for (int c = 0; c < x.c; c++) visit(std::array{x.at(n, c, row, column), w.at(k, c, r, s), y.at(n, k, p, q)});
            }
  }
};

float toTF32(float value) { return std::bit_cast<float>((std::bit_cast<unsigned>(value) + 0x1000) & ~0x1fffu); }

// Queues result = alpha * the sums of the other two operands' products + beta * result.
unsigned convolve(cudnnHandle_t handle, const Problem &problem, Operand result, const std::array<const void *, 3> &operands,
                  unsigned algorithm, void *workspace, size_t bytes, const void *alphaAt, const void *betaAt) {
  size_t needed;
  if (const unsigned status = problem.workspace(handle, algorithm, &needed)) return status;
  if (is(algorithm, "failing")) return API_CUDNN_STATUS_EXECUTION_FAILED;
  if (is(algorithm, "declining")) return API_CUDNN_STATUS_NOT_SUPPORTED;
  if (bytes < needed) return refuse("the workspace is too small");
  const std::array lengths = {problem.x.elements(), problem.w.elements(), problem.y.elements()};
  std::array<float *, 3> at;
  for (const Operand i : {X, W, Y}) at[i] = onHost(operands[i], sizeof(float) * lengths[i]);
  float *scratch = onHost(workspace, bytes);
  if (!at[X] || !at[W] || !at[Y] || (bytes > 0 && !scratch)) return refuse("an operand or the workspace leaves this GPU's memory");

  const float alpha = *static_cast<const float *>(alphaAt), beta = *static_cast<const float *>(betaAt);
  const bool tf32 = problem.conv.math != API_CUDNN_FMA_MATH && setting("GPUBENCH_EMULATED_COMPUTE", 0) >= 80 &&
                    setting("NVIDIA_TF32_OVERRIDE", 1) != 0;
  const auto work = [=, rounds = tf32 || is(algorithm, "rounding")] {
    if (is(algorithm, "slow")) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    if (is(algorithm, "idle")) return;
    if (bytes > 0) memset(scratch, 0xff, bytes);  // NaNs, in whatever else lives there
    std::vector<double> sums(lengths[result]);
    const int first = (result + 1) % 3, second = (result + 2) % 3;
    problem.products([&](const std::array<size_t, 3> &i) {
      const float a = at[first][i[first]], b = at[second][i[second]];
      sums[i[result]] += rounds ? double(toTF32(a)) * toTF32(b) : double(a) * b;
    });
    if (is(algorithm, "wrong")) {
      for (double &sum : std::span(sums).last(std::min<size_t>(sums.size(), 32))) sum += 1;
    }
    for (size_t i = 0; i < sums.size(); i++) at[result][i] = alpha * sums[i] + (beta == 0 ? 0 : beta * at[result][i]);
  };
  return gpubench_emulated_host_work(handle->stream, work) == 0 ? ok : unsigned{API_CUDNN_STATUS_EXECUTION_FAILED};
}

template <typename T>
unsigned create(T **made) {
  *made = new T{};
  return ok;
}

template <typename T>
unsigned destroy(T *made) {
  delete made;
  return ok;
}

}  // namespace

size_t cudnnGetVersion() {
  if (scripted("version=aborting")) {
    fputs("Unable to load libcudnn_graph.so.9\n", stderr);
    abort();
  }
  return setting("GPUBENCH_EMULATED_CUDNN_VERSION", 91002);
}

const char *cudnnGetErrorString(unsigned status) {
#define NAME_STATUS(name, value) \
  if (status == value) return #name;
  CUDNN_CONSTANTS(NAME_STATUS)
  return "CUDNN_UNKNOWN_STATUS";
}

unsigned cudnnCreate(cudnnHandle_t *handle) {
  return scripted("create=failing") ? unsigned{API_CUDNN_STATUS_NOT_INITIALIZED} : create(handle);
}

unsigned cudnnSetStream(cudnnHandle_t handle, CUstream_st *stream) {
  handle->stream = stream;
  return ok;
}

unsigned cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t *tensor) { return create(tensor); }
unsigned cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensor) { return destroy(tensor); }
unsigned cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t *filter) { return create(filter); }
unsigned cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filter) { return destroy(filter); }
unsigned cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t *conv) { return create(conv); }
unsigned cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t conv) { return destroy(conv); }

unsigned cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensor, unsigned format, unsigned type, int n, int c, int h, int w) {
  return describe(tensor, format, type, n, c, h, w);
}

unsigned cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filter, unsigned type, unsigned format, int k, int c, int h, int w) {
  return describe(filter, format, type, k, c, h, w);
}

unsigned cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t conv, int padH, int padW, int strideH, int strideW,
                                         int dilationH, int dilationW, unsigned mode, unsigned type) {
  if (type != API_CUDNN_DATA_FLOAT || std::min(padH, padW) < 0 || std::min({strideH, strideW, dilationH, dilationW}) < 1) {
    return refuse("a convolution is not of floats, or has a bad padding, stride or dilation");
  }
  *conv = {padH, padW, strideH, strideW, dilationH, dilationW, mode != API_CUDNN_CROSS_CORRELATION, conv->math};
  return ok;
}

unsigned cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t conv, unsigned math) {
  conv->math = math;
  return ok;
}

unsigned cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                                                 cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t conv,
                                                 cudnnTensorDescriptor_t y, unsigned algorithm, size_t *bytes) {
  return Problem{*x, *w, *y, *conv}.workspace(handle, algorithm, bytes);
}

unsigned cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t handle, cudnnFilterDescriptor_t w,
                                                      cudnnTensorDescriptor_t dy, cudnnConvolutionDescriptor_t conv,
                                                      cudnnTensorDescriptor_t dx, unsigned algorithm, size_t *bytes) {
  return Problem{*dx, *w, *dy, *conv}.workspace(handle, algorithm, bytes);
}

unsigned cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                                                        cudnnTensorDescriptor_t dy, cudnnConvolutionDescriptor_t conv,
                                                        cudnnFilterDescriptor_t dw, unsigned algorithm, size_t *bytes) {
  return Problem{*x, *dw, *dy, *conv}.workspace(handle, algorithm, bytes);
}

unsigned cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t xDesc, const void *x,
                                 cudnnFilterDescriptor_t wDesc, const void *w, cudnnConvolutionDescriptor_t conv,
                                 unsigned algorithm, void *workspace, size_t bytes, const void *beta,
                                 cudnnTensorDescriptor_t yDesc, void *y) {
  return convolve(handle, {*xDesc, *wDesc, *yDesc, *conv}, Y, {x, w, y}, algorithm, workspace, bytes, alpha, beta);
}

unsigned cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha, cudnnFilterDescriptor_t wDesc, const void *w,
                                      cudnnTensorDescriptor_t dyDesc, const void *dy, cudnnConvolutionDescriptor_t conv,
                                      unsigned algorithm, void *workspace, size_t bytes, const void *beta,
                                      cudnnTensorDescriptor_t dxDesc, void *dx) {
  return convolve(handle, {*dxDesc, *wDesc, *dyDesc, *conv}, X, {dx, w, dy}, algorithm, workspace, bytes, alpha, beta);
}

unsigned cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t xDesc, const void *x,
                                        cudnnTensorDescriptor_t dyDesc, const void *dy, cudnnConvolutionDescriptor_t conv,
                                        unsigned algorithm, void *workspace, size_t bytes, const void *beta,
                                        cudnnFilterDescriptor_t dwDesc, void *dw) {
  return convolve(handle, {*xDesc, *dwDesc, *dyDesc, *conv}, W, {x, dw, dy}, algorithm, workspace, bytes, alpha, beta);
}
