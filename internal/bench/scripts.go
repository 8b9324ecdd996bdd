package bench

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
)

// Scripts is a user's command, watched on some machines at the same time. Any goroutine may use it.
type Scripts struct {
	options Options
	stop    context.CancelFunc
	done    chan struct{}

	mutex    sync.Mutex
	machines []*scriptMachine
	notes    []string
	keepErr  error
}

// ScriptSnapshot is the state of Scripts at one moment. Nothing in it changes afterwards.
type ScriptSnapshot struct {
	Machines []ScriptState
	Repeat   int
	// Notes only grows.
	Notes     []string
	KeepError error
}

// ScriptState is one machine's part of a ScriptSnapshot.
type ScriptState struct {
	Name, Letter string
	// Stage says what is going on, and is empty at the end.
	Stage string
	// Runs has one for each repeat that has begun, and Findings those to show of the last.
	Runs     []result.Run
	Findings []result.Finding
	// Recent holds the samples of the last few minutes, oldest first. Started is the time of the very first.
	Recent  []monitor.Sample
	Started time.Time
	// ExitStatus is the last run's.
	ExitStatus int
	// Error says why the command was not watched to its end, and Refused that it could not be started.
	Error   string
	Refused bool
}

// Running is the stage of a machine whose command is under way.
const Running = "running"

// Runs returns every run, machine by machine.
func (s ScriptSnapshot) Runs() (runs []result.Run) {
	for _, machine := range s.Machines {
		runs = append(runs, machine.Runs...)
	}
	return runs
}

type scriptMachine struct {
	ScriptState
	host    Host
	label   runner.Label
	boot    string
	heardAt time.Time
	// ended counts the runs that have, and kept those of them that are stored.
	ended, kept int
	// output waits to be written. The runner bounds it.
	output  []runner.Output
	arrived chan struct{}
}

// Streams is where a machine's output goes.
type Streams struct{ Stdout, Stderr io.Writer }

// StartScripts begins to run a script on the options' hosts, each with its streams, and returns at once. Ending the context is like Stop.
func StartScripts(ctx context.Context, script runner.Script, options Options, streams []Streams) *Scripts {
	s, group := &Scripts{options: options, done: make(chan struct{})}, result.NewID(time.Now())
	ctx, s.stop = context.WithCancel(ctx)
	script.Repeat = max(options.Repeat, 1)
	for i, host := range options.Hosts {
		state := ScriptState{Name: host.Name, Letter: text.Letter(i), Stage: string(Connecting)}
		label := options.label(i, group, state.Letter, script.Repeat)
		s.machines = append(s.machines, &scriptMachine{ScriptState: state, host: host, label: label, arrived: make(chan struct{}, 1)})
	}
	var visits sync.WaitGroup
	for i, m := range s.machines {
		visits.Go(func() { s.visit(ctx, m, script, streams[i]) })
	}
	go func() {
		visits.Wait()
		close(s.done)
	}()
	return s
}

func (s *Scripts) visit(ctx context.Context, m *scriptMachine, script runner.Script, streams Streams) {
	requests, over, written := make(chan runner.Request), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(written)
		s.relay(m, streams, requests, over)
	}()
	var end engine.End
	go func() {
		defer close(over)
		end = errand(ctx, m.host, runner.Task{Script: &script, Label: &m.label}, requests, func(r runner.Report) { s.hear(m, r) })
	}()
	for checkpoints, busy := time.Tick(checkpointEvery), true; busy; s.keep(m) {
		select {
		case <-checkpoints:
		case <-over:
			s.end(m, end)
			busy = false
		}
	}
	select {
	case <-written:
	case <-ctx.Done(): // the reader may never take the rest
		select {
		case <-written:
		case <-time.After(2 * time.Second):
		}
	}
}

// relay writes a machine's output, and tells its runner how much has been taken. If the reader leaves, all scripts stop.
func (s *Scripts) relay(m *scriptMachine, streams Streams, requests chan<- runner.Request, over <-chan struct{}) {
	for last := false; !last; {
		select {
		case <-m.arrived:
		case <-over:
			last = true
		}
		s.mutex.Lock()
		pieces := m.output
		m.output = nil
		s.mutex.Unlock()
		for _, piece := range pieces {
			to := streams.Stdout
			if piece.Stderr {
				to = streams.Stderr
			}
			if _, err := to.Write(piece.Bytes); err != nil {
				s.stop()
			}
			select {
			case requests <- runner.Request{Taken: len(piece.Bytes)}:
			case <-over:
			}
		}
	}
}

func (s *Scripts) hear(m *scriptMachine, r runner.Report) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case r.Identity != nil:
		m.boot, m.Stage = r.Identity.Boot, "starting"
	case r.Copying != nil:
		m.Stage = r.Copying.What
	case r.Note != "":
		s.notes = append(s.notes, m.host.note(r))
	case r.Sample != nil:
		if m.heardAt = awake.Now(); m.Started.IsZero() {
			m.Started = r.Sample.Time
		}
		m.Recent = append(m.Recent[max(len(m.Recent)+1-recentSamples, 0):], *r.Sample)
	case r.Output != nil:
		m.output = append(m.output, *r.Output)
		signal(m.arrived)
	case r.Watched != nil:
		s.record(m, *r.Watched, r.Time())
	}
}

// record makes a run this machine's own. Its id and start are by this machine's clock, so that history is in order.
func (s *Scripts) record(m *scriptMachine, watched runner.Watched, at time.Time) {
	run := watched.Run
	if m.ended < len(m.Runs) {
		earlier := m.Runs[m.ended]
		if run.ID, run.Started = earlier.ID, earlier.Started; run.Series.Readings == nil {
			run.Series.Readings = earlier.Series.Readings
		}
	} else {
		began := at.Add(-time.Duration(run.Seconds.Total * float64(time.Second)))
		run.ID, run.Started = (m.label.IDEnding + result.IDEnding(m.ended)).At(began), began.UTC().Truncate(time.Second)
	}
	run.Name, run.Group, run.Lane = m.label.Name, m.label.Group, m.label.Lane
	if i := slices.IndexFunc(s.machines, func(other *scriptMachine) bool {
		return other != m && m.boot != "" && other.boot == m.boot && !other.Refused
	}); i >= 0 {
		run.Warnings = append(slices.Clip(run.Warnings), sameMachine(s.machines[i].Name))
	}
	price(&run, m.label)
	run.SetJobSize(m.label.JobSize)
	m.Runs = append(m.Runs[:m.ended:m.ended], run)
	if m.Stage, m.Findings, m.ExitStatus = Running, watched.Findings, watched.ExitStatus; watched.Ended {
		m.ended++
	}
}

// end leaves a run that lost its link with what it had reported.
func (s *Scripts) end(m *scriptMachine, end engine.End) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if m.ended < len(m.Runs) && end.Error != "" {
		m.Runs = slices.Clone(m.Runs)
		m.Runs[m.ended].Error = &end.Error
	}
	m.Stage, m.Error, m.Refused, m.ended = "", end.Error, end.Refused, len(m.Runs)
}

// keep stores the runs that have ended since the last call and, in case the process is killed, the one under way.
func (s *Scripts) keep(m *scriptMachine) {
	if s.options.Keep == nil {
		return
	}
	s.mutex.Lock()
	runs, final := m.Runs[m.kept:], m.ended-m.kept
	m.kept = m.ended
	s.mutex.Unlock()
	for i, run := range runs {
		if err := s.options.Keep(run); i < final {
			s.mutex.Lock()
			s.keepErr = cmp.Or(err, s.keepErr)
			s.mutex.Unlock()
		}
	}
}

// Snapshot returns the state of every machine.
func (s *Scripts) Snapshot() ScriptSnapshot {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	snapshot := ScriptSnapshot{Repeat: max(s.options.Repeat, 1), Notes: slices.Clip(s.notes), KeepError: s.keepErr}
	for _, m := range s.machines {
		state := m.ScriptState
		if state.Stage == Running && m.host.Dial != nil && awake.Since(m.heardAt) > silentAfter {
			state.Stage = noAnswer
		}
		snapshot.Machines = append(snapshot.Machines, state)
	}
	return snapshot
}

const noAnswer = "no answer"

// Stop ends the scripts, whose runs are kept.
func (s *Scripts) Stop() { s.stop() }

// Done is closed when every script has ended, its runs have been kept, and its output has been written.
func (s *Scripts) Done() <-chan struct{} { return s.done }
