// Compiles only if api.h agrees with NVIDIA's nccl.h. C itself refuses a
// typedef that is repeated with another type.
#include <nccl.h>

#include "api.h"

#define CHECK_CONSTANT(name, value) _Static_assert(name == value, #name);
API_CONSTANTS(CHECK_CONSTANT)

#define CHECK_FUNCTION(result, symbol, parameters, arguments) \
  _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), result parameters), #symbol);
API_FUNCTIONS(CHECK_FUNCTION)
