//go:build cgo

package monitor

import (
	"fmt"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// Some readings take the driver long, and are not made at every sample.
const slowReadingsEvery = time.Second

// A device is one GPU. Its identity is read once, so that it keeps it when lost.
type device struct {
	index      int
	uuid, name string
	handle     nvml.Device
	direct     directDevice
	// status says why the handles must not be used, unless it is SUCCESS.
	status nvml.Return

	maxClockMegahertz, defaultLimitWatts *float64

	activity          activityMeter
	compute, graphics []GPUProcess
	listedAt          time.Time
	vetter            vetter
	xids              xidListener
}

func (d *driver) openDevice(libraryPath string, index int) *device {
	handle, status := d.library.DeviceGetHandleByIndex(index)
	var direct directDevice
	if status == nvml.SUCCESS {
		direct, status = openDirect(libraryPath, index)
	}
	if status != nvml.SUCCESS {
		return &device{index: index, status: status}
	}
	opened := &device{index: index, handle: handle, direct: direct, activity: d.openActivity(direct)}
	if uuid, status := query(d, "nvmlDeviceGetUUID", handle.GetUUID); status == nvml.SUCCESS {
		opened.uuid = plainText(uuid)
	}
	if name, status := query(d, "nvmlDeviceGetName", handle.GetName); status == nvml.SUCCESS {
		opened.name = plainText(name)
	}
	opened.maxClockMegahertz, _ = scaled(d, "nvmlDeviceGetMaxClockInfo", 1, func() (uint32, nvml.Return) {
		return handle.GetMaxClockInfo(nvml.CLOCK_SM)
	})
	opened.defaultLimitWatts, _ = scaled(d, "nvmlDeviceGetPowerManagementDefaultLimit", 1000, handle.GetPowerManagementDefaultLimit)
	return opened
}

func (d *driver) describeDevice(dev *device) GPUDevice {
	description := GPUDevice{UUID: dev.uuid, Name: dev.name}
	if dev.status != nvml.SUCCESS {
		return description
	}
	if memory, status := d.memory(dev.handle); status == nvml.SUCCESS {
		description.MemoryBytes = reported(memory.Total)
	}
	capability, status := query(d, "nvmlDeviceGetCudaComputeCapability", func() (string, nvml.Return) {
		major, minor, status := dev.handle.GetCudaComputeCapability()
		return fmt.Sprintf("%d.%d", major, minor), status
	})
	if status == nvml.SUCCESS {
		description.ComputeCapability = &capability
	}
	if cores, status := query(d, "nvmlDeviceGetNumGpuCores", dev.handle.GetNumGpuCores); status == nvml.SUCCESS && cores > 0 {
		description.CUDACores = &cores
	}
	return description
}

// gpuReadings lists the calls of one sample. Each fills its fields on success.
var gpuReadings = []struct {
	name string
	read func(d *driver, handle nvml.Device, gpu *GPU) nvml.Return
}{
	{"utilization", func(d *driver, handle nvml.Device, gpu *GPU) (status nvml.Return) {
		gpu.UtilizationPercent, status = scaled(d, "nvmlDeviceGetUtilizationRates", 1, func() (uint32, nvml.Return) {
			rates, status := handle.GetUtilizationRates()
			return rates.Gpu, status
		})
		return status
	}},
	{"memory", func(d *driver, handle nvml.Device, gpu *GPU) nvml.Return {
		memory, status := d.memory(handle)
		if status == nvml.SUCCESS {
			gpu.MemoryUsedBytes, gpu.MemoryTotalBytes = reported(memory.Used), reported(memory.Total)
		}
		return status
	}},
	{"power", func(d *driver, handle nvml.Device, gpu *GPU) (status nvml.Return) {
		gpu.PowerWatts, status = scaled(d, "nvmlDeviceGetPowerUsage", 1000, handle.GetPowerUsage)
		return status
	}},
	{"the power limit", func(d *driver, handle nvml.Device, gpu *GPU) (status nvml.Return) {
		gpu.PowerLimitWatts, status = scaled(d, "nvmlDeviceGetEnforcedPowerLimit", 1000, handle.GetEnforcedPowerLimit)
		return status
	}},
	{"energy", func(d *driver, handle nvml.Device, gpu *GPU) (status nvml.Return) {
		gpu.EnergyJoules, status = scaled(d, "nvmlDeviceGetTotalEnergyConsumption", 1000, handle.GetTotalEnergyConsumption)
		return status
	}},
	{"the temperature", func(d *driver, handle nvml.Device, gpu *GPU) (status nvml.Return) {
		gpu.TemperatureCelsius, status = scaled(d, "nvmlDeviceGetTemperature", 1, func() (uint32, nvml.Return) {
			return handle.GetTemperature(nvml.TEMPERATURE_GPU)
		})
		return status
	}},
	{"the clock", func(d *driver, handle nvml.Device, gpu *GPU) (status nvml.Return) {
		gpu.SMClockMegahertz, status = scaled(d, "nvmlDeviceGetClockInfo", 1, func() (uint32, nvml.Return) {
			return handle.GetClockInfo(nvml.CLOCK_SM)
		})
		return status
	}},
	{"throttle reasons", func(d *driver, handle nvml.Device, gpu *GPU) nvml.Return {
		mask, status := query(d, "nvmlDeviceGetCurrentClocksEventReasons", handle.GetCurrentClocksEventReasons)
		if status == nvml.ERROR_FUNCTION_NOT_FOUND {
			mask, status = query(d, "nvmlDeviceGetCurrentClocksThrottleReasons", handle.GetCurrentClocksThrottleReasons)
		}
		if status == nvml.SUCCESS {
			gpu.ThrottleReasons = throttleReasons(mask)
		}
		return status
	}},
}

// sampleDevice keeps the readings that succeed, and names the first fault. A lost GPU has no readings.
func (d *driver) sampleDevice(dev *device) GPU {
	gpu := GPU{Index: dev.index, UUID: dev.uuid, Name: dev.name}
	unreadable := func(action string, status nvml.Return) GPU {
		return GPU{Index: dev.index, UUID: dev.uuid, Name: dev.name, Error: new(statusError(action, status).Error()), Lost: isLoss(status)}
	}
	if dev.status != nvml.SUCCESS {
		return unreadable("open the GPU", dev.status)
	}
	var answered, unknownError bool
	for _, reading := range gpuReadings {
		switch status := reading.read(d, dev.handle, &gpu); {
		case status == nvml.SUCCESS:
			answered = true
		case isLoss(status):
			return unreadable("read "+reading.name, status)
		case status == nvml.ERROR_UNKNOWN: // WSL2 says this of readings that it lacks
			unknownError = true
		case isFault(status) && gpu.Error == nil:
			gpu.Error = new(statusError("read "+reading.name, status).Error())
		}
	}
	if unknownError && !answered {
		return unreadable("take any reading", nvml.ERROR_UNKNOWN)
	}
	if time.Since(dev.listedAt) >= slowReadingsEvery {
		dev.compute = dev.direct.processes(computeProcesses, dev.compute)
		dev.graphics = dev.direct.processes(graphicsProcesses, dev.graphics)
		dev.listedAt = time.Now()
	}
	dev.activity.update(d.library, dev.handle)
	gpu.MaxSMClockMegahertz, gpu.DefaultPowerLimitWatts = dev.maxClockMegahertz, dev.defaultLimitWatts
	gpu.Processes, gpu.GraphicsProcesses = dev.compute, dev.graphics
	gpu.SMActivityPercent, gpu.TensorActivityPercent = dev.activity.smPercent, dev.activity.tensorPercent
	return gpu
}

// memory prefers version 2, which like nvidia-smi leaves the driver's reserve
// out of Used. Where it is missing, nvidia-smi shows version 1 as well.
func (d *driver) memory(handle nvml.Device) (nvml.Memory, nvml.Return) {
	memory, status := query(d, "nvmlDeviceGetMemoryInfo_v2", handle.GetMemoryInfo_v2)
	if status == nvml.ERROR_FUNCTION_NOT_FOUND {
		return query(d, "nvmlDeviceGetMemoryInfo", handle.GetMemoryInfo)
	}
	return nvml.Memory{Total: memory.Total, Free: memory.Free, Used: memory.Used}, status
}

// scaled reads one number, of which perUnit make one of the unit that we report.
func scaled[T uint32 | uint64](d *driver, symbol string, perUnit float64, call func() (T, nvml.Return)) (*float64, nvml.Return) {
	value, status := query(d, symbol, call)
	if status != nvml.SUCCESS || reported(value) == nil {
		return nil, status
	}
	return new(float64(value) / perUnit), status
}

// reported is nil for all ones, which is how NVML says "not available" in a
// call that succeeds.
func reported[T uint32 | uint64](value T) *T {
	if value == ^T(0) {
		return nil
	}
	return &value
}

// throttleNames leaves out idle (0x1) and application clocks (0x2), which are
// not throttling.
var throttleNames = []struct {
	bit  uint64
	name string
}{
	{0x4, "power-cap"},
	{0x8, "hardware-slowdown"},
	{0x10, "sync-boost"},
	{0x20, "thermal"},
	{0x40, "hardware-thermal"},
	{0x80, "power-brake"},
	{0x100, "display-clock"},
	{0x200, "board-limit"},
	{0x400, "reliability"},
}

func throttleReasons(mask uint64) []string {
	if reported(mask) == nil {
		return nil
	}
	names := []string{}
	for _, reason := range throttleNames {
		if mask&reason.bit != 0 {
			names = append(names, reason.name)
		}
	}
	return names
}
