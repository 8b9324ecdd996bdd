// The part of NVML's interface that the emulated library implements.
//
// A test includes this after the real nvml.h, inside a namespace, and asserts
// that the layouts and constants agree; it also compiles nvml.cpp against the
// real header, which checks the prototypes.
#pragma once

enum nvmlReturn_t {
  NVML_SUCCESS = 0,
  NVML_ERROR_INVALID_ARGUMENT = 2,
  NVML_ERROR_NOT_SUPPORTED = 3,
  NVML_ERROR_INSUFFICIENT_SIZE = 7,
  NVML_ERROR_GPU_IS_LOST = 15,
  NVML_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
};

enum nvmlTemperatureSensors_t { NVML_TEMPERATURE_GPU = 0 };
enum nvmlClockType_t { NVML_CLOCK_SM = 1 };

struct nvmlDevice_t {
  struct nvmlDevice_st* handle;
};

struct nvmlUtilization_t {
  unsigned int gpu, memory;
};

struct nvmlMemory_t {
  unsigned long long total, free, used;
};

struct nvmlMemory_v2_t {
  unsigned int version;
  unsigned long long total, reserved, free, used;
};
