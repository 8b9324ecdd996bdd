package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/history"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/watch"
	"gpubench-tui/monitor"
	"gpubench-tui/tui"
)

type watchCommand struct {
	Command []string `arg:"" optional:"" passthrough:"partial" help:"After --, a command to run and judge."`

	PID      count         `placeholder:"PID" help:"Follow a running process and its children. It is never signalled."`
	Once     bool          `help:"Print the readings once."`
	Duration span          `placeholder:"30s" help:"Stop after this long. A command is sent SIGTERM."`
	Repeat   count         `placeholder:"N" help:"Run the command N times, or until it fails."`
	Dir      string        `placeholder:"PATH" help:"The folder that the command starts in. Default: this one, and on a host the login folder."`
	Host     []destination `placeholder:"local" help:"Machines that run the command at the same time: ssh destinations, [NAME=]'ssh -p PORT USER@HOST', and local for this one."`
	Price    prices        `group:"results" placeholder:"PER_HOUR" help:"This machine's hourly price, for costs. With --host: HOST=PER_HOUR,..."`
	lingerFlag
	scriptFlags
	resultFlags
}

func (c watchCommand) Run(ctx context.Context) error {
	if len(c.Command) > 0 && c.Command[0] == "--" {
		if c.Command = c.Command[1:]; len(c.Command) == 0 { // as from an empty variable, in a script that would then never end
			return badInput(errors.New("no command follows --; give one, or leave -- out to watch the machine"))
		}
	}
	hasCommand := len(c.Command) > 0
	switch {
	case hasCommand && c.PID != 0:
		return badInput(errors.New("watch takes a command or --pid, not both; leave one out"))
	case c.Once && (hasCommand || c.PID != 0 || c.Duration != 0):
		return badInput(errors.New("--once takes one reading of the machine, so it goes with no command, --pid or --duration; leave one out"))
	case !hasCommand && (c.Repeat != 0 || c.Dir != "" || len(c.Host) > 0):
		return badInput(errors.New("--repeat, --dir and --host are for a command that watch starts; give one after --, or leave them out"))
	case float64(c.Repeat)*float64(max(len(c.Host), 1)) > maxRuns:
		return badInput(fmt.Errorf("these flags make over %d runs, which is the limit; ask for fewer repeats", maxRuns))
	case c.Once && c.Output != "":
		return badInput(errors.New("--once makes no result to report on; leave --output out, or save the readings with --json"))
	}
	hosts, err := machineFlags{c.Host, c.Price, c.lingerFlag, c.resultFlags}.hosts()
	if err := cmp.Or(badInput(err), c.checkScript(hasCommand), c.checkFiles()); err != nil {
		return err
	}
	if c.Once {
		sample := watch.Once()
		return cmp.Or(writeJSON(c.JSON, sample), printSample(forPeople(c.JSON), sample))
	}
	if (bench.Options{Hosts: hosts}).Remote() {
		return c.runOnHosts(ctx, hosts)
	}
	return c.runHere(ctx, hosts[0])
}

// runHere watches on this machine: once, or for each repeat in turn.
func (c watchCommand) runHere(ctx context.Context, host bench.Host) error {
	hasCommand := len(c.Command) > 0
	options := watch.Options{
		Command: c.Command, Dir: c.Dir, PID: int(c.PID), Duration: time.Duration(c.Duration), Name: host.Name,
		PricePerHour: host.PricePerHour, Currency: c.currency(), Progress: c.progress(), JobSize: int64(c.JobSize),
	}
	if !c.NoHistory && (hasCommand || c.PID != 0) {
		options.Keep = history.Save
	}
	if hasCommand {
		options.Signals = takeOverSignals()
	}
	if c.Repeat > 1 {
		options.Group, options.Lane = result.NewID(time.Now()), text.Letter(0)
	}
	var last watch.Outcome
	var err error
	end := watchEnd{printOutput: func() { replay(last.Output) }}
	for len(end.runs) < max(int(c.Repeat), 1) && !last.Last() && err == nil {
		end.printOutput()
		var summary io.Writer
		if last, summary, err = c.watchOnce(ctx, options); last.Run.ID == "" {
			err = notStarted(err)
			break
		}
		end.runs, end.summary, end.status = append(end.runs, last.Run), summary, last.ExitStatus
		end.keepErr = cmp.Or(last.KeepError, end.keepErr)
	}
	signals := stopSignals() // which no command is left to answer
	go func() { exitIfStuck(<-signals) }()
	return cmp.Or(c.conclude(end), err)
}

// watchOnce returns the place for the summary too.
func (c watchCommand) watchOnce(ctx context.Context, options watch.Options) (outcome watch.Outcome, summary io.Writer, err error) {
	if c.JSON != standardOutput {
		withRuns(func() { outcome, err = tui.Watch(ctx, options, c.ASCII) })
		if !errors.Is(err, tui.ErrNoTerminal) {
			return outcome, os.Stdout, err
		}
	}
	return c.watchPlain(ctx, options)
}

// watchPlain watches without a view. A command keeps stdout to itself, unless the JSON goes there.
func (c watchCommand) watchPlain(ctx context.Context, options watch.Options) (watch.Outcome, io.Writer, error) {
	options.Stdout = os.Stdout
	if c.JSON == standardOutput {
		options.Stdout = os.Stderr
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watcher, err := watch.Start(ctx, options)
	if err != nil {
		return watch.Outcome{}, nil, err
	}
	if watcher.Program != nil {
		return watcher.Wait(), os.Stderr, nil
	}
	go withRuns(func() { watcher.Wait() })
	for seconds := time.Tick(time.Second); ; {
		select {
		case <-seconds:
			if recent := watcher.State().Recent; printSample(forPeople(c.JSON), recent[len(recent)-1]) != nil {
				stop() // nobody is reading
			}
		case <-watcher.Done():
			return watcher.Wait(), forPeople(c.JSON), nil
		}
	}
}

func notStarted(err error) error {
	if interrupted, ok := errors.AsType[watch.Interrupted](err); ok {
		return exit{status: 128 + int(interrupted.Signal), cause: err}
	}
	return badInput(err)
}

func printSample(to io.Writer, sample monitor.Sample) error {
	_, err := fmt.Fprintf(to, "%s\n%s\n\n", sample.Time.Format(time.DateTime), strings.Join(watch.Lines(sample), "\n"))
	return err
}

// takeOverSignals makes signals the command's to answer: they no longer end the
// context or set our exit status. Under nohup, a hang-up stays ignored for both.
func takeOverSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, passed := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(passed) {
			signal.Reset(passed)
			signal.Notify(signals, passed)
		}
	}
	return signals
}

// watchEnd is what is left to say after a watch.
type watchEnd struct {
	runs    []result.Run
	keepErr error
	// printOutput prints what the panes held.
	printOutput func()
	summary     io.Writer
	// status is the command's.
	status int
}

// conclude writes the files first, since a terminal may be slow to take the output. A command's failure outranks our own.
func (c watchCommand) conclude(end watchEnd) (err error) {
	comparison := compare.Of(end.runs)
	if len(end.runs) > 0 {
		err = writeOutput(c.JSON, func(to io.Writer) error { return result.Encode(to, end.runs) })
		err = cmp.Or(err, writeReport(c.Output, "", comparison))
	}
	if end.printOutput(); end.keepErr != nil {
		complain(end.keepErr)
	}
	if len(end.runs) > 0 {
		if len(c.Command) > 0 {
			fmt.Fprintln(end.summary)
		}
		_ = c.printSummary(end.summary, comparison) // stdout keeps its own error, and the loss of a terminal or of stderr must not change the exit status
	}
	if end.status != 0 {
		return exit{status: end.status, cause: err}
	}
	return err
}

// replay prints what a pane held, if there was one.
func replay(pane *watch.Pane) {
	if pane == nil {
		return
	}
	if err := pane.Replay(os.Stdout); err != nil {
		complain(err)
	}
}
