// A stand-in for libcudnn.so.9, for tests: plain loops, queued on the emulated GPU.
//
// It offers algorithms 0 and 1 of each pass, and algorithm 1 needs a workspace.
// GPUBENCH_EMULATED_CUDNN is "on", or rules of ../standin/rules.h.
// GPUBENCH_EMULATED_CUDNN_VERSION is what cudnnGetVersion gives.

#include <array>

#include "../standin/elements.h"
#include "../standin/rules.h"
#include "api.h"

#define DECLARE_FUNCTION(result, symbol, parameters) extern "C" result symbol parameters;
CUDNN_FUNCTIONS(DECLARE_FUNCTION)

using namespace standin;

struct cudnnContext {
  CUstream_st *stream;
  int computeMajor;
};

// A tensor's or a filter's dimensions, in either of cuDNN's orders.
struct Dense {
  Type type;
  bool nhwc;
  int n, c, h, w;

  size_t elements() const { return size_t(n) * c * h * w; }

  // Visits each element's offset in memory, and in the order of the loops below: NHWC, or HWCN for a filter.
  template <typename Visit>
  void offsets(bool filter, Visit visit) const {
    const size_t pixels = size_t(h) * w;
    for (int in = 0; in < n; in++)
      for (size_t pixel = 0; pixel < pixels; pixel++)
        for (int ic = 0; ic < c; ic++) {
          const size_t last = (in * pixels + pixel) * c + ic;
          visit(nhwc ? last : (size_t(in) * c + ic) * pixels + pixel, filter ? (pixel * c + ic) * n + in : last);
        }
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

const Rules rules{"GPUBENCH_EMULATED_CUDNN"};

unsigned refuse(const char *reason) {
  fprintf(stderr, "emulated cuDNN: %s\n", reason);
  return API_CUDNN_STATUS_BAD_PARAM;
}

unsigned describe(Dense *dense, unsigned format, unsigned type, int n, int c, int h, int w) {
  const bool half = type == API_CUDNN_DATA_HALF, bfloat = type == API_CUDNN_DATA_BFLOAT16;
  if ((type != API_CUDNN_DATA_FLOAT && !half && !bfloat) || format > API_CUDNN_TENSOR_NHWC || std::min({n, c, h, w}) < 1) {
    return refuse("a descriptor is empty, or not of fp32, fp16 or bf16 in NCHW or NHWC");
  }
  *dense = {half ? Type::f16 : bfloat ? Type::bf16 : Type::f32, format == API_CUDNN_TENSOR_NHWC, n, c, h, w};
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
    if (x.type != w.type || x.type != y.type) return refuse("the tensors are of different types");
    if (x.type == Type::bf16 && handle->computeMajor < 8) return API_CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH;
    if (algorithm > 1) return API_CUDNN_STATUS_NOT_SUPPORTED;
    *bytes = rules.is(algorithm, "greedy") ? 1ull << 40 : algorithm * bytesOf(x.type) * (x.elements() + w.elements() + y.elements());
    return ok;
  }

  // Visits each element of x with the row of filter taps and the pixel of y that it meets. Both are y.c long.
  template <typename Visit>
  void products(Visit visit) const {
    for (size_t n = 0; n < size_t(y.n); n++)
      for (int p = 0; p < y.h; p++)
        for (int q = 0; q < y.w; q++)
          for (int r = 0; r < w.h; r++)
            for (int s = 0; s < w.w; s++) {
              const int row = p * conv.strideH - conv.padH + (conv.flipped ? w.h - 1 - r : r) * conv.dilationH;
              const int column = q * conv.strideW - conv.padW + (conv.flipped ? w.w - 1 - s : s) * conv.dilationW;
              if (row < 0 || row >= x.h || column < 0 || column >= x.w) continue;
              const size_t in = ((n * x.h + row) * x.w + column) * x.c, tap = (size_t(r) * w.w + s) * x.c;
              for (int c = 0; c < x.c; c++) visit(in + c, (tap + c) * y.c, ((n * y.h + p) * y.w + q) * y.c);
            }
  }

  // Adds the products of two operands to the third.
  void accumulate(Operand result, double *xs, double *ws, double *ys) const {
    const size_t k = y.c;
    if (result == X) products([=](size_t i, size_t j, size_t o) { xs[i] += dot(ws + j, ys + o, k); });
    if (result == W) products([=](size_t i, size_t j, size_t o) { addScaled(ws + j, xs[i], ys + o, k); });
    if (result == Y) products([=](size_t i, size_t j, size_t o) { addScaled(ys + o, xs[i], ws + j, k); });
  }
};

// Queues result = alpha * the sums of the other two operands' products + beta * result.
unsigned convolve(cudnnHandle_t handle, const Problem &problem, Operand result, const std::array<const void *, 3> &operands,
                  unsigned algorithm, void *workspace, size_t bytes, const void *alphaAt, const void *betaAt) {
  size_t needed;
  if (const unsigned status = problem.workspace(handle, algorithm, &needed)) return status;
  if (rules.is(algorithm, "failing")) return API_CUDNN_STATUS_EXECUTION_FAILED;
  if (rules.is(algorithm, "declining")) return API_CUDNN_STATUS_NOT_SUPPORTED;
  if (bytes < needed) return refuse("the workspace is too small");
  const Type type = problem.x.type;
  const std::array tensors = {problem.x, problem.w, problem.y};
  std::array<Elements, 3> at;
  for (const Operand i : {X, W, Y}) {
    if (type != Type::f32 && !aligned(operands[i], 16)) return refuse("tensor cores need operands aligned to 16 bytes");
    at[i] = {type, gpubench_emulated_host_address(operands[i], bytesOf(type) * tensors[i].elements())};
  }
  void *scratch = gpubench_emulated_host_address(workspace, bytes);
  if (!at[X].data || !at[W].data || !at[Y].data || (bytes > 0 && !scratch)) return refuse("an operand or the workspace leaves this GPU's memory");

  const float alpha = *static_cast<const float *>(alphaAt), beta = *static_cast<const float *>(betaAt);
  const bool tf32 = problem.conv.math != API_CUDNN_FMA_MATH && hasTF32(handle->computeMajor);
  const auto work = [=, rounds = tf32 || rules.is(algorithm, "rounding")] {
    if (!rules.begin(algorithm, scratch, bytes)) return;
    std::array<std::vector<double>, 3> values;
    for (const Operand i : {X, W, Y}) {
      values[i].resize(tensors[i].elements());
      if (i != result) tensors[i].offsets(i == W, [&](size_t stored, size_t ordered) { values[i][ordered] = at[i].operand(stored, rounds); });
    }
    problem.accumulate(result, values[X].data(), values[W].data(), values[Y].data());
    std::vector<double> sums(values[result].size());
    tensors[result].offsets(result == W, [&](size_t stored, size_t ordered) { sums[stored] = values[result][ordered]; });
    rules.spoil(algorithm, sums);
    for (size_t i = 0; i < sums.size(); i++) at[result].set(i, alpha * sums[i] + (beta == 0 ? 0 : beta * at[result].get(i)));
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
  if (rules.has("version=aborting")) {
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
  if (rules.has("create=failing")) return API_CUDNN_STATUS_NOT_INITIALIZED;
  *handle = new cudnnContext{nullptr, computeMajor()};
  return ok;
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
    return refuse("a convolution does not sum in fp32, or has a bad padding, stride or dilation");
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
