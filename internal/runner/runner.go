// Package runner does jobs on the machine that it is on, and reports the
// engine's events and the monitor's samples as one stream. Requests and reports
// are plain data, so a lane is run in the same way here and through ssh.
package runner

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/check"
	"gpubench-tui/internal/doctor"
	"gpubench-tui/internal/limits"
	"gpubench-tui/internal/version"
	"gpubench-tui/monitor"
)

// SampleEvery is the time between samples.
const SampleEvery = 250 * time.Millisecond

// Self is the identity of a runner in this process.
func Self() Identity {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return Identity{Version: version.String(), PID: os.Getpid(), Boot: strings.TrimSpace(string(boot)), Threads: limits.Threads()}
}

type runner struct {
	report  func(Report)
	monitor *monitor.Monitor
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	samplerMutex sync.Mutex
	sampler      *Sampler

	mutex sync.Mutex
	tasks map[int]handle
	// lastTurn is closed at the end of the latest task that is done in turn.
	lastTurn chan struct{}
}

// handle reaches a task under way.
type handle struct {
	controls chan engine.Control
	stop     context.CancelFunc
	output   *outlet
}

// Open starts a runner here. Report is called from several goroutines, and must not block.
func Open(identity Identity, report func(Report)) Link {
	r := &runner{report: report, monitor: monitor.Open(), tasks: map[int]handle{}}
	r.sampler = NewSampler(r.monitor)
	r.ctx, r.cancel = context.WithCancel(context.Background())
	report(Report{Identity: &identity})
	r.workers.Go(func() {
		defer awake.Track()()
		for ticks := time.Tick(SampleEvery); ; {
			select {
			case <-ticks:
				r.sample()
			case <-r.ctx.Done():
				return
			}
		}
	})
	return r
}

func (r *runner) Send(request Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch task, known := r.tasks[request.Task]; {
	case request.Start != nil && r.ctx.Err() == nil:
		r.start(request.Task, *request.Start)
	case !known:
	case request.Stop:
		task.stop()
	case request.Taken > 0:
		task.output.taken(request.Taken)
	case request.Control != nil:
		select {
		case task.controls <- *request.Control:
		default: // a job that has this many waiting loses nothing by one less
		}
	}
}

func (r *runner) Close() {
	r.mutex.Lock()
	r.cancel()
	r.mutex.Unlock()
	r.workers.Wait()
	r.monitor.Close()
}

func (r *runner) start(number int, task Task) {
	ctx, stop := context.WithCancel(r.ctx)
	controls := make(chan engine.Control, 256)
	output := newOutlet(func(report Report) {
		report.Task = number
		r.report(report)
	})
	r.tasks[number] = handle{controls, stop, output}
	emit := func(event engine.Event) { r.report(Report{Task: number, Event: &event}) }
	var earlier chan struct{}
	ended := make(chan struct{})
	if task.InTurn {
		earlier, r.lastTurn = r.lastTurn, ended
	}
	r.workers.Go(func() {
		defer close(ended)
		defer stop()
		if earlier != nil {
			<-earlier
		}
		switch {
		case earlier != nil && ctx.Err() != nil:
			emit(engine.Event{Phase: engine.Ended, End: &engine.End{Status: engine.Stopped}})
		case task.Describe:
			emit(describe(task.Job))
		case task.Doctor:
			examined := doctor.Examine(ctx)
			examined.Checks = slices.DeleteFunc(examined.Checks, func(c doctor.Check) bool { return c.Name == "Terminal" }) // a link has none
			r.report(Report{Task: number, Doctor: &examined})
			emit(engine.Event{Phase: engine.Ended, End: &engine.End{Status: engine.Finished}})
		case task.Check != nil:
			before := SampleBefore(ctx, r.monitor, func(monitor.GPU) bool { return task.Check.Device != "cpu" })
			r.report(Report{Task: number, Begin: &Begin{r.monitor.Machine(), before}})
			end := check.Run(ctx, *task.Check, before, func(progress check.Progress) { r.report(Report{Task: number, Check: &progress}) })
			r.sample() // by which the check is timed
			emit(engine.Event{Phase: engine.Ended, End: &end})
		case task.Script != nil:
			emit(engine.Event{Phase: engine.Ended, End: new(r.watch(ctx, *task.Script, output))})
		case task.Job.DryRun:
			run(ctx, task.Job, nil, emit)
		default:
			matters := func(gpu monitor.GPU) bool { return slices.Contains(task.GPUs, gpu.UUID) }
			r.report(Report{Task: number, Begin: &Begin{r.monitor.Machine(), SampleBefore(ctx, r.monitor, matters)}})
			run(ctx, task.Job, controls, r.sampling(emit))
		}
		r.mutex.Lock()
		defer r.mutex.Unlock()
		delete(r.tasks, number)
	})
}

// run holds back a job's End until the job has given back its memory, since the End lets the next one start.
func run(ctx context.Context, job engine.Job, controls <-chan engine.Control, emit func(engine.Event)) {
	var last engine.Event
	engine.Run(ctx, job, controls, func(event engine.Event) {
		if last = event; event.End != nil {
			event = engine.Event{Phase: engine.Finishing, Totals: event.Totals}
		}
		emit(event)
	})
	emit(last)
}

func describe(job engine.Job) engine.Event {
	d, err := engine.Describe(job)
	if err != nil {
		return engine.Event{Phase: engine.Ended, End: &engine.End{Status: engine.Failed, Error: err.Error(), Refused: errors.Is(err, engine.ErrRefused)}}
	}
	return engine.Event{
		Phase: engine.Ended, End: &engine.End{Status: engine.Finished}, Setup: &engine.Setup{Config: d.Config, Device: d.Device, NoGPU: d.NoGPU},
	}
}

// OnClock says whether a phase counts towards a job's time.
func OnClock(phase engine.Phase) bool {
	return phase == engine.SettingUp || phase == engine.Running || phase == engine.Evaluating
}

// sampling takes a sample as a job goes on or off the clock, so that its energy covers just its own time.
func (r *runner) sampling(emit func(engine.Event)) func(engine.Event) {
	wasOn := true
	return func(event engine.Event) {
		if OnClock(event.Phase) != wasOn {
			wasOn = !wasOn
			r.sample()
		}
		emit(event)
	}
}

func (r *runner) sample() {
	r.samplerMutex.Lock()
	defer r.samplerMutex.Unlock()
	sample, suspended := r.sampler.Next()
	r.report(Report{Sample: &sample, Suspended: suspended})
}
