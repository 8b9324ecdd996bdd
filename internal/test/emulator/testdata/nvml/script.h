// Scripted readings and faults, from GPUBENCH_EMULATED_NVML_<KEY>.
//
// Commas part the devices, by NVML's index, and slashes part the answers to
// successive calls; in both the last one repeats. An answer is a value, "!N" to
// fail with status N, or empty for the default. So POWER_MW=58000,70000/!15
// holds GPU 0 at 58 W and loses GPU 1 at its second reading, for good.
//
//   INIT, COUNT, HANDLE    faults only
//   ORDER                  the CUDA ordinal of each device; by default its index
//   NAME, DRIVER           text
//   UTILIZATION            percent; by default the ledger's busy time
//   MEMORY_USED            bytes; by default the ledger's allocations
//   MEMORY_RESERVED        bytes that version 1 counts as used; by default 0
//   PROCESSES              "PID:BYTES+PID:BYTES", or "none"; by default this
//                          process, while the ledger has allocations
//   GRAPHICS_PROCESSES     likewise; by default none
//   PROCESS_BYTES          the size of an entry of those lists: one number, by
//                          default 24; early 535 drivers write 32
//   POWER_MW, POWER_LIMIT_MW, DEFAULT_POWER_LIMIT_MW, ENERGY_MJ, TEMPERATURE,
//   SM_CLOCK, MAX_SM_CLOCK, CLOCK_REASONS, CORES, SM_ACTIVITY and
//   TENSOR_ACTIVITY (percent), PCIE_RX_KIB and PCIE_TX_KIB (in each second)
//                          not supported by default
//   LINK_GENERATION, LINK_LANES, MAX_LINK_GENERATION, MAX_LINK_LANES, REPLAYS, MIG,
//   CORRECTED, UNCORRECTED, CORRECTED_SRAM, RETIRED_PAGES, RETIREMENT_PENDING,
//   REMAPPED_ROWS (with REMAP_PENDING and REMAP_FAILED) and XID (0 is no event)
//                          likewise
#pragma once

#include <cstdlib>
#include <map>
#include <string>
#include <utility>

class Script {
 public:
  static bool has(const std::string& key, int device) {
    const char* setting = std::getenv(("GPUBENCH_EMULATED_NVML_" + key).c_str());
    return setting && !part(setting, ',', device).empty();
  }

  std::string next(const std::string& key, int device) {
    const char* setting = std::getenv(("GPUBENCH_EMULATED_NVML_" + key).c_str());
    return setting ? part(part(setting, ',', device), '/', calls_[{key, device}]++) : "";
  }

 private:
  static std::string part(std::string list, char separator, long place) {
    for (; place > 0 && list.find(separator) != std::string::npos; place--) {
      list.erase(0, list.find(separator) + 1);
    }
    return list.substr(0, list.find(separator));
  }

  std::map<std::pair<std::string, int>, long> calls_;
};
