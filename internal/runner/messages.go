package runner

import (
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/check"
	"gpubench-tui/internal/doctor"
	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

// Link leads to a runner, on this machine or another.
type Link interface {
	// Send never blocks.
	Send(Request)
	// Close stops the tasks under way. No report comes after it has returned.
	Close()
}

// Request starts, steers or stops a task.
type Request struct {
	// Task is the sender's number for it, which its reports carry.
	Task    int             `json:"task"`
	Start   *Task           `json:"start,omitzero"`
	Control *engine.Control `json:"control,omitzero"`
	Stop    bool            `json:"stop,omitzero"`
	// Taken counts bytes of a Script's output that have been passed on.
	Taken int `json:"taken,omitzero"`
}

// Task is a job to do. Its last report has an event with an End.
type Task struct {
	Job engine.Job `json:"job"`
	// Describe asks only for the Setup that is known without reading the data.
	Describe bool `json:"describe,omitzero"`
	// Check, Doctor or Script, if set, takes the place of the job.
	Check  *check.Request `json:"check,omitzero"`
	Doctor bool           `json:"doctor,omitzero"`
	Script *Script        `json:"script,omitzero"`
	// InTurn makes it wait for the end of the last such task, so that a host can work through a list without its console.
	InTurn bool `json:"in_turn,omitzero"`
	// GPUs has the UUIDs of those that the job will use.
	GPUs []string `json:"gpus,omitzero"`
	// Label is set if the task makes runs.
	Label *Label `json:"label,omitzero"`
}

// Label is what a console adds to a task's runs. With it, a host can make the same records alone.
type Label struct {
	Name  string `json:"name"`
	Group string `json:"group"`
	Lane  string `json:"lane"`
	// IDEnding is that of the first run, and a script's repeats count on from it.
	IDEnding result.IDEnding `json:"id_ending"`
	// Started is a check's. Other runs start when their reports say.
	Started      time.Time `json:"started,omitzero"`
	PricePerHour *float64  `json:"price_per_hour,omitzero"`
	Currency     string    `json:"currency,omitzero"`
	JobSize      int64     `json:"job_size,omitzero"`
}

// Report is one thing that a runner has to say. All its times are by the runner's own clock.
type Report struct {
	// Task is that of a Begin, an Event, a Check, a Doctor, a Watched or an Output.
	Task    int             `json:"task,omitzero"`
	Begin   *Begin          `json:"begin,omitzero"`
	Event   *engine.Event   `json:"event,omitzero"`
	Check   *check.Progress `json:"check,omitzero"`
	Doctor  *doctor.Report  `json:"doctor,omitzero"`
	Watched *Watched        `json:"watched,omitzero"`
	Output  *Output         `json:"output,omitzero"`
	// EarlierEpochs counts those that have been joined into the Event's Epoch, besides its own.
	EarlierEpochs int `json:"earlier_epochs,omitzero"`
	// Sample comes a few times a second, and just before an event that puts a job on or off the clock.
	Sample *monitor.Sample `json:"sample,omitzero"`
	// Suspended is how long the runner's process was stopped between the Sample and the one before.
	Suspended time.Duration `json:"suspended,omitzero"`
	// Identity is in the first report.
	Identity *Identity `json:"identity,omitzero"`

	// The rest comes from a link to another machine.

	// Made is when the runner made the report, by this machine's clock. After a cut that may be long ago.
	Made time.Time `json:"-"`
	// Answered says that the host is up, and is starting the program, whose driver may take long to wake.
	Answered bool `json:"-"`
	// Copying is the progress of sending the program there, and Note something for the user to know.
	Copying *engine.Loading `json:"-"`
	Note    string          `json:"note,omitzero"`
	// Lost says why the link has failed. Nothing follows it.
	Lost string `json:"lost,omitzero"`
}

// Time is when a report was made, by this machine's clock.
func (r Report) Time() time.Time {
	if r.Made.IsZero() {
		return time.Now()
	}
	return r.Made
}

// Begin comes just before a job is run.
type Begin struct {
	Machine monitor.Machine `json:"machine"`
	Before  monitor.Sample  `json:"before"`
}

// Identity says which process a runner is.
type Identity struct {
	Version string `json:"version"`
	PID     int    `json:"pid"`
	// Boot is the same for two runners under one kernel, and empty if it cannot be read.
	Boot string `json:"boot"`
	// Threads is how many a job has by default.
	Threads int `json:"threads"`
	// Devices is listed only for another machine, since that wakes the driver.
	Devices []engine.Device `json:"devices,omitzero"`
}
