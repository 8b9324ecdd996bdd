package doctor

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/nvlib"
	"gpubench-tui/monitor"
	"gpubench-tui/presets"
)

// firstCompute returns the first usable GPU's compute capability as nvlib.Find takes it, or 0.
func firstCompute(devices []engine.Device, machine monitor.Machine) int {
	for _, device := range devices {
		for _, gpu := range machine.GPUs {
			if device.Unusable == "" && device.UUID != "" && gpu.UUID == device.UUID && gpu.ComputeCapability != nil {
				compute, _ := strconv.Atoi(strings.Replace(*gpu.ComputeCapability, ".", "", 1))
				return compute
			}
		}
	}
	return 0
}

// cuDNNProblem says why a cuDNN that loads will not serve the first GPU, if it will not.
func cuDNNProblem() string {
	preset, _ := presets.Load("mnist")
	description, _ := engine.Describe(engine.Job{Preset: preset}) // the GPU's own check explains an error
	return description.Config.CuDNNProblem
}

// checkCuDNN never fails, since the built-in kernels take its place.
func (f facts) checkCuDNN() Check {
	const name, fallback = "cuDNN", ", so a GPU runs the built-in kernels"
	switch err := f.cuDNN.err; {
	case errors.Is(err, nvlib.ErrNotFound) && f.noGPU():
		return Check{Name: name, Status: Note, Detail: "not found, nor needed without a GPU"}
	case errors.Is(err, nvlib.ErrNotFound):
		return Check{Name: name, Status: Note, Detail: "not found" + fallback, Remedy: new(nvlib.CuDNN.Remedy(err, f.compute))}
	case err != nil:
		return Check{Name: name, Status: Note, Detail: err.Error() + fallback, Remedy: new(nvlib.CuDNN.Remedy(err, f.compute))}
	case f.cuDNNProblem != "":
		check := fromMessage(name, Note, f.cuDNNProblem)
		check.Detail += fallback
		return check
	}
	return Check{Name: name, Status: OK, Detail: fmt.Sprintf("%s at %s", f.cuDNN.Version, f.cuDNN.Path)}
}
