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
)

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

// findGPU takes "cuda" for the first usable GPU that gives a context. If none does, it returns the first usable one, whose job will fail with the cause.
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
