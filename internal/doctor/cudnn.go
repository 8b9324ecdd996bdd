package doctor

import (
	"errors"
	"fmt"

	"gpubench-tui/engine"
	"gpubench-tui/internal/nvlib"
	"gpubench-tui/presets"
)

// cuDNNProblem says why a cuDNN that loads will not serve the first GPU, if it will not.
func cuDNNProblem() string {
	preset, _ := presets.Load("mnist")
	description, _ := engine.Describe(engine.Job{Preset: preset}) // the GPU's own check explains an error
	return description.Config.CuDNNProblem
}

// checkCuDNN never fails, since the built-in kernels take its place.
func (f facts) checkCuDNN() Check {
	const name, fallback = "cuDNN", ", so a GPU runs the built-in kernels, in fp32"
	switch err := f.cuDNN.err; {
	case errors.Is(err, nvlib.ErrNotFound) && f.noGPU():
		return Check{Name: name, Status: Note, Detail: "not found, nor needed without a GPU"}
	case errors.Is(err, nvlib.ErrNotFound):
		return Check{Name: name, Status: Note, Detail: "not found" + fallback, Remedy: new(nvlib.InstallCuDNN)}
	case err != nil:
		return Check{Name: name, Status: Note, Detail: err.Error() + fallback, Remedy: new(nvlib.RepairCuDNN)}
	case f.cuDNNProblem != "":
		check := fromMessage(name, Note, f.cuDNNProblem)
		check.Detail += fallback
		return check
	}
	return Check{Name: name, Status: OK, Detail: fmt.Sprintf("%s at %s", f.cuDNN.Version, f.cuDNN.Path)}
}
