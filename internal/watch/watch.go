// Package watch follows the machine and, if asked, someone else's program on
// it, which it starts or finds running, and judges them from outside.
package watch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/progress"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/version"
	"gpubench-tui/monitor"
)

const (
	sampleEvery     = 500 * time.Millisecond
	checkpointEvery = 10 * time.Second
	recentSamples   = 300
	longestSubject  = 80
)

// Options says what to watch. With neither Command nor PID, it is just the machine.
type Options struct {
	Command []string
	// Dir is the folder that the command starts in, unless it is empty.
	Dir string
	// Terminal, unless nil, gives the command a pseudo-terminal of this size, whose
	// output goes to a Pane. Otherwise it has our stdin and stderr, and Stdout.
	Terminal *Size
	Stdout   *os.File
	// Signals are passed on to the command.
	Signals <-chan os.Signal

	// Progress says how to read the command's output. JobSize, unless 0, is that of a projection.
	Progress progress.Options
	JobSize  int64

	// PID is a running process, which is never signalled.
	PID int

	// Duration, unless 0, ends the watch, and sends a command's processes SIGTERM.
	Duration     time.Duration
	Name         string
	PricePerHour *float64
	Currency     string
	// Keep, unless nil, stores the run: at checkpoints, as stopped, and when it ends.
	Keep func(result.Run) error
	// Group and Lane mark the run as one of some repeats.
	Group, Lane string

	apart *apart
}

// State is a watch at one moment. Nothing in it changes afterwards.
type State struct {
	// Subject is the program's command line, or empty.
	Subject string
	Machine monitor.Machine
	// Started moves later by the length of each suspension.
	Started time.Time
	// Recent has at least one sample, oldest first. What they say of "this process" is of the program.
	Recent   []monitor.Sample
	Findings []result.Finding
	// Run is the result so far, with each GPU's figures and the cost. It is empty until the second sample.
	Run result.Run
	// Processes counts the program's, and OwnPIDs has the ids by which the GPUs list them.
	Processes int
	OwnPIDs   []int
}

// Outcome is how a watch ended.
type Outcome struct {
	Run result.Run
	// ExitStatus is the command's, with 128+N for signal N. It is 0 if Duration ended it.
	ExitStatus int
	// Interrupted says that the user asked for the end.
	Interrupted bool
	// Output is the command's, if it had a pane.
	Output    *Pane
	KeepError error
}

// Last says that the command is not to be repeated, since it failed or was interrupted.
func (o Outcome) Last() bool { return o.Interrupted || o.ExitStatus != 0 }

// Interrupted is the error of a command that was not started, because a signal came first.
type Interrupted struct{ Signal syscall.Signal }

func (i Interrupted) Error() string { return "the command was not started: " + i.Signal.String() }

// Watcher is a watch under way. Any goroutine may use it.
type Watcher struct {
	// Program is nil unless a command was given.
	Program *Program

	state   atomic.Pointer[State]
	asked   chan os.Signal
	done    chan struct{}
	outcome Outcome

	// These belong to the watch's goroutine.
	options      Options
	monitor      *monitor.Monitor
	sampler      *runner.Sampler
	tree         *tree
	meter        meter
	spy          spy
	account      *account
	progress     progress.Progress
	stopTracking func() // of suspensions
}

// Start begins to watch. The end of the context stops a watch that has no
// command; one that has lasts as long as the command. But for Interrupted,
// its errors are the user's to mend.
func Start(ctx context.Context, options Options) (*Watcher, error) {
	w := &Watcher{options: options, monitor: monitor.Open(), asked: make(chan os.Signal, 8), done: make(chan struct{})}
	machine := w.monitor.Machine()
	first, subject, err := w.begin(ctx)
	if err != nil {
		w.monitor.Close()
		return nil, err
	}
	w.stopTracking, w.sampler = awake.Track(), runner.NewSampler(w.monitor)
	var owners *ownership
	if w.Program != nil {
		owners = newOwnership(first.GPUs)
	} else if w.tree != nil {
		owners = newOwnership(nil)
	}
	state, _ := w.observe(State{Subject: subject, Machine: machine, Started: first.Time}, &first, owners)
	w.state.Store(&state)
	if w.Program == nil { // these readings are not from before the work
		first.GPUs = slices.Clone(first.GPUs)
		for i := range first.GPUs {
			first.GPUs[i].UtilizationPercent, first.GPUs[i].MemoryUsedBytes = nil, nil
		}
	}
	w.account = newAccount(result.Run{
		ID: result.NewID(first.Time), Name: options.Name, Started: first.Time.UTC().Truncate(time.Second), Version: version.String(),
		Status: engine.Stopped, Attached: options.PID != 0, Machine: machine, Config: engine.Config{Mode: "watch", Preset: subject, PresetDigest: digestOf(options.Command)},
		Group: options.Group, Lane: options.Lane,
		Data:        engine.Data{Classes: []string{}, Skipped: []engine.Skip{}},
		FirstLosses: []*float64{}, Epochs: []result.Epoch{}, Segments: []result.Segment{}, Warnings: []result.Finding{},
	}, first, owners)
	go w.follow(ctx)
	return w, nil
}

// begin takes the first sample, and starts or finds the program.
func (w *Watcher) begin(ctx context.Context) (first monitor.Sample, subject string, err error) {
	switch pid := w.options.PID; {
	case runtime.GOOS != "linux" && (pid != 0 || len(w.options.Command) > 0):
		return first, "", errors.New("following a program needs Linux; run it on such a machine with --host")
	case len(w.options.Command) > 0:
		first = runner.SampleBefore(ctx, w.monitor, func(monitor.GPU) bool { return true })
		select {
		case signal := <-w.options.Signals:
			return first, "", Interrupted{Signal: signal.(syscall.Signal)}
		default:
		}
		if w.Program, err = startProgram(w.options); err != nil {
			return first, "", err
		}
		w.tree, _ = newTree("/proc", w.Program.command.Process.Pid) // without /proc, only its CPU time is missed
		go w.Program.reap()
		return first, subjectOf(w.options.Command), nil
	case pid != 0:
		if w.tree, err = newTree("/proc", pid); err != nil || w.tree.look().rootEnded {
			return first, "", fmt.Errorf("there is no process %d to watch; find its id with pgrep -af python, or with ps", pid)
		}
		arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // a kernel thread has none
		subject = cmp.Or(subjectOf(strings.Split(strings.TrimRight(string(arguments), "\x00"), "\x00")), fmt.Sprint("process ", pid))
	}
	return w.monitor.Sample(), subject, nil
}

func subjectOf(command []string) string {
	_, name := filepath.Split(command[0])
	subject := []rune(strings.Join(strings.Fields(name+" "+strings.Join(command[1:], " ")), " "))
	if len(subject) > longestSubject {
		return string(subject[:longestSubject-3]) + "..."
	}
	return string(subject)
}

// digestOf tells apart commands whose subjects were cut to the same text. Like them, it leaves out the program's folder.
func digestOf(command []string) string {
	if len(command) == 0 {
		return ""
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q %q", filepath.Base(command[0]), command[1:])))
}

// observe completes a sample with the program's readings, and returns the state that follows from it.
func (w *Watcher) observe(state State, sample *monitor.Sample, owners *ownership) (State, usage) {
	var program usage
	if w.tree == nil {
		asProgram(&sample.Host, nil)
	} else {
		program = w.tree.look()
		asProgram(&sample.Host, &program)
		owners.see(sample.GPUs, w.tree.has)
		state.Processes, state.OwnPIDs = program.processes, owners.pids(sample.GPUs)
	}
	state.Recent = append(state.Recent[max(len(state.Recent)+1-recentSamples, 0):], *sample)
	return state, program
}

func (w *Watcher) sample() (rootEnded bool) {
	sample, suspended := w.sampler.Next()
	held := suspended > 0
	if held && w.Program != nil && w.Program.neverStopped() { // it worked on without us
		suspended = 0
	}
	state, program := w.observe(*w.state.Load(), &sample, w.account.ownership)
	if now := time.Now(); w.tree != nil {
		in := w.meter.look(w.tree, now)
		w.account.spend(in, program, suspended > 0, len(state.Run.Series.Training) > 0)
		w.spy.poll(w.tree.proc, in.roles, &w.account.spending, now)
	}
	w.account.add(sample, program, suspended)
	if w.Program != nil {
		if held || program.stopped {
			w.Program.reader.Suspended()
		}
		w.progress = w.Program.reader.Progress()
	}
	state.Findings, state.Run = w.account.live, w.result()
	state.Started = w.account.start.Add(w.account.suspended)
	w.state.Store(&state)
	return program.rootEnded
}

// State returns the latest, which is renewed twice a second.
func (w *Watcher) State() *State { return w.state.Load() }

// Signal passes a signal on to the command. SIGKILL goes to all of its processes.
func (w *Watcher) Signal(signal syscall.Signal) {
	select {
	case w.asked <- signal:
	default:
	}
}

// Done is closed when the watch has ended, and its run has been kept.
func (w *Watcher) Done() <-chan struct{} { return w.done }

// Wait returns the outcome, when there is one.
func (w *Watcher) Wait() Outcome {
	<-w.done
	return w.outcome
}
