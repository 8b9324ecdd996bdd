// Scripted speeds and a scripted fault of memory, for testing what judges a card.

#include <cstring>
#include <utility>

#include "emulator.h"

namespace emulator {

namespace {

// Of the task that is running. Only the background thread runs tasks.
double scriptedSeconds;

}  // namespace

double flops[flopKinds];

double scriptedFor(const std::string &key, int gpu) {
  const char *list = getenv(("GPUBENCH_EMULATED_" + key).c_str());
  if (list == nullptr) return 0;
  for (; gpu > 0 && strchr(list, ','); gpu--) list = strchr(list, ',') + 1;
  return atof(list);
}

void chargeBytes(const char *kind, int gpu, double bytes) {
  if (const double rate = scriptedFor(std::string("RATE_") + kind, gpu)) scriptedSeconds += bytes / (rate * 1e9);
}

void chargeFLOPs(int gpu) {
  constexpr const char *keys[flopKinds] = {"RATE_FP32", "RATE_TF32", "RATE_HALF"};
  for (int kind = 0; kind < flopKinds; kind++) {
    const double done = std::exchange(flops[kind], 0);
    if (const double rate = done > 0 ? scriptedFor(keys[kind], gpu) : 0) scriptedSeconds += done / (rate * 1e12);
  }
}

double takeScriptedSeconds() { return std::exchange(scriptedSeconds, 0); }

}  // namespace emulator
