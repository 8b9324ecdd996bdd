package bench

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/verdict"
)

// The phases that a lane has besides the engine's.
const (
	Queued  engine.Phase = "queued"
	Dropped engine.Phase = "dropped" // the session was stopped before its turn
	// Yielding is a pause that lets a probe have the machine.
	Yielding engine.Phase = "yielding"
	// Silent is a lane whose host has sent nothing for a while, so that nobody knows what it is doing.
	Silent engine.Phase = "silent"
)

// Lane is one job's state at a moment. Nothing in it changes afterwards.
type Lane struct {
	// Letter is the job's, and Repeat counts that job's runs from 1.
	Letter string
	Repeat int
	// Host is an index into the snapshot's.
	Host  int
	Job   engine.Job
	Phase engine.Phase
	// Loading is the progress of setup or evaluation, if there is any to show.
	Loading *engine.Loading
	// Setup is that of the current segment. Before the first it may have no Data, and "auto" as its pipeline.
	Setup engine.Setup
	// Epoch is the one under way, from 1.
	Epoch                  int
	Done, RemainingSeconds *float64
	// Declined is why the latest change was not made, until one is.
	Declined string
	// Writing is the latest text that its model wrote, if it has written any. It is not escaped.
	Writing *string
	// Refused marks a lane that failed before it began, because of what was asked.
	Refused bool

	// ProbeOf is, for a lane that Compare added, the index of the one that it is compared with; else -1.
	ProbeOf int
	// ProbeSegment is the index of that lane's segment, whose work the probe repeats.
	ProbeSegment int
	// ProjectedSeconds is how long a probe would take to train on all of that lane's samples.
	ProjectedSeconds *float64

	// Run is the result so far. Its status is "stopped" until the lane has Ended.
	Run result.Run
}

// lane is the mutable side of a Lane. The session's mutex guards it.
type lane struct {
	Lane
	training training
	readings *Readings
	usedGPUs []string
	heardAt  time.Time // of the last event
	yielding bool
	// described is set once the host has been asked what the job will resolve to.
	described bool
	// rival names another host that ran a lane on the same machine meanwhile.
	rival string
	label runner.Label

	task *task
	// rested is signalled when the job reports that it has paused.
	rested chan struct{}
}

func (s *Session) newLane(view Lane) *lane {
	return newLane(view, s.options.label(view.Host, s.group, view.Letter, 1))
}

func newLane(view Lane, label runner.Label) *lane {
	view.Phase = Queued
	job := view.Job
	view.Setup.Config = engine.Config{
		Preset: job.Preset.Name, Mode: cmp.Or(job.Mode, "train"), Device: job.Device,
		Batch: job.Batch, Augment: job.Augment, Pipeline: job.Pipeline, Seed: job.Seed,
	}
	return &lane{Lane: view, label: label, rested: make(chan struct{}, 1)}
}

func (l *lane) over() bool { return l.Phase == engine.Ended || l.Phase == Dropped }

func (l *lane) active() bool { return l.readings != nil && l.Phase != engine.Ended }

func (l *lane) hear(event engine.Event) {
	l.training.add(event)
	l.heardAt, l.Loading = awake.Now(), event.Loading
	l.Done, l.RemainingSeconds = event.Totals.Done, event.Totals.RemainingSeconds
	l.Declined = cmp.Or(event.Declined, l.Declined)
	l.Writing = cmp.Or(event.Writing, l.Writing)
	if event.End != nil {
		l.Writing = cmp.Or(event.End.Text, l.Writing)
		l.Phase, l.Refused = engine.Finishing, event.End.Refused
		return // the session ends the lane, once it has the last readings
	}
	l.Phase = event.Phase
	if l.Phase == engine.Running {
		l.Epoch = l.training.ended + event.Totals.Rounds + 1
		if event.Epoch != nil {
			l.Epoch--
		}
	}
	if event.Setup != nil {
		l.Setup, l.Declined = *event.Setup, ""
		if len(l.training.run.Segments) > 1 {
			l.readings.Restart()
		}
		for _, uuid := range l.Setup.Device.GPUs() {
			if !slices.Contains(l.usedGPUs, uuid) {
				l.usedGPUs = append(l.usedGPUs, uuid)
			}
		}
	}
	if l.Phase == engine.Paused {
		signal(l.rested)
	}
}

func activity(phase engine.Phase) Activity {
	switch {
	case phase == engine.Running:
		return Working
	case runner.OnClock(phase):
		return Preparing
	}
	return Resting
}

func (l *lane) steer(control engine.Control) { l.task.send(runner.Request{Control: &control}) }

// result is the run as it would stand if the lane were stopped now.
func (l *lane) result() result.Run {
	if l.Phase == engine.Ended {
		return l.Run
	}
	run := l.training.result()
	run.GPUs, run.Findings, run.Warnings = []result.GPU{}, []result.Finding{}, []result.Finding{}
	if l.readings != nil {
		l.readings.Fill(&run, l.usedGPUs)
		evidence := l.readings.Evidence(run, l.Setup.Device.GPUs())
		evidence.Config, evidence.Device = l.Setup.Config, l.Setup.Device
		run.Findings = verdict.Findings(evidence)
	}
	if l.Phase == engine.Finishing {
		run.Warnings = verdict.Warnings(run)
	}
	if l.rival != "" {
		run.Warnings = append(run.Warnings, sameMachine(l.rival))
	}
	price(&run, l.label)
	run.SetJobSize(l.label.JobSize)
	return run
}

func sameMachine(rival string) result.Finding {
	return result.Finding{
		Kind: "same-machine", Why: fmt.Sprintf("%s is the same machine, and ran a lane at the same time, so each may have slowed the other.", rival),
		Next: "List each machine once in --host.",
	}
}

// silentAfter is a dozen samples.
const silentAfter = 3 * time.Second

// view keeps the lane's clock running between events, which a long step keeps apart.
func (l *lane) view(h *host) Lane {
	view := l.Lane
	view.Run = l.result()
	if l.active() && h.Dial != nil && awake.Since(h.heardAt) > silentAfter {
		view.Phase, view.Loading = Silent, nil
		return view
	}
	seconds := &view.Run.Seconds
	running := map[engine.Phase]*float64{engine.SettingUp: &seconds.Setup, engine.Running: &seconds.Train, engine.Evaluating: &seconds.Eval}
	if part := running[l.Phase]; part != nil {
		silence := awake.Since(l.heardAt).Seconds()
		*part, seconds.Total = *part+silence, seconds.Total+silence
		price(&view.Run, l.label)
		if l.Phase == engine.Running {
			view.RemainingSeconds = number.Of(max(number.Value(l.RemainingSeconds)-silence, 0))
		}
	}
	if l.yielding && l.Phase == engine.Paused {
		view.Phase = Yielding
	}
	return view
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
