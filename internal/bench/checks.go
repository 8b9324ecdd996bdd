package bench

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/check"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/version"
	"gpubench-tui/monitor"
)

// Checks is a check of each of some machines, all at the same time. Any goroutine may use it, and only Wait blocks.
type Checks struct {
	request check.Request
	options Options
	stop    context.CancelFunc
	workers sync.WaitGroup

	mutex    sync.Mutex
	machines []*checkedMachine
	notes    []string
	keepErr  error
}

// CheckSnapshot is the state of Checks at one moment.
type CheckSnapshot struct {
	Machines []CheckState
	// Busy is set until every check has ended and been kept.
	Busy      bool
	Notes     []string
	KeepError error
}

// CheckState is one machine's part of a CheckSnapshot.
type CheckState struct {
	// Run is the record as it would stand if the check were stopped now.
	Run    result.Run
	Remote bool
	// Stage says what is going on, and is empty at the end. Done is from 0 to 1.
	Stage string
	Done  float64
	// Latest is the machine's last sample.
	Latest monitor.Sample
	// Refused says that the request does not suit the machine, for the run's Error.
	Refused bool
}

// Runs returns the records of the checks that were not refused.
func (s CheckSnapshot) Runs() (runs []result.Run) {
	for _, machine := range s.Machines {
		if !machine.Refused {
			runs = append(runs, machine.Run)
		}
	}
	return runs
}

type checkedMachine struct {
	CheckState
	host     Host
	label    runner.Label
	identity runner.Identity
	// sampledAt is by the machine's own clock, so that a console that was away adds no time.
	sampledAt time.Time
	heardAt   time.Time // by our awake clock
	readings  *Readings
	gpus      []string
	loaded    bool
}

// StartChecks begins to check the options' hosts, and returns at once. Ending the context is like Stop.
func StartChecks(ctx context.Context, request check.Request, options Options) *Checks {
	now := time.Now()
	c, group := &Checks{request: request, options: options}, result.NewID(now)
	ctx, c.stop = context.WithCancel(ctx)
	for i, host := range options.Hosts {
		label := options.label(i, group, text.Letter(i), 1)
		label.Started = now
		c.add(host, label)
	}
	for _, m := range c.machines {
		c.workers.Go(func() { c.visit(ctx, m) })
	}
	return c
}

func (c *Checks) add(host Host, label runner.Label) *checkedMachine {
	run := result.Run{
		ID: label.IDEnding.At(label.Started), Name: label.Name, Started: label.Started.UTC().Truncate(time.Second), Version: version.String(),
		Group: label.Group, Lane: label.Lane, Status: engine.Stopped,
		Config: engine.Config{Mode: result.CheckMode, Device: cmp.Or(c.request.Device, "auto")},
		GPUs:   []result.GPU{}, Findings: []result.Finding{}, Warnings: []result.Finding{},
	}
	m := &checkedMachine{CheckState: CheckState{Run: run, Remote: host.Dial != nil, Stage: "connecting"}, host: host, label: label}
	c.machines = append(c.machines, m)
	return m
}

func (c *Checks) visit(ctx context.Context, m *checkedMachine) {
	// A checkpoint keeps what was measured, in case the process is killed.
	checkpoints, done := time.NewTicker(checkpointEvery), make(chan engine.End)
	defer checkpoints.Stop()
	go func() {
		done <- errand(ctx, m.host, runner.Task{Check: &c.request, Label: &m.label}, nil, func(r runner.Report) { c.hear(m, r) })
	}()
	for {
		select {
		case <-checkpoints.C:
			_ = c.keep(c.record(m)) // what counts is whether the final record is kept
		case end := <-done:
			c.end(m, end)
			return
		}
	}
}

func (c *Checks) keep(run result.Run) error {
	if c.options.Keep == nil || len(run.Checks) == 0 {
		return nil
	}
	return c.options.Keep(run)
}

func (c *Checks) hear(m *checkedMachine, r runner.Report) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch {
	case r.Identity != nil:
		m.identity, m.Run.Version, m.Stage = *r.Identity, r.Identity.Version, "starting"
	case r.Copying != nil:
		m.Stage = r.Copying.What
	case r.Note != "":
		c.notes = append(c.notes, m.host.note(r))
	case r.Begin != nil:
		m.sampledAt, m.Run.Machine, m.readings = r.Begin.Before.Time, r.Begin.Machine, NewReadings(r.Begin.Before)
		m.readings.pid = m.identity.PID
	case r.Sample != nil && m.readings != nil:
		m.heardAt = awake.Now()
		activity := Preparing
		if m.Latest = *r.Sample; m.loaded {
			activity = Working
		}
		m.readings.Add(*r.Sample, activity, r.Suspended)
		if span := r.Sample.Time.Sub(m.sampledAt); span > 0 {
			m.sampledAt, m.Run.Seconds.Total = r.Sample.Time, m.Run.Seconds.Total+max(span-r.Suspended, 0).Seconds()
		}
	case r.Check != nil:
		m.Stage, m.Done, m.gpus, m.loaded = r.Check.Stage, r.Check.Done, r.Check.GPUs, r.Check.Loaded
		if r.Check.Checks != nil {
			m.Run.Checks = r.Check.Checks
		}
	}
}

func (c *Checks) record(m *checkedMachine) result.Run {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	run := m.Run
	if m.Stage == "" {
		return run
	}
	if m.readings != nil {
		m.readings.Fill(&run, m.gpus)
	}
	if len(m.gpus) == 0 && len(run.Checks) > 0 {
		run.Config.Device = "cpu"
	}
	for _, other := range c.machines {
		if other != m && m.identity.Boot != "" && other.identity.Boot == m.identity.Boot {
			run.Warnings = []result.Finding{sameMachine(other.host.Name)}
		}
	}
	run.SetChecks(run.Checks)
	price(&run, m.label)
	return run
}

// end keeps the run first, so that a check that has ended is in history.
func (c *Checks) end(m *checkedMachine, end engine.End) {
	run := c.record(m)
	if run.Status = end.Status; end.Error != "" {
		run.Error = &end.Error
	}
	run.SetChecks(run.Checks)
	err := c.keep(run)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	m.Run, m.Stage, m.Done, m.Refused, c.keepErr = run, "", 1, end.Refused, cmp.Or(err, c.keepErr)
}

// Snapshot returns the state of every machine.
func (c *Checks) Snapshot() (snapshot CheckSnapshot) {
	for _, m := range c.machines {
		c.mutex.Lock()
		state := m.CheckState
		if state.Stage != "" && m.Remote && !m.heardAt.IsZero() && awake.Since(m.heardAt) > silentAfter {
			state.Stage = noAnswer
		}
		c.mutex.Unlock()
		state.Run = c.record(m) // which is final if the state is
		snapshot.Machines, snapshot.Busy = append(snapshot.Machines, state), snapshot.Busy || state.Stage != ""
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	snapshot.Notes, snapshot.KeepError = slices.Clip(c.notes), c.keepErr
	return snapshot
}

// Stop ends the checks, which keep what they have measured.
func (c *Checks) Stop() { c.stop() }

// Wait returns when every check has ended and been kept.
func (c *Checks) Wait() { c.workers.Wait() }
