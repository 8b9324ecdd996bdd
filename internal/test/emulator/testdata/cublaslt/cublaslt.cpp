// A stand-in for libcublasLt.so.12, for tests: plain loops on column-major matrices, queued on the emulated GPU.
//
// The heuristic offers algorithm 0, and algorithm 1, which splits its sums in a workspace. For a result in
// half precision it also offers algorithm 2, which adds the split sums in that type, unless that is forbidden.
// GPUBENCH_EMULATED_CUBLASLT is "on", or rules of ../standin/rules.h.
// GPUBENCH_EMULATED_CUBLASLT_VERSION is what cublasLtGetVersion gives.

#include <array>
#include <optional>

#include "../standin/elements.h"
#include "../standin/rules.h"
#include "api.h"

#define DECLARE_FUNCTION(result, symbol, parameters) extern "C" result symbol parameters;
CUBLASLT_FUNCTIONS(DECLARE_FUNCTION)

using namespace standin;

enum Operand { A, B, C, D };

struct cublasLtContext {
  int computeMajor;
};

struct MatrixLayout {
  Type type;
  size_t rows, columns, leading;

  size_t bytes() const { return bytesOf(type) * ((columns - 1) * leading + rows); }
};

struct MatmulDesc {
  bool tf32;
  int32_t operations[2];
};

struct MatmulPreference {
  uint64_t workspaceBytes = 0;
  uint32_t reductions = API_CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<uint32_t, 4> alignments = {256, 256, 256, 256};
};

namespace {

constexpr unsigned ok = API_CUBLAS_STATUS_SUCCESS, unsupported = API_CUBLAS_STATUS_NOT_SUPPORTED;
constexpr uint32_t reductions[] = {0, API_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, API_CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE};

const Rules rules{"GPUBENCH_EMULATED_CUBLASLT"};

unsigned refuse(const char *reason) {
  fprintf(stderr, "emulated cuBLASLt: %s\n", reason);
  return API_CUBLAS_STATUS_INVALID_VALUE;
}

std::optional<Type> typeOf(unsigned type) {
  if (type == API_CUDA_R_32F) return Type::f32;
  if (type == API_CUDA_R_16BF) return Type::bf16;
  if (type == API_CUDA_R_16F) return Type::f16;
  return {};
}

// An attribute must be given in exactly its own size.
template <typename T>
unsigned assign(T &attribute, const void *value, size_t bytes) {
  if (bytes != sizeof(T)) return refuse("an attribute has the wrong size");
  memcpy(&attribute, value, bytes);
  return ok;
}

struct Problem {
  MatmulDesc desc;
  std::array<MatrixLayout, 4> layouts;

  bool transposed(Operand i) const { return desc.operations[i] != API_CUBLAS_OP_N; }
  size_t rows(Operand i) const { return transposed(i) ? layouts[i].columns : layouts[i].rows; }
  size_t columns(Operand i) const { return transposed(i) ? layouts[i].rows : layouts[i].columns; }

  unsigned check(cublasLtHandle_t handle) const {
    for (const Operand i : {C, D}) {
      if (columns(A) != rows(B) || layouts[i].rows != rows(A) || layouts[i].columns != columns(B)) {
        return refuse("the layouts do not fit each other");
      }
    }
    const Type in = layouts[A].type, out = layouts[D].type;
    if (layouts[B].type != in || layouts[C].type != out || (out != in && out != Type::f32)) return unsupported;
    if ((desc.tf32 && in != Type::f32) || (in == Type::bf16 && handle->computeMajor < 8)) return unsupported;
    return ok;
  }

  size_t workspace(unsigned algorithm) const {
    return rules.is(algorithm, "greedy") ? 1ull << 40 : algorithm == 0 ? 0 : sizeof(float) * rows(A) * columns(B);
  }

  // Returns op(A) by rows, or op(B) by columns, so that each sum reads two runs.
  std::vector<double> runs(Operand i, const Elements &from, bool tf32) const {
    const MatrixLayout &layout = layouts[i];
    const bool alongColumns = transposed(i) == (i == A);
    std::vector<double> values(layout.rows * layout.columns);
    for (size_t column = 0; column < layout.columns; column++)
      for (size_t row = 0; row < layout.rows; row++) {
        values[alongColumns ? column * layout.rows + row : row * layout.columns + column] = from.operand(column * layout.leading + row, tf32);
      }
    return values;
  }

  std::vector<double> multiply(const std::vector<double> &a, const std::vector<double> &b, unsigned algorithm) const {
    const size_t m = rows(A), n = columns(B), k = columns(A);
    const Type out = layouts[D].type;
    std::vector<double> sums(m * n);
    for (size_t j = 0; j < n; j++)
      for (size_t i = 0; i < m; i++) {
        const auto part = [&](size_t from, size_t to) { return dot(a.data() + i * k + from, b.data() + j * k + from, to - from); };
        sums[j * m + i] = algorithm < 2 ? part(0, k) : widen(out, narrow(out, part(0, k / 2))) + widen(out, narrow(out, part(k / 2, k)));
      }
    return sums;
  }
};

template <typename T>
unsigned destroy(T *made) {
  delete made;
  return ok;
}

}  // namespace

size_t cublasLtGetVersion() {
  if (rules.has("version=aborting")) {
    fputs("Unable to load a part of cuBLASLt\n", stderr);
    abort();
  }
  return setting("GPUBENCH_EMULATED_CUBLASLT_VERSION", 120902);
}

const char *cublasLtGetStatusName(unsigned status) {
#define NAME_STATUS(name, value) \
  if (status == value) return #name;
  CUBLASLT_CONSTANTS(NAME_STATUS)
  return "<unknown>";
}

unsigned cublasLtCreate(cublasLtHandle_t *handle) {
  if (rules.has("create=failing")) return API_CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = new cublasLtContext{computeMajor()};
  return ok;
}

unsigned cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, unsigned type, uint64_t rows, uint64_t columns, int64_t leading) {
  if (!typeOf(type) || rows == 0 || columns == 0 || leading < int64_t(rows)) {
    return refuse("a matrix is empty, its columns overlap, or it is not of fp32, fp16 or bf16");
  }
  *layout = new MatrixLayout{*typeOf(type), rows, columns, size_t(leading)};
  return ok;
}

unsigned cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *desc, unsigned compute, unsigned scaleType) {
  const bool tf32 = compute == API_CUBLAS_COMPUTE_32F_FAST_TF32;
  if ((!tf32 && compute != API_CUBLAS_COMPUTE_32F) || scaleType != API_CUDA_R_32F) return refuse("only sums and scales in fp32 are emulated");
  *desc = new MatmulDesc{tf32, {API_CUBLAS_OP_N, API_CUBLAS_OP_N}};
  return ok;
}

unsigned cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
  *preference = new MatmulPreference;
  return ok;
}

unsigned cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy(layout); }
unsigned cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t desc) { return destroy(desc); }
unsigned cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) { return destroy(preference); }

unsigned cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t desc, unsigned attribute, const void *value, size_t bytes) {
  if (attribute == API_CUBLASLT_MATMUL_DESC_TRANSA) return assign(desc->operations[A], value, bytes);
  if (attribute == API_CUBLASLT_MATMUL_DESC_TRANSB) return assign(desc->operations[B], value, bytes);
  return refuse("that attribute of a product is not emulated");
}

unsigned cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference, unsigned attribute, const void *value, size_t bytes) {
  if (attribute == API_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return assign(preference->workspaceBytes, value, bytes);
  if (attribute == API_CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) return assign(preference->reductions, value, bytes);
  const unsigned operand = attribute - API_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
  return operand <= D ? assign(preference->alignments[operand], value, bytes) : refuse("that preference is not emulated");
}

// An algorithm holds its number, and then the alignments that it was promised and relies on.
unsigned cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t desc, cublasLtMatrixLayout_t a,
                                        cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                        cublasLtMatmulPreference_t preference, int wanted,
                                        cublasLtMatmulHeuristicResult_t *results, int *count) {
  const Problem problem{*desc, {*a, *b, *c, *d}};
  *count = 0;
  if (const unsigned status = problem.check(handle)) return status;
  const auto &aligns = preference->alignments;
  for (unsigned algorithm = 0; algorithm < (d->type == Type::f32 ? 2 : 3) && *count < wanted; algorithm++) {
    if ((reductions[algorithm] & ~preference->reductions) || problem.workspace(algorithm) > preference->workspaceBytes) continue;
    results[(*count)++] = {{{algorithm, aligns[A], aligns[B], aligns[C], aligns[D]}}, problem.workspace(algorithm), ok, 1, {}};
  }
  return *count > 0 ? ok : unsupported;
}

unsigned cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t *algo, unsigned attribute, void *value, size_t bytes, size_t *written) {
  if (attribute > API_CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID) return refuse("an algorithm has no such attribute");
  const size_t size = attribute >= API_CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID ? 2 : 4;
  if (bytes != size) return refuse("an attribute has the wrong size");
  const uint32_t algorithm = algo->data[0];
  uint32_t answer = 0;
  if (attribute == API_CUBLASLT_ALGO_CONFIG_ID) answer = algorithm;
  if (attribute == API_CUBLASLT_ALGO_CONFIG_SPLITK_NUM) answer = algorithm == 0 ? 1 : 2;
  if (attribute == API_CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME) answer = reductions[algorithm];
  memcpy(value, &answer, size);
  if (written) *written = size;
  return ok;
}

// Queues D = alpha * op(A) * op(B) + beta * C.
unsigned cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t desc, const void *alphaAt, const void *a,
                        cublasLtMatrixLayout_t aLayout, const void *b, cublasLtMatrixLayout_t bLayout, const void *betaAt,
                        const void *c, cublasLtMatrixLayout_t cLayout, void *d, cublasLtMatrixLayout_t dLayout,
                        const cublasLtMatmulAlgo_t *algo, void *workspace, size_t bytes, CUstream_st *stream) {
  const Problem problem{*desc, {*aLayout, *bLayout, *cLayout, *dLayout}};
  if (const unsigned status = problem.check(handle)) return status;
  if (!algo || algo->data[0] > 2 || algo->data[1] == 0) return refuse("the algorithm is not one of the heuristic's");
  if (stream && !gpubench_emulated_stream_is_live(stream)) return refuse("the stream is gone");
  const unsigned algorithm = algo->data[0];
  if (rules.is(algorithm, "failing")) return API_CUBLAS_STATUS_EXECUTION_FAILED;
  if (rules.is(algorithm, "declining")) return unsupported;
  if (bytes < problem.workspace(algorithm)) return refuse("the workspace is too small");
  if (!aligned(workspace, 256)) return refuse("the workspace must be aligned to 256 bytes");
  void *scratch = gpubench_emulated_host_address(workspace, bytes);
  if (bytes > 0 && !scratch) return refuse("the workspace leaves this GPU's memory");
  const std::array<const void *, 4> operands = {a, b, c, d};
  std::array<Elements, 4> at;
  for (const Operand i : {A, B, C, D}) {
    if (!aligned(operands[i], algo->data[1 + i])) return refuse("an operand is less aligned than the heuristic was told");
    at[i] = {problem.layouts[i].type, gpubench_emulated_host_address(operands[i], problem.layouts[i].bytes())};
    if (!at[i].data) return refuse("an operand leaves this GPU's memory");
  }

  const float alpha = *static_cast<const float *>(alphaAt), beta = *static_cast<const float *>(betaAt);
  const auto work = [=, rounds = (desc->tf32 && hasTF32(handle->computeMajor)) || rules.is(algorithm, "rounding")] {
    if (!rules.begin(algorithm, scratch, bytes)) return;
    std::vector<double> sums = problem.multiply(problem.runs(A, at[A], rounds), problem.runs(B, at[B], rounds), algorithm);
    rules.spoil(algorithm, sums);
    const MatrixLayout &left = problem.layouts[A], &out = problem.layouts[D];
    gpubench_emulated_did(2.0 * left.rows * left.columns * out.columns, left.type != Type::f32, rounds);
    for (size_t column = 0; column < out.columns; column++)
      for (size_t row = 0; row < out.rows; row++) {
        const float old = beta == 0 ? 0 : beta * at[C].get(column * problem.layouts[C].leading + row);
        at[D].set(column * out.leading + row, alpha * sums[column * out.rows + row] + old);
      }
  };
  return gpubench_emulated_host_work(stream, work) == 0 ? ok : unsigned{API_CUBLAS_STATUS_EXECUTION_FAILED};
}
