// The part of cuDNN 9 that this program uses, declared here so that it builds
// without cuDNN. A test checks every line against cudnn.h.
#ifndef GPUBENCH_CUDNN_API_H
#define GPUBENCH_CUDNN_API_H

#include <stddef.h>

typedef struct cudnnContext *cudnnHandle_t;
typedef struct cudnnTensorStruct *cudnnTensorDescriptor_t;
typedef struct cudnnFilterStruct *cudnnFilterDescriptor_t;
typedef struct cudnnConvolutionStruct *cudnnConvolutionDescriptor_t;
struct CUstream_st;

// X(name, value). Each is declared with the prefix API_.
#define CUDNN_CONSTANTS(X)                                 \
  X(CUDNN_STATUS_SUCCESS, 0)                               \
  X(CUDNN_STATUS_NOT_INITIALIZED, 1001)                    \
  X(CUDNN_STATUS_BAD_PARAM, 2000)                          \
  X(CUDNN_STATUS_NOT_SUPPORTED, 3000)                      \
  X(CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH, 3007)        \
  X(CUDNN_STATUS_EXECUTION_FAILED, 5000)                   \
  X(CUDNN_DATA_FLOAT, 0)                                   \
  X(CUDNN_DATA_HALF, 2)                                    \
  X(CUDNN_DATA_BFLOAT16, 9)                                \
  X(CUDNN_TENSOR_NHWC, 1)                                  \
  X(CUDNN_CROSS_CORRELATION, 1)                            \
  X(CUDNN_DEFAULT_MATH, 0)                                 \
  X(CUDNN_TENSOR_OP_MATH, 1)                               \
  X(CUDNN_FMA_MATH, 3)                                     \
  X(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 0)           \
  X(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 1)   \
  X(CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, 6)                \
  X(CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, 7)       \
  X(CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, 0)                  \
  X(CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, 1)                  \
  X(CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD, 4)           \
  X(CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED, 5)  \
  X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, 0)                \
  X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, 1)                \
  X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, 3)                \
  X(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED, 5)

#define CUDNN_DECLARE_CONSTANT(name, value) API_##name = value,
enum { CUDNN_CONSTANTS(CUDNN_DECLARE_CONSTANT) };

// X(result, symbol, parameters). Statuses and other enumerations are unsigned.
#define CUDNN_FUNCTIONS(X)                                                                                \
  X(size_t, cudnnGetVersion, (void))                                                                      \
  X(const char *, cudnnGetErrorString, (unsigned status))                                                 \
  X(unsigned, cudnnCreate, (cudnnHandle_t *handle))                                                       \
  X(unsigned, cudnnSetStream, (cudnnHandle_t handle, struct CUstream_st *stream))                         \
  X(unsigned, cudnnCreateTensorDescriptor, (cudnnTensorDescriptor_t *tensor))                             \
  X(unsigned, cudnnDestroyTensorDescriptor, (cudnnTensorDescriptor_t tensor))                             \
  X(unsigned, cudnnSetTensor4dDescriptor,                                                                 \
    (cudnnTensorDescriptor_t tensor, unsigned format, unsigned type, int n, int c, int h, int w))         \
  X(unsigned, cudnnCreateFilterDescriptor, (cudnnFilterDescriptor_t *filter))                             \
  X(unsigned, cudnnDestroyFilterDescriptor, (cudnnFilterDescriptor_t filter))                             \
  X(unsigned, cudnnSetFilter4dDescriptor,                                                                 \
    (cudnnFilterDescriptor_t filter, unsigned type, unsigned format, int k, int c, int h, int w))         \
  X(unsigned, cudnnCreateConvolutionDescriptor, (cudnnConvolutionDescriptor_t *conv))                     \
  X(unsigned, cudnnDestroyConvolutionDescriptor, (cudnnConvolutionDescriptor_t conv))                     \
  X(unsigned, cudnnSetConvolution2dDescriptor,                                                            \
    (cudnnConvolutionDescriptor_t conv, int padH, int padW, int strideH, int strideW, int dilationH,      \
     int dilationW, unsigned mode, unsigned type))                                                        \
  X(unsigned, cudnnSetConvolutionMathType, (cudnnConvolutionDescriptor_t conv, unsigned math))            \
  X(unsigned, cudnnGetConvolutionForwardWorkspaceSize,                                                    \
    (cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,                          \
     cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t y, unsigned algorithm, size_t *bytes))    \
  X(unsigned, cudnnGetConvolutionBackwardDataWorkspaceSize,                                               \
    (cudnnHandle_t handle, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t dy,                         \
     cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t dx, unsigned algorithm, size_t *bytes))   \
  X(unsigned, cudnnGetConvolutionBackwardFilterWorkspaceSize,                                             \
    (cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t dy,                         \
     cudnnConvolutionDescriptor_t conv, cudnnFilterDescriptor_t dw, unsigned algorithm, size_t *bytes))   \
  X(unsigned, cudnnConvolutionForward,                                                                    \
    (cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t xDesc, const void *x,               \
     cudnnFilterDescriptor_t wDesc, const void *w, cudnnConvolutionDescriptor_t conv, unsigned algorithm, \
     void *workspace, size_t bytes, const void *beta, cudnnTensorDescriptor_t yDesc, void *y))            \
  X(unsigned, cudnnConvolutionBackwardData,                                                               \
    (cudnnHandle_t handle, const void *alpha, cudnnFilterDescriptor_t wDesc, const void *w,               \
     cudnnTensorDescriptor_t dyDesc, const void *dy, cudnnConvolutionDescriptor_t conv,                   \
     unsigned algorithm, void *workspace, size_t bytes, const void *beta, cudnnTensorDescriptor_t dxDesc, \
     void *dx))                                                                                           \
  X(unsigned, cudnnConvolutionBackwardFilter,                                                             \
    (cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t xDesc, const void *x,               \
     cudnnTensorDescriptor_t dyDesc, const void *dy, cudnnConvolutionDescriptor_t conv,                   \
     unsigned algorithm, void *workspace, size_t bytes, const void *beta, cudnnFilterDescriptor_t dwDesc, \
     void *dw))

#endif
