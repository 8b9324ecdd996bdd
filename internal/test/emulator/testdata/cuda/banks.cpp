// Counts accesses to shared memory, and their bank conflicts.
//
// Lanes run one after another, so their accesses are logged until the warp next stops. The nth access of
// each lane at one line of source is then taken for one instruction.

#include <algorithm>

#include "emulator.h"

namespace emulator {
namespace {

constexpr unsigned banks = 32, bankBytes = 4;

struct Access {
  const void *addresses[warpSize];
};

struct AccessLog {
  unsigned line, bytes;
  unsigned madeBy[warpSize];  // how many accesses each lane has made
  std::vector<Access> accesses;
};

std::vector<AccessLog> &accessLogs = *new std::vector<AccessLog>;

// A bank serves one word at a time, to all the lanes that want it. Accesses are aligned and of one size,
// so two of them meet in every bank or in none, and their first words are enough to compare.
unsigned wavefronts(const void *const *addresses, unsigned lanes) {
  size_t words[warpSize];
  unsigned distinct = 0, wanted[banks] = {}, most = 1;
  for (unsigned lane = 0; lane < lanes; lane++) {
    const size_t word = reinterpret_cast<size_t>(addresses[lane]) / bankBytes;
    if (word == 0 || std::find(words, words + distinct, word) != words + distinct) continue;
    words[distinct++] = word;
    most = std::max(most, ++wanted[word % banks]);
  }
  return most;
}

}  // namespace

void countSharedAccess(const void *const (&addresses)[warpSize], unsigned bytes) {
  const unsigned together = banks * bankBytes / std::max(bytes, bankBytes);
  Counters &counted = counters();
  counted.sharedAccesses++;
  for (unsigned lane = 0; lane < warpSize; lane += together) counted.bankConflicts += wavefronts(addresses + lane, together) - 1;
}

void logShared(const void *address, unsigned bytes, unsigned line) {
  auto log = std::ranges::find_if(accessLogs, [=](const AccessLog &log) { return log.line == line && log.bytes == bytes; });
  if (log == accessLogs.end()) log = accessLogs.insert(log, {line, bytes, {}, {}});
  const unsigned nth = log->madeBy[thisThread->lane]++;
  if (nth == log->accesses.size()) log->accesses.emplace_back();
  log->accesses[nth].addresses[thisThread->lane] = address;
}

void countLoggedAccesses() {
  for (const AccessLog &log : accessLogs) {
    for (const Access &access : log.accesses) countSharedAccess(access.addresses, log.bytes);
  }
  accessLogs.clear();
}

}  // namespace emulator
