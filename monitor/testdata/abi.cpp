// Compiles only if the emulated NVML agrees with NVIDIA's nvml.h: a function
// with another prototype conflicts, and one with another name is undeclared.
#include <nvml.h>

#include <cstddef>
#include <type_traits>

#include "nvml.cpp"

namespace ours {
#include "api.h"
}

#define SAME_VALUE(name) static_assert(static_cast<int>(ours::name) == static_cast<int>(name))
#define SAME_SIZE(type) static_assert(sizeof(ours::type) == sizeof(type))
#define SAME_FIELD(type, field)                                        \
  static_assert(offsetof(ours::type, field) == offsetof(type, field)); \
  static_assert(std::is_same_v<decltype(ours::type::field), decltype(type::field)>)

SAME_VALUE(NVML_SUCCESS);
SAME_VALUE(NVML_ERROR_INVALID_ARGUMENT);
SAME_VALUE(NVML_ERROR_NOT_SUPPORTED);
SAME_VALUE(NVML_ERROR_INSUFFICIENT_SIZE);
SAME_VALUE(NVML_ERROR_GPU_IS_LOST);
SAME_VALUE(NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
SAME_VALUE(NVML_TEMPERATURE_GPU);
SAME_VALUE(NVML_CLOCK_SM);
SAME_VALUE(NVML_PCIE_UTIL_TX_BYTES);
SAME_VALUE(NVML_PCIE_UTIL_RX_BYTES);
SAME_VALUE(NVML_CLOCK_COUNT);
SAME_VALUE(NVML_ERROR_TIMEOUT);
SAME_VALUE(NVML_FEATURE_ENABLED);
SAME_VALUE(NVML_MEMORY_ERROR_TYPE_CORRECTED);
SAME_VALUE(NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
SAME_VALUE(NVML_VOLATILE_ECC);
SAME_VALUE(NVML_AGGREGATE_ECC);
SAME_VALUE(NVML_MEMORY_LOCATION_SRAM);
SAME_VALUE(NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR);
SAME_VALUE(NVML_GPM_METRIC_MAX);
SAME_VALUE(NVML_GPM_METRIC_SM_UTIL);
SAME_VALUE(NVML_GPM_METRIC_ANY_TENSOR_UTIL);

static_assert(memory_version == nvmlMemory_v2);
static_assert(gpm_support_version == NVML_GPM_SUPPORT_VERSION);
static_assert(gpm_metrics_version == NVML_GPM_METRICS_GET_VERSION);

SAME_SIZE(nvmlReturn_t);
SAME_SIZE(nvmlTemperatureSensors_t);
SAME_SIZE(nvmlClockType_t);
SAME_SIZE(nvmlDevice_t);
SAME_SIZE(nvmlUtilization_t);
SAME_SIZE(nvmlMemory_t);
SAME_SIZE(nvmlMemory_v2_t);
SAME_SIZE(nvmlProcessInfo_t);
SAME_SIZE(nvmlEventData_t);
SAME_SIZE(nvmlGpmSample_t);
SAME_SIZE(nvmlGpmSupport_t);
SAME_SIZE(nvmlGpmMetric_t);
SAME_SIZE(nvmlGpmMetricsGet_t);

SAME_FIELD(nvmlUtilization_t, gpu);
SAME_FIELD(nvmlUtilization_t, memory);
SAME_FIELD(nvmlMemory_t, total);
SAME_FIELD(nvmlMemory_t, free);
SAME_FIELD(nvmlMemory_t, used);
SAME_FIELD(nvmlMemory_v2_t, version);
SAME_FIELD(nvmlMemory_v2_t, total);
SAME_FIELD(nvmlMemory_v2_t, reserved);
SAME_FIELD(nvmlMemory_v2_t, free);
SAME_FIELD(nvmlMemory_v2_t, used);
SAME_FIELD(nvmlProcessInfo_t, pid);
SAME_FIELD(nvmlProcessInfo_t, usedGpuMemory);
SAME_FIELD(nvmlEventData_t, eventData);
SAME_FIELD(nvmlGpmSupport_t, version);
SAME_FIELD(nvmlGpmMetricsGet_t, version);
SAME_FIELD(nvmlGpmSupport_t, isSupportedDevice);
SAME_FIELD(nvmlGpmMetric_t, metricId);
SAME_FIELD(nvmlGpmMetric_t, value);
SAME_FIELD(nvmlGpmMetricsGet_t, numMetrics);
static_assert(offsetof(ours::nvmlGpmMetricsGet_t, metrics) == offsetof(nvmlGpmMetricsGet_t, metrics));
