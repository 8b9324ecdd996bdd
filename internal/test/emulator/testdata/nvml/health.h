// The calls that tell of faults in a GPU's link and memory. nvml.cpp includes this among its own.

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned int* generation) {
  return DeviceCall(device).number("LINK_GENERATION", generation);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned int* lanes) {
  return DeviceCall(device).number("LINK_LANES", lanes);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t device, unsigned int* generation) {
  return DeviceCall(device).number("MAX_LINK_GENERATION", generation);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t device, unsigned int* lanes) {
  return DeviceCall(device).number("MAX_LINK_LANES", lanes);
}

nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t device, unsigned int* replays) {
  return DeviceCall(device).number("REPLAYS", replays);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned int* current, unsigned int* pending) {
  if (!pending) return NVML_ERROR_INVALID_ARGUMENT;
  const nvmlReturn_t status = DeviceCall(device).number("MIG", current);
  if (status == NVML_SUCCESS) *pending = *current;
  return status;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter,
                                         unsigned long long* errors) {
  require(counter == NVML_VOLATILE_ECC, "only volatile counts are emulated");
  return DeviceCall(device).number(type == NVML_MEMORY_ERROR_TYPE_CORRECTED ? "CORRECTED" : "UNCORRECTED", errors);
}

nvmlReturn_t nvmlDeviceGetMemoryErrorCounter(nvmlDevice_t device, nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter,
                                             nvmlMemoryLocation_t location, unsigned long long* errors) {
  require(type == NVML_MEMORY_ERROR_TYPE_CORRECTED && counter == NVML_VOLATILE_ECC && location == NVML_MEMORY_LOCATION_SRAM,
          "a counter that is not emulated");
  return DeviceCall(device).number("CORRECTED_SRAM", errors);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned int* corrected, unsigned int* uncorrected,
                                       unsigned int* pending, unsigned int* failed) {
  DeviceCall call(device);
  nvmlReturn_t status = call.number("REMAPPED_ROWS", uncorrected);
  if (status == NVML_SUCCESS) status = call.number("CORRECTED_ROWS", corrected, 0);
  if (status == NVML_SUCCESS) status = call.number("REMAP_PENDING", pending, 0);
  return status == NVML_SUCCESS ? call.number("REMAP_FAILED", failed, 0) : status;
}

nvmlReturn_t nvmlDeviceGetRetiredPages(nvmlDevice_t device, nvmlPageRetirementCause_t cause, unsigned int* count,
                                       unsigned long long* addresses) {
  if (!count || !addresses) return NVML_ERROR_INVALID_ARGUMENT;
  unsigned int pages;
  const nvmlReturn_t status = DeviceCall(device).number("RETIRED_PAGES", &pages);
  if (status != NVML_SUCCESS) return status;
  if (cause != NVML_PAGE_RETIREMENT_CAUSE_DOUBLE_BIT_ECC_ERROR) pages = 0;
  if (pages > *count) return NVML_ERROR_INSUFFICIENT_SIZE;
  std::fill_n(addresses, *count = pages, 0);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetRetiredPagesPendingStatus(nvmlDevice_t device, nvmlEnableState_t* pending) {
  return DeviceCall(device).number("RETIREMENT_PENDING", pending);
}

struct nvmlEventSet_st {
  nvmlDevice_t device;
  unsigned long long types, last_xid;
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) {
  Call call;
  if (!set) return NVML_ERROR_INVALID_ARGUMENT;
  *set = std::bit_cast<nvmlEventSet_t>(new nvmlEventSet_st{});
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set) {
  DeviceCall call(device);
  if (!Script::has("XID", call.device.index)) return NVML_ERROR_NOT_SUPPORTED;
  *std::bit_cast<nvmlEventSet_st*>(set) = {device, types, 0};
  return NVML_SUCCESS;
}

// An answer of 0, or the same one as before, is no event.
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t handle, nvmlEventData_t* event, unsigned int) {
  nvmlEventSet_st& set = *std::bit_cast<nvmlEventSet_st*>(handle);
  unsigned long long xid;
  const nvmlReturn_t status = DeviceCall(set.device).number("XID", &xid);
  if (status != NVML_SUCCESS) return status;
  if (std::exchange(set.last_xid, xid) == xid || xid == 0) return NVML_ERROR_TIMEOUT;
  *event = {set.device, set.types, xid, ~0u, ~0u};
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
  Call call;
  delete std::bit_cast<nvmlEventSet_st*>(set);
  return NVML_SUCCESS;
}
