package result

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
)

// The figures in this file are NaN where a record lacks them.

// Stated returns a figure that is never 0 in a real run, and so is 0 only where a record left it out.
func Stated[T int | int64 | float64](value T) float64 {
	if value <= 0 {
		return math.NaN()
	}
	return float64(value)
}

// Watched says whether the run is of someone else's program.
func (r *Run) Watched() bool { return r.Config.Mode == "watch" }

// TotalSeconds is the whole job's time.
func (r *Run) TotalSeconds() float64 { return Stated(r.Seconds.Total) }

// Steered is the Outcome of a run that finished in several segments.
const Steered engine.Status = "steered"

// Outcome is the run's status, but Finished only for a whole run in one configuration.
func (r *Run) Outcome() engine.Status {
	status := cmp.Or(r.Status, engine.Finished)
	if status == engine.Finished && len(r.Segments) > 1 {
		return Steered
	}
	return status
}

// Moved says whether the run went from one device to another, so that no GPU worked throughout.
func (r *Run) Moved() bool {
	return slices.ContainsFunc(r.Segments, func(s Segment) bool { return s.Device != r.Segments[0].Device })
}

// Measured says whether this program wrote the record, which then has every field. Only it names the operating system.
func (r *Run) Measured() bool { return r.Machine.OS != "" }

// idlePercent is the utilization below which a GPU did no work to speak of.
const idlePercent = 5

// UsedGPUs returns the GPUs that the run worked on. Where a record marks none,
// they are all that it lists, unless its device says otherwise. For a watched
// program that holds only if they all idled, so that no neighbour's work is shown as its own.
func (r *Run) UsedGPUs() []GPU {
	used := slices.DeleteFunc(slices.Clone(r.GPUs), func(gpu GPU) bool { return !gpu.Used })
	busy := slices.ContainsFunc(r.GPUs, func(gpu GPU) bool { return number.Value(gpu.MeanUtilizationPercent) >= idlePercent })
	unnamed := r.Config.Device == "" && !r.Watched() || r.Watched() && !busy
	if len(used) == 0 && (unnamed || r.Config.Device == AllGPUs || r.devicesNamed() == len(r.GPUs)) {
		return r.GPUs
	}
	return used
}

// LostGPU says whether the driver lost a GPU that the run was using. Such a run has no verdict and no rank.
func (r *Run) LostGPU() bool {
	return slices.ContainsFunc(r.GPUs, func(gpu GPU) bool { return gpu.Used && gpu.Lost })
}

// AllGPUs is the device that does not say how many GPUs it is.
const AllGPUs = "cuda:all"

// GPUCount is how many GPUs the run worked on, or 0 if the record does not show any.
func (r *Run) GPUCount() int {
	count := max(len(r.UsedGPUs()), r.devicesNamed())
	if count == 0 && r.Config.Device == AllGPUs {
		return len(r.Machine.GPUs)
	}
	return count
}

func (r *Run) devicesNamed() int {
	if device := r.Config.Device; device != AllGPUs && strings.HasPrefix(device, "cuda") {
		return 1 + strings.Count(device, "+")
	}
	return 0
}

// MixedModels joins the names of unlike GPUs in a DeviceModel.
const MixedModels = " + "

// DeviceModel is the maker's name for what the run worked on, if the record has it.
func (r *Run) DeviceModel() string {
	if models := modelsOf(r.UsedGPUs()); len(models) > 0 {
		return strings.Join(models, MixedModels)
	}
	if r.Config.Device == "cpu" {
		return cmp.Or(r.Device.Model, r.Machine.CPUModel)
	}
	if r.Device.Model != "" && r.Device.Name != "cpu" {
		return r.Device.Model
	}
	installed := slices.Clone(r.GPUs)
	for _, gpu := range r.Machine.GPUs {
		installed = append(installed, GPU{Name: gpu.Name})
	}
	if models := modelsOf(installed); len(models) == 1 && r.GPUCount() > 0 {
		return models[0]
	}
	return ""
}

func modelsOf(gpus []GPU) []string {
	var models []string
	for _, gpu := range gpus {
		if gpu.Name != "" {
			models = append(models, gpu.Name)
		}
	}
	slices.Sort(models)
	return slices.Compact(models)
}

// UtilizationPercent is the mean over the used GPUs.
func (r *Run) UtilizationPercent() float64 {
	return r.sumAtOnce(func(gpu GPU) float64 { return number.Value(gpu.MeanUtilizationPercent) }) / float64(r.GPUCount())
}

// GPUMemoryBytes is the sum of the used GPUs' peaks.
func (r *Run) GPUMemoryBytes() float64 {
	return r.sumAtOnce(func(gpu GPU) float64 { return number.Value(gpu.PeakMemoryBytes) })
}

// PowerWatts is the sum of the used GPUs' means.
func (r *Run) PowerWatts() float64 {
	return r.sumAtOnce(func(gpu GPU) float64 { return number.Value(gpu.MeanPowerWatts) })
}

// EnergyJoules is the sum over the used GPUs.
func (r *Run) EnergyJoules() float64 {
	return r.sumOverGPUs(func(gpu GPU) float64 { return number.Value(gpu.EnergyJoules) })
}

// sumAtOnce is for readings that add up only if the GPUs worked together, and all the time.
func (r *Run) sumAtOnce(reading func(GPU) float64) float64 {
	if r.Moved() {
		return math.NaN()
	}
	return r.sumOverGPUs(reading)
}

// sumOverGPUs is missing unless the record lists every GPU that was used.
func (r *Run) sumOverGPUs(reading func(GPU) float64) float64 {
	used := r.UsedGPUs()
	if len(used) == 0 || len(used) < r.GPUCount() {
		return math.NaN()
	}
	var sum float64
	for _, gpu := range used {
		sum += reading(gpu)
	}
	return sum
}
