// Package result is the record of a run: what --json writes and history keeps.
// A figure that was not measured, or is not finite, is nil, and null in JSON.
package result

import (
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/monitor"
)

// Run is one job on one machine.
type Run struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"` // of the machine
	Started time.Time `json:"started"`
	Version string    `json:"version"`
	// Runs that were started together share a Group, and repeats of one job a Lane too.
	Group  string        `json:"group,omitzero"`
	Lane   string        `json:"lane,omitzero"`
	Status engine.Status `json:"status"`
	Error  *string       `json:"error"`

	// Probe marks a run that lasted only until its speed was steady, so its times are not a job's.
	Probe bool `json:"probe,omitzero"`
	// Attached marks a watch of a process that was already running, so its times are not a job's either.
	Attached bool `json:"attached,omitzero"`

	Config  engine.Config   `json:"config"`
	Data    engine.Data     `json:"data"`
	Machine monitor.Machine `json:"machine"`
	// Device is the one that Config names.
	Device engine.Device `json:"device,omitzero"`

	Seconds engine.Seconds `json:"seconds"`
	Steps   int64          `json:"steps"`
	Samples int64          `json:"samples"`
	// SamplesPerSecond is nil for a run of several segments, each of which has its own.
	SamplesPerSecond        *float64 `json:"samples_per_second"`
	CeilingSamplesPerSecond *float64 `json:"ceiling_samples_per_second"`
	// Arithmetic is SamplesPerSecond in FLOPs, and missing where that is. TokenRates is that for a transformer.
	Arithmetic
	TokenRates
	// SkippedSteps counts the fp16 steps whose gradients overflowed. It is nil if there were no fp16 steps.
	SkippedSteps *int64 `json:"skipped_steps"`
	Script
	// Latency is measured in prediction and generation.
	Latency *engine.Latency `json:"latency"`
	// Text is the first stream's new tokens in generation, which follow the Prompt. Neither is escaped.
	Prompt string  `json:"prompt,omitzero"`
	Text   *string `json:"text"`

	FirstLosses       []*float64 `json:"first_losses"`
	TestLoss          *float64   `json:"test_loss"`
	TestAccuracy      *float64   `json:"test_accuracy"`
	TargetAccuracy    *float64   `json:"target_accuracy"`
	SecondsToAccuracy *float64   `json:"seconds_to_accuracy"`
	Epochs            []Epoch    `json:"epochs"`

	// Passed and Checks are those of a check.
	Passed *bool   `json:"passed,omitzero"`
	Checks []Check `json:"checks,omitzero"`

	GPUs []GPU `json:"gpus"`
	Host Host  `json:"host"`
	Cost *Cost `json:"cost"`
	// Processes is nil unless a program was watched.
	Processes *Processes `json:"processes"`
	// Projection is nil unless a job size was given.
	Projection *Projection `json:"projection"`
	Findings   []Finding   `json:"findings"`
	// Warnings are reasons to doubt the figures.
	Warnings []Finding `json:"warnings"`
	// Segments has one entry unless the run was steered.
	Segments []Segment `json:"segments"`
	Series   Series    `json:"series"`
}

// Epoch is one pass over the data or, in a very long run, several in a row.
type Epoch struct {
	// Number counts from 1, and is that of the last pass in the entry.
	Number int `json:"number"`
	engine.Epoch
}

// GPU sums up one GPU's readings. The means cover the time spent training;
// the peak and the energy cover the whole job.
type GPU struct {
	UUID                   string   `json:"uuid"`
	Name                   string   `json:"name"`
	Used                   bool     `json:"used"`
	MeanUtilizationPercent *float64 `json:"mean_utilization_percent"`
	PeakMemoryBytes        *uint64  `json:"peak_memory_bytes"`
	MeanPowerWatts         *float64 `json:"mean_power_watts"`
	EnergyJoules           *float64 `json:"energy_joules"`

	MeanSMActivityPercent     *float64 `json:"mean_sm_activity_percent"`
	MeanTensorActivityPercent *float64 `json:"mean_tensor_activity_percent"`
	MeanClockMegahertz        *float64 `json:"mean_clock_megahertz"`
	PeakTemperatureCelsius    *float64 `json:"peak_temperature_celsius"`
	PowerLimitWatts           *float64 `json:"power_limit_watts"`
	DefaultPowerLimitWatts    *float64 `json:"default_power_limit_watts"`
	MaxClockMegahertz         *float64 `json:"max_clock_megahertz"`
	// Lost marks a GPU that fell off the bus or needs a reset. It has no means, and no energy.
	Lost bool `json:"lost,omitzero"`
	// Throttles has an entry for each reason that was seen while training. It is nil if the GPU does not give reasons.
	Throttles []Throttle `json:"throttles,omitzero"`

	// The readings from just before the job, when none of its work can be in them.
	UtilizationBeforePercent *float64 `json:"utilization_before_percent"`
	MemoryBeforeBytes        *uint64  `json:"memory_before_bytes"`
	GraphicsProcessesBefore  *int64   `json:"graphics_processes_before"`
	// MeanOtherProcesses counts the compute processes that neither are the job's nor draw, and
	// MeanJoinedProcesses those of them that came while it was training.
	MeanOtherProcesses  *float64 `json:"mean_other_processes"`
	MeanJoinedProcesses *float64 `json:"mean_joined_processes"`
	// MeanOtherMemoryPercent is their share of the GPU's memory.
	MeanOtherMemoryPercent *float64 `json:"mean_other_memory_percent"`
}

// Throttle is one reason for which a GPU's clock was held down.
type Throttle struct {
	Reason string `json:"reason"`
	// Samples counts the samples that showed it.
	Samples int `json:"samples,omitzero"`
	// TimePercent is how much of the time it applied, and MeanClockMegahertz the clock then.
	TimePercent        float64  `json:"time_percent"`
	MeanClockMegahertz *float64 `json:"mean_clock_megahertz"`
}

// Host sums up the readings of the CPU and of main memory.
type Host struct {
	// MeanCPUPercent is the busy share of the usable cores while training, other processes included.
	MeanCPUPercent *float64 `json:"mean_cpu_percent"`
	// PeakMemoryBytes is the most that the process held in RAM during the job.
	PeakMemoryBytes *uint64 `json:"peak_memory_bytes"`

	// SampledSeconds is the time behind the means, here and of the GPUs.
	SampledSeconds float64 `json:"sampled_seconds"`
	// MeanOwnCores is the job's own CPU time in each second: 2 is two busy cores.
	MeanOwnCores *float64 `json:"mean_own_cores"`
	// MeanRunnableProcesses counts those of a watched program that had or wanted a core.
	MeanRunnableProcesses *float64 `json:"mean_runnable_processes,omitzero"`
	// The shares of the CPU time wanted that a hypervisor, and a cgroup's quota, withheld.
	MeanStolenPercent         *float64 `json:"mean_stolen_percent"`
	MeanQuotaThrottledPercent *float64 `json:"mean_quota_throttled_percent"`
}

// Cost is in the currency of the price that the user gave.
type Cost struct {
	// Currency is a sign such as "$", for text.Cost. It is empty in older records.
	Currency          string   `json:"currency,omitzero"`
	PerHour           float64  `json:"per_hour"`
	Run               *float64 `json:"run"`
	PerMillionSamples *float64 `json:"per_million_samples"`
	PerMillionTokens  *float64 `json:"per_million_tokens"`
	ToAccuracy        *float64 `json:"to_accuracy"`
	// PerMillionSteps is that of a watched program whose samples are not known.
	PerMillionSteps *float64 `json:"per_million_steps,omitzero"`
	// PerTeraFLOPsHour is that of a check: the hourly price over its TFLOP/s.
	PerTeraFLOPsHour *float64 `json:"per_tflops_hour,omitzero"`
}

// Finding is a conclusion, with its measured evidence and what to do next.
type Finding struct {
	Kind string `json:"kind"`
	Why  string `json:"why"`
	Next string `json:"next"`
}

// Segment is a stretch of a run with one device, precision, augmentation and pipeline.
type Segment struct {
	Device   string `json:"device"`
	Threads  int    `json:"threads"`
	Augment  string `json:"augment"`
	Pipeline string `json:"pipeline"`

	Kernels   string `json:"kernels,omitzero"`
	Precision string `json:"precision,omitzero"`
	// These are as in the config.
	CuDNN         string `json:"cudnn,omitzero"`
	CuBLASLt      string `json:"cublaslt,omitzero"`
	KernelProblem string `json:"kernel_problem,omitzero"`
	// Where it starts: in steps, in samples, on the training clock, and on the job's clock.
	StartSteps        int64   `json:"start_steps,omitzero"`
	StartSamples      int64   `json:"start_samples"`
	StartTrainSeconds float64 `json:"start_train_seconds"`
	StartSeconds      float64 `json:"start_seconds"`
	engine.Speed
	Arithmetic
	TokenRates
	// SkippedSteps is the segment's own count, and nil unless it trained in fp16.
	SkippedSteps *int64 `json:"skipped_steps,omitzero"`
}

// Series holds a run's curves. Each has a bounded number of points, which
// become averages over longer stretches as the run goes on.
type Series struct {
	Training []TrainingPoint `json:"training,omitzero"`
	Test     []TestPoint     `json:"test,omitzero"`
	Readings []ReadingPoint  `json:"readings,omitzero"`
}

// TrainingPoint is the steps since the point before.
type TrainingPoint struct {
	// TrainSeconds and Samples are the run's totals at its end.
	TrainSeconds     float64  `json:"train_seconds"`
	Samples          int64    `json:"samples"`
	Loss             *float64 `json:"loss"`
	Accuracy         *float64 `json:"accuracy"`
	SamplesPerSecond *float64 `json:"samples_per_second"`
	InputWaitShare   *float64 `json:"input_wait_share"`
	// Steps and StepsPerSecond are those of a watched program, whose samples may not be known.
	Steps          int64    `json:"steps,omitzero"`
	StepsPerSecond *float64 `json:"steps_per_second,omitzero"`
}

// TestPoint is a score of the test set, after so many samples.
type TestPoint struct {
	Samples int64 `json:"samples"`
	engine.Score
}

// ReadingPoint is the readings since the point before.
type ReadingPoint struct {
	// Seconds is on the job's clock.
	Seconds     float64  `json:"seconds"`
	CPUPercent  *float64 `json:"cpu_percent"`
	MemoryBytes *float64 `json:"memory_bytes"` // of the process
	// GPUs is in the order of the run's.
	GPUs []GPUPoint `json:"gpus,omitzero"`
}

// GPUPoint is one GPU's part of a ReadingPoint.
type GPUPoint struct {
	UtilizationPercent *float64 `json:"utilization_percent"`
	MemoryBytes        *float64 `json:"memory_bytes"`
	PowerWatts         *float64 `json:"power_watts"`
	TemperatureCelsius *float64 `json:"temperature_celsius"`
	ClockMegahertz     *float64 `json:"clock_megahertz"`
}
