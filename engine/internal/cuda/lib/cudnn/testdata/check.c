// Compiles only if api.h agrees with NVIDIA's cudnn.h. C itself refuses a
// typedef that is repeated with another type.
#include <cudnn.h>

#include "api.h"

#define CHECK_CONSTANT(name, value) _Static_assert(name == value, #name);
CUDNN_CONSTANTS(CHECK_CONSTANT)

#define CHECK_FUNCTION(result, symbol, parameters) \
  _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), result parameters), #symbol);
CUDNN_FUNCTIONS(CHECK_FUNCTION)
