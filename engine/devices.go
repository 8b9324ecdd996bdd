package engine

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cpu"
	"gpubench-tui/engine/internal/cuda"
	"gpubench-tui/internal/limits"
)

// Device is something that a job can run on.
type Device struct {
	// Name is what Job.Device takes, and Model the maker's name.
	Name  string `json:"name"`
	Model string `json:"model"`
	// UUID and MemoryBytes are a GPU's.
	UUID        string `json:"uuid,omitzero"`
	MemoryBytes int64  `json:"memory_bytes,omitzero"`
	// Unusable says why a job cannot run here, with the remedy.
	Unusable string `json:"unusable,omitzero"`
}

// Devices lists the GPUs and then the CPU. If no GPU can be listed, an
// unusable device "cuda" says why. Waking the driver can take seconds.
func Devices() []Device {
	var devices []Device
	gpus, err := cuda.Devices()
	if err != nil {
		devices = append(devices, Device{Name: "cuda", Unusable: err.Error()})
	}
	for _, gpu := range gpus {
		devices = append(devices, describeDevice(gpu))
	}
	return append(devices, describeDevice(cpu.New(limits.Threads())))
}

func describeDevice(device backend.Device) Device {
	info := device.Info()
	described := Device{Name: info.Name, Model: info.Model, UUID: info.UUID, MemoryBytes: info.MemoryBytes}
	if info.Unusable != nil {
		described.Unusable = info.Unusable.Error()
	}
	return described
}

var gpuName = regexp.MustCompile(`^cuda(:\d+)?$`)

// findDevice returns the device of a name and, if "auto" became the CPU, why.
func findDevice(name string, threads int) (device backend.Device, noGPU string, err error) {
	switch {
	case name == "cpu":
		return cpu.New(threads), "", nil
	case name == "auto":
		if device, err = findGPU("cuda"); err != nil {
			return cpu.New(threads), err.Error(), nil //nolint:nilerr // for auto, no GPU is a fact
		}
		return device, "", nil
	case gpuName.MatchString(name):
		if device, err = findGPU(name); err != nil {
			return nil, "", fmt.Errorf("cannot use %s: %w", name, err)
		}
		return device, "", nil
	}
	return nil, "", fmt.Errorf("there is no --device %q; use auto, cpu, cuda, or a GPU's number as in cuda:1", name)
}

// findGPU takes "cuda" for the first usable GPU.
func findGPU(name string) (backend.Device, error) {
	gpus, err := cuda.Devices()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, gpu := range gpus {
		info := gpu.Info()
		names = append(names, info.Name)
		if name != "cuda" && name != info.Name {
			continue
		}
		if info.Unusable == nil {
			return gpu, nil
		}
		err = cmp.Or(err, info.Unusable)
	}
	return nil, cmp.Or(err, errors.New("there is no such GPU; use "+strings.Join(names, ", ")))
}

func isGPU(device backend.Device) bool { return device.Info().Name != "cpu" }
