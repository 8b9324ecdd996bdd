package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
)

// absent tells the errors that only say that there is nothing there.
func absent(message string) bool {
	return strings.HasPrefix(message, "no NVIDIA driver") || strings.HasPrefix(message, "the NVIDIA driver finds no GPU")
}

// cudaError is why CUDA lists no GPU, or empty.
func (f facts) cudaError() string {
	if first := f.devices[0]; first.Name == "cuda" {
		return first.Unusable
	}
	return ""
}

func (f facts) nvmlError() string { return *cmp.Or(f.sample.GPUError, new("")) }

// noGPU holds too for a GPU machine's disk image on one with none, where the kernel module cannot load.
func (f facts) noGPU() bool {
	unloaded := strings.Contains(f.nvmlError(), "kernel module is not loaded")
	return f.onBus == 0 && absent(f.cudaError()) && (absent(f.nvmlError()) || unloaded)
}

func (f facts) driver() Check {
	const name = "Driver"
	switch {
	case f.machine.DriverVersion != nil:
		return Check{Name: name, Status: OK, Detail: *f.machine.DriverVersion}
	case f.noGPU():
		return Check{Name: name, Status: Note, Detail: "no NVIDIA driver is running, and no GPU needs one"}
	case f.cudaError() == "":
		return Check{Name: name, Status: OK, Detail: "it answers CUDA, but gives no version"}
	case absent(f.nvmlError()) && f.onBus > 0:
		check := fromMessage(name, Failed, f.cudaError())
		check.Detail = fmt.Sprintf("the machine has %s, but %s", text.Plural(f.onBus, "NVIDIA GPU"), check.Detail)
		return check
	}
	return fromMessage(name, Failed, cmp.Or(f.nvmlError(), f.cudaError()))
}

func (f facts) cuda() Check {
	const name = "CUDA"
	switch why := f.cudaError(); {
	case f.noGPU():
		return Check{Name: name, Status: Note, Detail: "not needed without a GPU"}
	case strings.Contains(why, "CUDA_VISIBLE_DEVICES"): // which is somebody's choice
		return fromMessage(name, Note, why)
	case why != "":
		return fromMessage(name, Failed, why)
	}
	return Check{Name: name, Status: OK, Detail: *cmp.Or(f.machine.CUDAVersion, new("it works")) + ", from the driver; no toolkit is needed"}
}

// gpus has a check for each GPU that CUDA lists, and then for those that only NVML does.
func (f facts) gpus() []Check {
	if f.noGPU() {
		return []Check{{Name: "GPU", Status: Note, Detail: "none found, so runs use the CPU"}}
	}
	var checks []Check
	for _, device := range f.devices {
		if device.UUID == "" {
			continue
		}
		check := Check{Name: "GPU " + device.Name, Status: OK, Detail: "compute capability " + device.ComputeCapability + "; it ran our kernels, with the right answers"}
		if device.Unusable != "" {
			check = fromMessage(check.Name, Failed, device.Unusable)
		}
		check.Detail = fmt.Sprintf("%s, %s; %s", device.Model, text.Bytes(float64(device.MemoryBytes)), check.Detail)
		checks = append(checks, check)
	}
	for index, gpu := range f.machine.GPUs {
		if gpu.UUID != "" && !slices.ContainsFunc(f.devices, func(d engine.Device) bool { return d.UUID == gpu.UUID }) {
			detail := fmt.Sprintf("%s, %s; it can be watched, but CUDA does not list it", gpu.Name, capability(gpu))
			checks = append(checks, Check{Name: fmt.Sprint("GPU ", index), Status: Note, Detail: detail})
		}
	}
	for _, gpu := range f.sample.GPUs {
		checks = append(checks, slowdowns(gpu)...)
	}
	return checks
}

// hotCelsius is about where GPUs begin to slow down.
const hotCelsius = 90

// slowdowns tells of heat and of the power brake. It has only one sample, so it ignores
// the reasons that healthy GPUs show too: the power cap, and a laptop's thermal flag.
func slowdowns(gpu monitor.GPU) (checks []Check) {
	note := func(name, detail, remedy string) {
		checks = append(checks, Check{
			Name: name, Status: Note, Detail: fmt.Sprintf("GPU %d %s", gpu.Index, detail), Remedy: new(remedy + "; on a rented machine, take another"),
		})
	}
	celsius := number.Value(gpu.TemperatureCelsius)
	slowed := slices.Contains(gpu.ThrottleReasons, "hardware-thermal") || celsius >= hotCelsius && slices.Contains(gpu.ThrottleReasons, "thermal")
	switch {
	case slowed && gpu.TemperatureCelsius == nil:
		note("Cooling", "is slowed by heat", "improve its cooling")
	case slowed:
		note("Cooling", fmt.Sprintf("is slowed by heat, at %.0f C", celsius), "improve its cooling")
	case celsius >= hotCelsius:
		note("Cooling", fmt.Sprintf("is at %.0f C, where heat may slow it", celsius), "improve its cooling")
	}
	if slices.Contains(gpu.ThrottleReasons, "power-brake") {
		note("Power", "is slowed by the power supply's brake", "check its power supply and cables")
	}
	return checks
}

func capability(gpu monitor.GPUDevice) string {
	return "compute capability " + *cmp.Or(gpu.ComputeCapability, new(text.Missing))
}

func (f facts) nvml() Check {
	const name = "NVML"
	switch {
	case f.noGPU():
		return Check{Name: name, Status: Note, Detail: "no GPU to read"}
	case absent(f.nvmlError()) && f.cudaError() == "":
		return Check{
			Name: name, Status: Failed, Detail: "CUDA works but NVML lists no GPU, so runs have no GPU readings",
			Remedy: new("install the driver's libnvidia-ml.so.1; in a container, add utility to NVIDIA_DRIVER_CAPABILITIES"),
		}
	case f.nvmlError() != "":
		return fromMessage(name, Failed, f.nvmlError())
	}
	var lacking []string
	for _, gpu := range f.sample.GPUs {
		if gpu.Error != nil {
			return fromMessage(name, Failed, fmt.Sprintf("GPU %d: %s", gpu.Index, *gpu.Error))
		}
		lacking = append(lacking, missingReadings(gpu)...)
	}
	detail := "reads " + text.Plural(len(f.sample.GPUs), "GPU")
	if slices.Sort(lacking); len(lacking) > 0 {
		detail += "; not given: " + strings.Join(slices.Compact(lacking), ", ")
	}
	return Check{Name: name, Status: OK, Detail: detail}
}

func missingReadings(gpu monitor.GPU) (names []string) {
	for name, missing := range map[string]bool{
		"utilization": gpu.UtilizationPercent == nil, "memory": gpu.MemoryUsedBytes == nil, "power": gpu.PowerWatts == nil,
		"energy": gpu.EnergyJoules == nil, "temperature": gpu.TemperatureCelsius == nil, "clock": gpu.SMClockMegahertz == nil,
		"throttle reasons": gpu.ThrottleReasons == nil, "processes": gpu.Processes == nil,
	} {
		if missing {
			names = append(names, name)
		}
	}
	return names
}
