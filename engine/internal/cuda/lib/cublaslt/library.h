// Calls into a libcublasLt that is opened at run time.
#include <dlfcn.h>
#include <stdio.h>

#include "api.h"

#define DECLARE_ADDRESS(result, symbol, parameters) static result(*symbol) parameters;
CUBLASLT_FUNCTIONS(DECLARE_ADDRESS)

// Opens the library and finds every function, or returns 0 and says why not.
static int open_library(const char *path, char *why, size_t size) {
  void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
#define FIND(result, symbol, parameters) &&(symbol = dlsym(library, #symbol)) != NULL
  if (library != NULL CUBLASLT_FUNCTIONS(FIND)) return 1;
  snprintf(why, size, "%s", dlerror());
  return 0;
}

static const char *status_name(unsigned status) { return cublasLtGetStatusName(status); }
static unsigned create(cublasLtHandle_t *handle) { return cublasLtCreate(handle); }

// A dense column-major matrix as it is stored, and whether a product transposes it.
typedef struct {
  unsigned type;
  uint64_t rows, columns;
  int32_t operation;
} Matrix;

typedef struct {
  Matrix left, right, out;
  unsigned compute;
  uint32_t reductions, alignment;
} Problem;

typedef struct {
  cublasLtMatmulDesc_t desc;
  cublasLtMatrixLayout_t left, right, out;
  cublasLtMatmulPreference_t preference;
} Descriptors;

#define TRY(call)                                           \
  do {                                                      \
    const unsigned status = call;                           \
    if (status != API_CUBLAS_STATUS_SUCCESS) return status; \
  } while (0)

#define PREFER(d, attribute, value) \
  cublasLtMatmulPreferenceSetAttribute((d).preference, API_CUBLASLT_MATMUL_PREF_##attribute, &(value), sizeof(value))

static unsigned lay_out(cublasLtMatrixLayout_t *layout, Matrix m) {
  return cublasLtMatrixLayoutCreate(layout, m.type, m.rows, m.columns, m.rows);
}

static unsigned describe(Descriptors *d, Problem p) {
  TRY(lay_out(&d->left, p.left));
  TRY(lay_out(&d->right, p.right));
  TRY(lay_out(&d->out, p.out));
  TRY(cublasLtMatmulDescCreate(&d->desc, p.compute, API_CUDA_R_32F));
  TRY(cublasLtMatmulDescSetAttribute(d->desc, API_CUBLASLT_MATMUL_DESC_TRANSA, &p.left.operation, sizeof(int32_t)));
  TRY(cublasLtMatmulDescSetAttribute(d->desc, API_CUBLASLT_MATMUL_DESC_TRANSB, &p.right.operation, sizeof(int32_t)));
  TRY(cublasLtMatmulPreferenceCreate(&d->preference));
  TRY(PREFER(*d, MIN_ALIGNMENT_A_BYTES, p.alignment));
  TRY(PREFER(*d, MIN_ALIGNMENT_B_BYTES, p.alignment));
  TRY(PREFER(*d, MIN_ALIGNMENT_C_BYTES, p.alignment));
  TRY(PREFER(*d, MIN_ALIGNMENT_D_BYTES, p.alignment));
  return PREFER(*d, REDUCTION_SCHEME_MASK, p.reductions);
}

static void destroy(Descriptors d) {
  if (d.left) cublasLtMatrixLayoutDestroy(d.left);
  if (d.right) cublasLtMatrixLayoutDestroy(d.right);
  if (d.out) cublasLtMatrixLayoutDestroy(d.out);
  if (d.desc) cublasLtMatmulDescDestroy(d.desc);
  if (d.preference) cublasLtMatmulPreferenceDestroy(d.preference);
}

static unsigned suggest(cublasLtHandle_t handle, Descriptors d, uint64_t workspace_bytes, HeuristicResult *results, int *count) {
  TRY(PREFER(d, MAX_WORKSPACE_BYTES, workspace_bytes));
  return cublasLtMatmulAlgoGetHeuristic(handle, d.desc, d.left, d.right, d.out, d.out, d.preference, *count, results, count);
}

// Returns one setting of an algorithm, or 0 if the library has none such. The two shapes have 16 bits.
static int32_t setting(MatmulAlgo algo, unsigned attribute) {
  int32_t wide = 0;
  uint16_t narrow = 0;
  size_t written;
  if (attribute == API_CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID || attribute == API_CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID) {
    cublasLtMatmulAlgoConfigGetAttribute(&algo, attribute, &narrow, sizeof narrow, &written);
    return narrow;
  }
  cublasLtMatmulAlgoConfigGetAttribute(&algo, attribute, &wide, sizeof wide, &written);
  return wide;
}

// Device addresses come as numbers, since Go must not take them for pointers.
static unsigned multiply(cublasLtHandle_t handle, Descriptors d, MatmulAlgo algo, float beta, uintptr_t left, uintptr_t right,
                         uintptr_t out, uintptr_t workspace, size_t bytes, void *stream) {
  static const float one = 1;
  return cublasLtMatmul(handle, d.desc, &one, (void *)left, d.left, (void *)right, d.right, &beta, (void *)out, d.out,
                        (void *)out, d.out, &algo, (void *)workspace, bytes, stream);
}
