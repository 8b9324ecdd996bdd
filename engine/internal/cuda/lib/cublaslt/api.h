// The part of cuBLASLt 12 and 13 that this program uses, declared here so that
// it builds without cuBLAS. A test checks every line against cublasLt.h.
#ifndef GPUBENCH_CUBLASLT_API_H
#define GPUBENCH_CUBLASLT_API_H

#include <stddef.h>
#include <stdint.h>

typedef struct cublasLtContext *cublasLtHandle_t;
struct CUstream_st;

typedef struct {
  uint64_t data[8];
} MatmulAlgo;

typedef struct {
  MatmulAlgo algo;
  size_t workspaceSize;
  unsigned state;
  float wavesCount;
  int reserved[4];
} HeuristicResult;

// NVIDIA's structs have no tags, so these names cannot be declared beside its header.
#ifndef CUBLAS_VER_MAJOR
typedef struct MatrixLayout *cublasLtMatrixLayout_t;
typedef struct MatmulDesc *cublasLtMatmulDesc_t;
typedef struct MatmulPreference *cublasLtMatmulPreference_t;
typedef MatmulAlgo cublasLtMatmulAlgo_t;
typedef HeuristicResult cublasLtMatmulHeuristicResult_t;
#endif

// X(name, value). Each is declared with the prefix API_.
#define CUBLASLT_CONSTANTS(X)                      \
  X(CUBLAS_STATUS_SUCCESS, 0)                      \
  X(CUBLAS_STATUS_NOT_INITIALIZED, 1)              \
  X(CUBLAS_STATUS_INVALID_VALUE, 7)                \
  X(CUBLAS_STATUS_ARCH_MISMATCH, 8)                \
  X(CUBLAS_STATUS_EXECUTION_FAILED, 13)            \
  X(CUBLAS_STATUS_NOT_SUPPORTED, 15)               \
  X(CUDA_R_32F, 0)                                 \
  X(CUDA_R_16F, 2)                                 \
  X(CUDA_R_16BF, 14)                               \
  X(CUBLAS_OP_N, 0)                                \
  X(CUBLAS_OP_T, 1)                                \
  X(CUBLAS_COMPUTE_32F, 68)                        \
  X(CUBLAS_COMPUTE_32F_FAST_TF32, 77)              \
  X(CUBLASLT_MATMUL_DESC_TRANSA, 3)                \
  X(CUBLASLT_MATMUL_DESC_TRANSB, 4)                \
  X(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)   \
  X(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3) \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5) \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6) \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7) \
  X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8) \
  X(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)     \
  X(CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE, 4)      \
  X(CUBLASLT_REDUCTION_SCHEME_MASK, 7)             \
  X(CUBLASLT_ALGO_CONFIG_ID, 0)                    \
  X(CUBLASLT_ALGO_CONFIG_TILE_ID, 1)               \
  X(CUBLASLT_ALGO_CONFIG_SPLITK_NUM, 2)            \
  X(CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, 3)      \
  X(CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING, 4)         \
  X(CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION, 5)         \
  X(CUBLASLT_ALGO_CONFIG_STAGES_ID, 6)             \
  X(CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID, 7)        \
  X(CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, 8)

#define CUBLASLT_DECLARE_CONSTANT(name, value) API_##name = value,
enum { CUBLASLT_CONSTANTS(CUBLASLT_DECLARE_CONSTANT) };

// X(result, symbol, parameters). Statuses and other enumerations are unsigned.
#define CUBLASLT_FUNCTIONS(X)                                                                                \
  X(size_t, cublasLtGetVersion, (void))                                                                      \
  X(const char *, cublasLtGetStatusName, (unsigned status))                                                  \
  X(unsigned, cublasLtCreate, (cublasLtHandle_t *handle))                                                    \
  X(unsigned, cublasLtMatrixLayoutCreate,                                                                    \
    (cublasLtMatrixLayout_t *layout, unsigned type, uint64_t rows, uint64_t columns, int64_t leading))       \
  X(unsigned, cublasLtMatrixLayoutDestroy, (cublasLtMatrixLayout_t layout))                                  \
  X(unsigned, cublasLtMatmulDescCreate, (cublasLtMatmulDesc_t *desc, unsigned compute, unsigned scaleType))  \
  X(unsigned, cublasLtMatmulDescDestroy, (cublasLtMatmulDesc_t desc))                                        \
  X(unsigned, cublasLtMatmulDescSetAttribute,                                                                \
    (cublasLtMatmulDesc_t desc, unsigned attribute, const void *value, size_t bytes))                        \
  X(unsigned, cublasLtMatmulPreferenceCreate, (cublasLtMatmulPreference_t *preference))                      \
  X(unsigned, cublasLtMatmulPreferenceDestroy, (cublasLtMatmulPreference_t preference))                      \
  X(unsigned, cublasLtMatmulPreferenceSetAttribute,                                                          \
    (cublasLtMatmulPreference_t preference, unsigned attribute, const void *value, size_t bytes))            \
  X(unsigned, cublasLtMatmulAlgoGetHeuristic,                                                                \
    (cublasLtHandle_t handle, cublasLtMatmulDesc_t desc, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b, \
     cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d, cublasLtMatmulPreference_t preference, int wanted,  \
     cublasLtMatmulHeuristicResult_t *results, int *count))                                                  \
  X(unsigned, cublasLtMatmulAlgoConfigGetAttribute,                                                          \
    (const cublasLtMatmulAlgo_t *algo, unsigned attribute, void *value, size_t bytes, size_t *written))      \
  X(unsigned, cublasLtMatmul,                                                                                \
    (cublasLtHandle_t handle, cublasLtMatmulDesc_t desc, const void *alpha, const void *a,                   \
     cublasLtMatrixLayout_t aLayout, const void *b, cublasLtMatrixLayout_t bLayout, const void *beta,        \
     const void *c, cublasLtMatrixLayout_t cLayout, void *d, cublasLtMatrixLayout_t dLayout,                 \
     const cublasLtMatmulAlgo_t *algo, void *workspace, size_t bytes, struct CUstream_st *stream))

#endif
