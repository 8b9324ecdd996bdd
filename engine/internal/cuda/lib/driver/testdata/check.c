// Compiles only if api.h agrees with NVIDIA's cuda.h. C itself refuses a
// typedef that is repeated with another type.
#include <cuda.h>

#include "api.h"

_Static_assert(sizeof(CUuuid) == UUID_BYTES, "CUuuid");

#define CHECK_CONSTANT(name, value) _Static_assert(name == value, #name);
API_CONSTANTS(CHECK_CONSTANT)

// cuda.h renames a function that has a newer ABI, so its name must survive expansion.
#define CHECK_FUNCTION(symbol, parameters, arguments)                                           \
  _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), unsigned parameters), #symbol); \
  _Static_assert(sizeof #symbol == sizeof EXPANDED(symbol), #symbol " has a newer ABI");
#define EXPANDED(symbol) #symbol
API_FUNCTIONS(CHECK_FUNCTION)
