// What a program has asked of the GPUs, for tests to read from files.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <set>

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
    counting = true;
    return static_cast<Counters *>(mapped);
  }();
  return *counted;
}

void emulator::noteLaunch(const Kernel &kernel) {
  static const char *const path = getenv("GPUBENCH_EMULATED_LAUNCHED");
  static auto &noted = *new std::set<std::string>;
  if (path == nullptr || !noted.insert(kernel.name).second) return;
  FILE *file = fopen(path, "ae");
  if (file == nullptr || fprintf(file, "%s\n", kernel.name) < 0 || fclose(file) != 0) {
    refuse(API_CUDA_ERROR_UNKNOWN, "cannot list kernels in %s", path);
    abort();
  }
}
