// Loading this library takes 12,345 bytes on CUDA's device 0 and starts a kernel
// there that never ends. It is linked against the emulated libcuda.so.1.
#include "ledger.h"

static ledger::Device& device = gpubench_emulated_ledger()->devices[0];
static const bool reserved = device.reserve(12345);
static const ledger::Running kernel(device);
