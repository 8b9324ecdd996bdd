package monitor

import "time"

// Machine describes the hardware and drivers that this process may use.
// Text that the system does not give is empty.
type Machine struct {
	CPUModel string `json:"cpu_model"`
	// Cores is what affinity and the cgroup's quota allow: 1.5 under such a quota.
	Cores float64 `json:"cores"`
	// RAMBytes is the lesser of the machine's memory and the cgroup's limit.
	RAMBytes      *uint64 `json:"ram_bytes"`
	OS            string  `json:"os"`
	Architecture  string  `json:"architecture"`
	DriverVersion *string `json:"driver_version"`
	// CUDAVersion is the newest that the driver supports, such as "12.4".
	CUDAVersion *string     `json:"cuda_version"`
	GPUs        []GPUDevice `json:"gpus"`
}

// GPUDevice describes one GPU of a Machine.
type GPUDevice struct {
	UUID        string  `json:"uuid"`
	Name        string  `json:"name"`
	MemoryBytes *uint64 `json:"memory_bytes"`
	// ComputeCapability is such as "8.6".
	ComputeCapability *string `json:"compute_capability"`
	CUDACores         *int    `json:"cuda_cores"`
}

// Sample holds the readings of one moment. One that could not be taken, or cannot be true, is nil.
type Sample struct {
	Time time.Time `json:"time"`
	// GPUError says in one line why GPUs is empty, and what to do about it.
	GPUError *string `json:"gpu_error"`
	Host     Host    `json:"host"`
	GPUs     []GPU   `json:"gpus"`
}

// Host holds the readings of the CPU and of main memory.
type Host struct {
	// CPUPercent is the busy share of the usable cores since the last sample,
	// from 0 to 100. It is nil in a Monitor's first tenth of a second.
	CPUPercent *float64 `json:"cpu_percent"`
	// CorePercents is the same for each core in the affinity mask.
	CorePercents []float64 `json:"core_percents"`
	// StolenPercent is the share of the time that those cores had work in which
	// a hypervisor ran something else.
	StolenPercent *float64 `json:"stolen_percent"`
	// QuotaThrottledPercent is the share of the CPU time wanted that a cgroup's
	// quota withheld. It is nil without a quota.
	QuotaThrottledPercent *float64 `json:"quota_throttled_percent"`
	// MemoryUsedBytes is the total less what a new job could have.
	MemoryUsedBytes  *uint64 `json:"memory_used_bytes"`
	MemoryTotalBytes *uint64 `json:"memory_total_bytes"`
	// ResidentBytes and PeakResidentBytes are this process's own.
	ResidentBytes     *uint64 `json:"resident_bytes"`
	PeakResidentBytes *uint64 `json:"peak_resident_bytes"`
	// ProcessCPUSeconds is the CPU time of all its threads so far; subtract two samples.
	ProcessCPUSeconds *float64 `json:"process_cpu_seconds"`
}

// GPU holds the readings of one GPU.
type GPU struct {
	// Index is the one nvidia-smi shows. CUDA's may differ, so join by UUID.
	Index int `json:"index"`
	// UUID is in the form "GPU-xxxxxxxx-…". It and Name are empty for a GPU
	// that has never answered.
	UUID string `json:"uuid"`
	Name string `json:"name"`
	// Error names this GPU's fault. An unsupported or forbidden reading is no fault.
	Error *string `json:"error"`

	UtilizationPercent *float64 `json:"utilization_percent"`
	MemoryUsedBytes    *uint64  `json:"memory_used_bytes"`
	MemoryTotalBytes   *uint64  `json:"memory_total_bytes"`
	PowerWatts         *float64 `json:"power_watts"`
	PowerLimitWatts    *float64 `json:"power_limit_watts"`
	TemperatureCelsius *float64 `json:"temperature_celsius"`
	SMClockMegahertz   *float64 `json:"sm_clock_megahertz"`
	// EnergyJoules counts from the loading of the driver; subtract two samples.
	// It is nil from the moment that the counter sticks, dips or jumps.
	EnergyJoules *float64 `json:"energy_joules"`
	// ThrottleReasons is empty when nothing holds the clocks down, and nil when
	// the GPU does not say. The names are power-cap, hardware-slowdown,
	// sync-boost, thermal, hardware-thermal, power-brake, display-clock,
	// board-limit and reliability.
	ThrottleReasons []string `json:"throttle_reasons"`

	MaxSMClockMegahertz *float64 `json:"max_sm_clock_megahertz"`
	// SMActivityPercent is the share of the multiprocessors that had work, and
	// TensorActivityPercent that of the time in which their tensor cores did.
	// Hopper and newer GPUs have them, from a Monitor's second sample on.
	SMActivityPercent     *float64 `json:"sm_activity_percent"`
	TensorActivityPercent *float64 `json:"tensor_activity_percent"`
	// Processes lists the processes that compute here, and is nil when the GPU does not
	// say. Like the activities, it is renewed once a second.
	Processes []GPUProcess `json:"processes"`
	// GraphicsProcesses likewise lists those that draw, such as a desktop's. A process can be in both lists.
	GraphicsProcesses []GPUProcess `json:"graphics_processes"`
	// DefaultPowerLimitWatts is the limit that the GPU starts with.
	DefaultPowerLimitWatts *float64 `json:"default_power_limit_watts"`
	// Lost is set when the GPU has fallen off the bus or needs a reset. It then has an Error, and no readings.
	Lost bool `json:"lost"`
}

// GPUProcess is a process that has a context on a GPU.
type GPUProcess struct {
	// PID is the driver's id for it, which in a container may be the host's.
	PID int `json:"pid"`
	// Name is empty unless PID is known to mean this process here too.
	Name        string  `json:"name"`
	MemoryBytes *uint64 `json:"memory_bytes"`
}
