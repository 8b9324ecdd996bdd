package engine

import (
	"cmp"
	"fmt"

	"gpubench-tui/engine/internal/backend"
)

func (j Job) convolutions() backend.Convolutions {
	return backend.Convolutions{Kernels: cmp.Or(j.Kernels, "auto"), Precision: cmp.Or(j.Precision, "auto")}
}

func (j Job) checkKernels() error {
	asked := j.convolutions()
	return cmp.Or(
		oneOf("--kernels", asked.Kernels, "auto", "builtin", "cudnn"),
		oneOf("--precision", asked.Precision, "auto", "fp32", "tf32"),
		refuseIf(asked.Kernels == "builtin" && asked.Precision == "tf32",
			"the built-in kernels compute in fp32 only; use --precision tf32 with --kernels cudnn or auto"),
	)
}

// checkKernelsOn refuses kernels that a job's first device does not have. A
// job may still move to the CPU, which has its own, and back.
func checkKernelsOn(device backend.Device, job Job) error {
	_, err := choose(device, backend.Program{Convolutions: job.convolutions()})
	const needsGPU = "%s needs a GPU, and this job would run on the CPU; use --device cuda, or leave the flag out"
	return cmp.Or(err,
		refuseIf(!isGPU(device) && job.Kernels == "cudnn", fmt.Sprintf(needsGPU, "--kernels cudnn")),
		refuseIf(!isGPU(device) && job.Precision == "tf32", fmt.Sprintf(needsGPU, "--precision tf32")))
}

func choose(device backend.Device, program backend.Program) (backend.Choice, error) {
	if chooser, ok := device.(backend.Chooser); ok {
		return chooser.Choice(program)
	}
	return backend.Builtin(), nil
}
