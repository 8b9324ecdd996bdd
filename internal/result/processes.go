package result

// Processes is where a watched program's time went.
type Processes struct {
	// Seconds is the time behind the shares and the rates. Steady says that it leaves out start-up.
	Seconds float64 `json:"seconds"`
	Steady  bool    `json:"steady"`
	// Main is the process that trains; of several ranks, one. Workers is the mean of those that it forked, if it has any.
	Main    *TimeSplit `json:"main"`
	Workers *TimeSplit `json:"workers"`
	// DataLoader says that the workers are known to be those of PyTorch's DataLoader.
	DataLoader bool `json:"data_loader"`
	// OtherCores is the CPU time, in each second, of the rest of the program's processes.
	OtherCores *float64 `json:"other_cores"`

	// DiskReadBytes covers the whole watch. Neither counts what the page cache held.
	DiskReadBytes          *uint64  `json:"disk_read_bytes"`
	DiskReadBytesPerSecond *float64 `json:"disk_read_bytes_per_second"`
	// PeakShmBytes is the most that anyone had in /dev/shm, which holds ShmBytes.
	PeakShmBytes *uint64 `json:"peak_shm_bytes"`
	ShmBytes     *uint64 `json:"shm_bytes"`

	// StacksNote says what would give the stacks of a Python program that has none.
	StacksNote string `json:"stacks_note,omitzero"`
}

// TimeSplit divides the time of a process. Its four shares add up to 100.
type TimeSplit struct {
	Count int `json:"count"`
	// Cores is the CPU time of all Count processes in each second.
	Cores float64 `json:"cores"`
	// A process runs if any of its threads does. It is queued while it waits for a core.
	RunningPercent float64 `json:"running_percent"`
	QueuedPercent  float64 `json:"queued_percent"`
	DiskPercent    float64 `json:"disk_percent"`
	AsleepPercent  float64 `json:"asleep_percent"`
	Stacks         *Stacks `json:"stacks"`
}

// Stacks sums up py-spy's samples of a main thread, whether it ran or waited.
type Stacks struct {
	Samples int `json:"samples"`
	// LoadingPercent is the share that were fetching a batch from a DataLoader.
	LoadingPercent float64   `json:"loading_percent"`
	HotLines       []HotLine `json:"hot_lines"`
}

// HotLine is a line of Python, with its share of the samples. That includes the libraries that it calls.
type HotLine struct {
	File     string  `json:"file"`
	Line     int     `json:"line"`
	Function string  `json:"function"`
	Percent  float64 `json:"percent"`
}
