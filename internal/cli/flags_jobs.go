package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/presets"
)

const maxRuns = 1000

// jobs returns one job for each combination of the list flags, the last flag changing fastest.
func (f runFlags) jobs() ([]engine.Job, error) {
	preset, err := presets.Load(cmp.Or(f.Preset, "mnist"))
	if err != nil {
		return nil, badInput(err)
	}
	runs := float64(max(f.Repeat, 1))
	for _, values := range []int{len(f.Mode), len(f.Batch), len(f.Augment), len(f.Pipeline), len(f.Workers), len(f.Device), len(f.Threads)} {
		runs *= float64(max(values, 1))
	}
	runs *= float64(max(len(f.Kernels), 1) * max(len(f.Precision), 1) * max(len(f.Host), 1))
	switch {
	case runs > maxRuns:
		return nil, badInput(fmt.Errorf("these flags make %.0f runs, and the limit is %d; list fewer values or repeats", runs, maxRuns))
	case runs > 1 && f.Save != "":
		return nil, badInput(errors.New("--save holds the weights of one run, and these flags make several; list one value for each"))
	}

	jobs := []engine.Job{{
		Preset: preset, Data: f.Data, TestData: f.TestData, LabelColumn: f.LabelColumn,
		NoEval: f.NoEval, NoShuffle: f.NoShuffle, Seed: f.Seed, Save: f.Save, Load: f.Load,
		Limits: engine.Limits{
			Epochs: int(f.Epochs), Steps: f.Steps, Duration: time.Duration(f.Duration), TargetAccuracy: float64(f.TargetAccuracy),
		},
	}}
	jobs = cross(jobs, f.Mode, func(j *engine.Job, v word) { j.Mode = string(v) })
	for i := range jobs {
		if job := &jobs[i]; job.Mode == "generate" || !slices.Contains(f.Mode, "generate") { // with no such lane, they are refused
			job.Prompt, job.Tokens, job.Temperature = f.Prompt, int(f.Tokens), f.Temperature
		}
	}
	jobs = cross(jobs, f.Batch, func(j *engine.Job, v count) { j.Batch = int(v) })
	jobs = cross(jobs, f.Augment, func(j *engine.Job, v word) { j.Augment = string(v) })
	jobs = cross(jobs, f.Pipeline, func(j *engine.Job, v word) { j.Pipeline = string(v) })
	jobs = cross(jobs, f.Workers, func(j *engine.Job, v count) { j.Workers = int(v) })
	jobs = cross(jobs, f.Device, func(j *engine.Job, v word) { j.Device = string(v) })
	jobs = cross(jobs, f.Threads, func(j *engine.Job, v count) { j.Threads = int(v) })
	return f.crossKernels(jobs), nil
}

// crossKernels leaves alone a CPU lane that is there to be compared with a GPU's.
func (f runFlags) crossKernels(jobs []engine.Job) (crossed []engine.Job) {
	besideGPU := slices.ContainsFunc(f.Device, func(device word) bool { return device != "cpu" })
	for _, job := range jobs {
		lanes := []engine.Job{job}
		if job.Device != "cpu" || !besideGPU {
			lanes = cross(lanes, f.Kernels, func(j *engine.Job, v word) { j.Kernels = string(v) })
			lanes = cross(lanes, f.precisionsOn(job.Device), func(j *engine.Job, v word) { j.Precision = string(v) })
		}
		crossed = append(crossed, lanes...)
	}
	return crossed
}

// precisionsOn gives the CPU one lane for all the precisions that are fp32 there. It keeps the others, to be refused.
func (f runFlags) precisionsOn(device string) []word {
	if len(f.Precision) < 2 || !f.isCPU(device) {
		return f.Precision
	}
	isFP32 := func(precision word) bool { return precision == "auto" || precision == "fp32" || precision == "mixed" }
	if others := slices.DeleteFunc(slices.Clone(f.Precision), isFP32); len(others) > 0 {
		return others
	}
	return f.Precision[:1]
}

// isCPU says whether a device is the CPU on every host. It may wake the driver.
func (f runFlags) isCPU(device string) bool {
	if cmp.Or(device, "auto") != "auto" || len(f.Host) > 0 {
		return device == "cpu"
	}
	return !slices.ContainsFunc(engine.Devices(), func(d engine.Device) bool { return d.Name != "cpu" && d.Unusable == "" })
}

func cross[T any](jobs []engine.Job, values []T, set func(*engine.Job, T)) []engine.Job {
	if len(values) == 0 {
		return jobs
	}
	var crossed []engine.Job
	for _, job := range jobs {
		for _, value := range values {
			set(&job, value)
			crossed = append(crossed, job)
		}
	}
	return crossed
}
