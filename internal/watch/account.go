package watch

import (
	"slices"
	"time"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/verdict"
	"gpubench-tui/monitor"
)

// With no program, live findings are of the last half minute or so, and stand until the next has begun.
const (
	liveWindow    = 30 * time.Second
	liveHoldAfter = 5 * time.Second
)

// account turns samples into a run and its findings. It does no I/O.
type account struct {
	run result.Run // what is known from the start
	// now is the latest sample's time, less the suspensions so far.
	start, now time.Time
	suspended  time.Duration
	readings   *bench.Readings
	// ownership is nil if only the machine is watched.
	ownership *ownership
	// stretchAt is when the stretch that is judged began, and is zero until that is settled.
	stretchAt       time.Time
	runnable, looks float64 // in the stretch
	spending        spending
	live            []result.Finding
}

func newAccount(run result.Run, first monitor.Sample, ownership *ownership) *account {
	a := &account{run: run, start: first.Time, now: first.Time, readings: bench.NewReadings(first), ownership: ownership}
	if ownership != nil {
		a.readings.IsOwn = ownership.isOwn
	}
	return a
}

// asProgram puts a program's readings in place of this process's own.
func asProgram(host *monitor.Host, program *usage) {
	host.ProcessCPUSeconds, host.ResidentBytes, host.PeakResidentBytes = nil, nil, nil
	if program != nil {
		host.ProcessCPUSeconds = &program.cpuSeconds
	}
	if program != nil && program.largestBytes > 0 {
		host.ResidentBytes = &program.largestBytes
	}
}

// add takes in a sample, and how long the watch was suspended since the one before.
// If the program is stopped now, all the time since then is left out.
func (a *account) add(sample monitor.Sample, program usage, suspended time.Duration) {
	if span := sample.Time.Sub(a.now) - a.suspended; program.stopped || suspended > span {
		suspended = span
	}
	a.suspended += suspended
	a.now = sample.Time.Add(-a.suspended)
	if a.readings.Add(sample, bench.Working, suspended); suspended > 0 {
		return
	}
	a.runnable, a.looks = a.runnable+float64(program.runnable), a.looks+1
	switch {
	case a.ownership != nil && a.stretchAt.IsZero() && a.ownership.atWork(sample.GPUs):
		if a.stretchAt = a.start; a.now.Sub(a.start) > time.Second {
			a.restart() // importing and loading came before, and are not waiting for input
		}
	case a.ownership == nil && a.now.Sub(a.start) >= liveWindow && a.now.Sub(a.stretchAt) >= liveWindow:
		a.restart()
	}
	if a.ownership != nil || a.now.Sub(a.stretchAt) >= liveHoldAfter {
		a.live = a.judge()
	}
	if a.ownership != nil && a.stretchAt.IsZero() {
		a.live = verdict.BeforeWork(a.live, a.now.Sub(a.start))
	}
}

// spend takes in what a program's processes did up to the next sample, and whether it has printed steps of training.
func (a *account) spend(in interval, program usage, suspended, training bool) {
	if a.run.Attached && a.spending.sign == noSign {
		a.spending.earlierBytes = program.diskBytes
		a.spending.see(loaderStarted) // it is taken to be under way
	}
	a.spending.add(in, program, suspended || program.stopped)
	switch {
	case training:
		a.spending.see(stepPrinted)
	case !a.stretchAt.IsZero():
		a.spending.see(gpuWorked)
	case in.roles.dataLoader:
		a.spending.see(loaderStarted)
	case a.now.Sub(a.start) >= verdict.StartUp:
		a.spending.see(timePassed)
	}
}

func (a *account) restart() {
	a.readings.Restart()
	a.stretchAt, a.runnable, a.looks = a.now, 0, 0
}

func (a *account) used(gpus []result.GPU) []string {
	var uuids []string
	for _, gpu := range gpus {
		if a.ownership == nil && verdict.AtWork(gpu.MeanUtilizationPercent) || a.ownership != nil && a.ownership.uses(gpu) {
			uuids = append(uuids, gpu.UUID)
		}
	}
	return uuids
}

func (a *account) judge() []result.Finding {
	evidence := a.readings.Evidence(a.run, a.used(a.readings.Evidence(a.run, nil).GPUs))
	if a.ownership == nil {
		return verdict.Machine(evidence)
	}
	evidence.Host.MeanRunnableProcesses, evidence.Processes = number.Of(a.runnable/a.looks), a.spending.sum()
	return verdict.Watched(evidence)
}

// result is the run as it would stand if watching stopped now.
func (a *account) result(pricePerHour *float64) result.Run {
	run := a.run
	run.Seconds.Total, run.Seconds.Suspended = a.now.Sub(a.start).Seconds(), a.suspended.Seconds()
	a.readings.Fill(&run, nil)
	if a.ownership == nil {
		used := a.used(run.GPUs)
		for i, gpu := range run.GPUs {
			run.GPUs[i].Used = slices.Contains(used, gpu.UUID)
		}
		run.Findings = verdict.Machine(run)
	} else {
		a.readings.Fill(&run, a.used(a.readings.Evidence(run, nil).GPUs))
		run.Host.MeanRunnableProcesses, run.Findings = number.Of(a.runnable/a.looks), a.judge()
		run.Processes = a.spending.sum()
	}
	run.Warnings = verdict.Warnings(run)
	if pricePerHour != nil {
		run.SetPrice(*pricePerHour)
	}
	return run
}
