// What a program has asked of the GPUs, for tests to read from the file GPUBENCH_EMULATED_COUNTERS.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "emulator.h"

emulator::Counters &emulator::counters() {
  static Counters *const counted = [] {
    const char *path = getenv("GPUBENCH_EMULATED_COUNTERS");
    if (path == nullptr) return new Counters{};
    const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    void *mapped = mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED || ftruncate(file, sizeof(Counters)) != 0) {
      refuse(API_CUDA_ERROR_UNKNOWN, "cannot keep counters in %s", path);
      abort();
    }
    close(file);
    return static_cast<Counters *>(mapped);
  }();
  return *counted;
}
