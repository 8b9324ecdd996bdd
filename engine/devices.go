package engine

import (
	"fmt"
	"slices"

	"gpubench-tui/engine/internal/backend"
	"gpubench-tui/engine/internal/cpu"
	"gpubench-tui/engine/internal/cuda"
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

// replicas is the number of batches that a device takes in a step.
func replicas(device backend.Device) int { return max(len(device.Info().UUIDs), 1) }

func isGPU(device backend.Device) bool { return device.Info().Name != "cpu" }
