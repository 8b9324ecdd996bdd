// Compiles only if api.h agrees with NVIDIA's cublasLt.h.
#include <cublasLt.h>

#include "api.h"

#define CHECK_CONSTANT(name, value) _Static_assert(name == value, #name);
CUBLASLT_CONSTANTS(CHECK_CONSTANT)

#define CHECK_FUNCTION(result, symbol, parameters) \
  _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), result parameters), #symbol);
CUBLASLT_FUNCTIONS(CHECK_FUNCTION)

_Static_assert(sizeof(MatmulAlgo) == sizeof(cublasLtMatmulAlgo_t), "an algorithm's size");
_Static_assert(sizeof(HeuristicResult) == sizeof(cublasLtMatmulHeuristicResult_t), "a result's size");

#define CHECK_FIELD(field) \
  _Static_assert(offsetof(HeuristicResult, field) == offsetof(cublasLtMatmulHeuristicResult_t, field), #field);
CHECK_FIELD(algo)
CHECK_FIELD(workspaceSize)
CHECK_FIELD(state)
CHECK_FIELD(wavesCount)
