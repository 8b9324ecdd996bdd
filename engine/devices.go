package engine

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cpu"
	"gpubench-tui/engine/internal/cuda"
	"gpubench-tui/engine/internal/data"
	"gpubench-tui/internal/cards"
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
	// UUIDs is set for several GPUs, as in cuda:0+1. UUID is then the first's, and MemoryBytes the smallest's.
	UUIDs []string `json:"uuids,omitzero"`
	// Unusable says why a job cannot run here, with the remedy.
	Unusable string `json:"unusable,omitzero"`
	// ComputeCapability, such as "8.6", and Precisions are a GPU's, or the oldest's of several. The last precision is the best for training.
	ComputeCapability string   `json:"compute_capability,omitzero"`
	Precisions        []string `json:"precisions,omitzero"`
	// Multiprocessors is set for a single GPU.
	Multiprocessors int `json:"multiprocessors,omitzero"`
	// MemoryBytesPerSecond is the peak of one GPU: its datasheet's, or else its memory's highest clock times
	// the width of its bus. It is 0 for a slice of a card, and for several GPUs that are not alike.
	MemoryBytesPerSecond float64 `json:"memory_bytes_per_second,omitzero"`
	// Peaks has the peak rate at each precision for which every GPU's is known.
	Peaks map[string]Peak `json:"peaks,omitzero"`
}

// Peak is the dense rate of all of a device's GPUs together.
type Peak struct {
	FLOPsPerSecond float64 `json:"flops_per_second"`
	// Derived marks a rate that was worked out from multiprocessors and clock, since none is published.
	Derived bool `json:"derived,omitzero"`
}

// GPUs returns the UUID of each GPU that the device is made of.
func (d Device) GPUs() []string {
	if d.UUID != "" && d.UUIDs == nil {
		return []string{d.UUID}
	}
	return d.UUIDs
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
	described := Device{Name: info.Name, Model: info.Model, UUID: info.UUID, UUIDs: info.UUIDs, MemoryBytes: info.MemoryBytes}
	if info.Unusable != nil {
		described.Unusable = info.Unusable.Error()
	}
	if len(info.Cards) == 0 {
		return described
	}
	if len(info.Cards) == 1 {
		described.Multiprocessors = info.Cards[0].Multiprocessors
	}
	if first := info.Cards[0]; !first.Sliced() && !slices.ContainsFunc(info.Cards, func(c cards.Card) bool { return c.Name != first.Name }) {
		described.MemoryBytesPerSecond = first.Bandwidth(info.MemoryBytesPerSecond).Value
	}
	oldest := cards.Oldest(info.Cards)
	described.ComputeCapability = fmt.Sprintf("%d.%d", oldest.Compute/10, oldest.Compute%10)
	described.Precisions = oldest.Precisions()
	for precision, peak := range cards.Peaks(info.Cards...) {
		if described.Peaks == nil {
			described.Peaks = map[string]Peak{}
		}
		described.Peaks[precision] = Peak(peak)
	}
	return described
}

var gpuName = regexp.MustCompile(`^cuda(:all|:\d+(\+\d+)*)?$`)

// deviceFor is findDevice, but refuses a device that cannot serve the job's pipeline, kernels or precision.
func deviceFor(job Job) (device backend.Device, noGPU string, err error) {
	device, noGPU, err = findDevice(job.Device, job.Threads)
	switch {
	case err != nil:
		return nil, "", err
	case job.Pipeline != data.Device || isGPU(device):
		return device, noGPU, job.checkArithmeticOn(device)
	case noGPU != "":
		return nil, "", fmt.Errorf("--pipeline device needs a GPU, so use --pipeline cached: %s", noGPU)
	}
	return nil, "", errors.New("--pipeline device needs a GPU; use --device cuda, or --pipeline cached")
}

// findDevice returns the device of a name and, if "auto" became the CPU, why.
func findDevice(name string, threads int) (device backend.Device, noGPU string, err error) {
	switch {
	case name == "cpu":
		return cpu.New(threads), "", nil
	case name == "auto":
		if device, err = findGPUs("cuda"); err != nil {
			return cpu.New(threads), err.Error(), nil //nolint:nilerr // for auto, no GPU is a fact
		}
		return device, "", nil
	case gpuName.MatchString(name):
		if device, err = findGPUs(name); err != nil {
			return nil, "", fmt.Errorf("cannot use %s: %w", name, err)
		}
		return device, "", nil
	}
	return nil, "", fmt.Errorf("there is no --device %q; use auto, cpu, cuda, a GPU's number as in cuda:1, several as in cuda:0+1, or cuda:all", name)
}

// findGPUs takes "cuda:all" for all the usable GPUs, which may be one.
func findGPUs(name string) (backend.Device, error) {
	gpus, err := cuda.Devices()
	if err != nil {
		return nil, err
	}
	var chosen []cuda.Device
	if name == "cuda:all" {
		name = "cuda" // which says why, if none is usable
		chosen = slices.DeleteFunc(slices.Clone(gpus), func(gpu cuda.Device) bool { return gpu.Info().Unusable != nil })
	}
	if len(chosen) == 0 {
		for one := range strings.SplitSeq(strings.ReplaceAll(name, "+", "+cuda:"), "+") {
			gpu, err := findGPU(gpus, one)
			if err != nil {
				return nil, err
			}
			if slices.Contains(chosen, gpu) {
				return nil, fmt.Errorf("it names %s twice; list each GPU once", one)
			}
			chosen = append(chosen, gpu)
		}
	}
	if len(chosen) == 1 {
		return chosen[0], nil
	}
	return cuda.Join(chosen)
}

// findGPU takes "cuda" for the first usable GPU that gives a context. If none does, the first one's job says why.
func findGPU(gpus []cuda.Device, name string) (_ cuda.Device, err error) {
	var names []string
	var usable []cuda.Device
	for _, gpu := range gpus {
		info := gpu.Info()
		names = append(names, info.Name)
		if name != "cuda" && name != info.Name {
			continue
		}
		if info.Unusable == nil {
			usable = append(usable, gpu)
		}
		err = cmp.Or(err, info.Unusable)
	}
	switch {
	case len(usable) == 1:
		return usable[0], nil
	case len(usable) > 1:
		return usable[max(slices.IndexFunc(usable, cuda.Device.GivesContext), 0)], nil
	}
	return cuda.Device{}, cmp.Or(err, errors.New("there is no such GPU; use "+strings.Join(names, ", ")))
}

// replicas is the number of batches that a device takes in a step.
func replicas(device backend.Device) int { return max(len(device.Info().UUIDs), 1) }

func isGPU(device backend.Device) bool { return device.Info().Name != "cpu" }
