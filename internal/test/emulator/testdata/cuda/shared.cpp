// Poisons shared memory.
//
// Only the bounds of a whole .cu file's shared memory are known, and filling that for every block would take
// longer than most blocks do. So it is filled once for each launch. For the later blocks, only the parts
// that the kernel has been seen to write are filled again.

#include <cstring>
#include <map>

#include "emulator.h"

void emulator::poisonShared(size_t nth) {
  constexpr size_t partBytes = 128;  // language.h aligns the bounds to this
  static auto &writtenBy = *new std::map<const Kernel *, std::vector<Span>>;
  static std::vector<Span> *written;
  const auto [start, end] = thisKernel->shared;
  if (nth == 0) {
    written = &writtenBy[thisKernel];
    memset(start, poison, end - start);
    return;
  }
  for (const Span &span : *written) memset(span.start, poison, span.end - span.start);

  // Blocks differ in what they write, so look for more after 1, 2, 4, 8... of them.
  if ((nth & (nth - 1)) != 0) return;
  static const std::string poisoned(partBytes, poison);
  for (char *part = start; part < end; part += partBytes) {
    if (memcmp(part, poisoned.data(), partBytes) == 0) continue;
    memset(part, poison, partBytes);
    if (written->empty() || written->back().end != part) written->push_back({part, part});
    written->back().end += partBytes;
  }
}
