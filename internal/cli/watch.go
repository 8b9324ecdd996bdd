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

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/history"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/watch"
	"gpubench-tui/monitor"
	"gpubench-tui/tui"
)

type watchCommand struct {
	Command []string `arg:"" optional:"" passthrough:"partial" help:"After --, a command to run and judge."`

	PID      count  `placeholder:"PID" help:"Follow a running process and its children. It is never signalled."`
	Once     bool   `help:"Print the readings once."`
	Duration span   `placeholder:"30s" help:"Stop after this long. A command is sent SIGTERM."`
	Price    *price `group:"results" placeholder:"PER_HOUR" help:"This machine's hourly price, for costs."`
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
	case c.Once && c.Output != "":
		return badInput(errors.New("--once makes no result to report on; leave --output out, or save the readings with --json"))
	}
	if err := cmp.Or(c.checkScript(hasCommand), c.checkFiles()); err != nil {
		return err
	}
	if c.Once {
		sample := watch.Once()
		return cmp.Or(writeJSON(c.JSON, sample), printSample(forPeople(c.JSON), sample))
	}

	options := watch.Options{
		Command: c.Command, PID: int(c.PID), Duration: time.Duration(c.Duration), Name: c.machineName(),
		PricePerHour: (*float64)(c.Price), Currency: c.currency(), Progress: c.progress(), JobSize: int64(c.JobSize),
	}
	if !c.NoHistory && (hasCommand || c.PID != 0) {
		options.Keep = history.Save
	}
	if hasCommand {
		options.Signals = takeOverSignals()
	}
	if c.JSON != standardOutput {
		var outcome watch.Outcome
		var err error
		withRuns(func() { outcome, err = tui.Watch(ctx, options, c.ASCII) })
		switch {
		case outcome.Run.ID != "":
			return cmp.Or(c.conclude(outcome, os.Stdout), err)
		case !errors.Is(err, tui.ErrNoTerminal):
			return notStarted(err)
		}
	}
	return c.runPlain(ctx, options)
}

// runPlain watches without a view. A command keeps stdout to itself, unless the JSON goes there.
func (c watchCommand) runPlain(ctx context.Context, options watch.Options) error {
	options.Stdout = os.Stdout
	if c.JSON == standardOutput {
		options.Stdout = os.Stderr
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watcher, err := watch.Start(ctx, options)
	if err != nil {
		return notStarted(err)
	}
	if watcher.Program != nil {
		return c.conclude(watcher.Wait(), os.Stderr)
	}
	go withRuns(func() { watcher.Wait() })
	for seconds := time.Tick(time.Second); ; {
		select {
		case <-seconds:
			if recent := watcher.State().Recent; printSample(forPeople(c.JSON), recent[len(recent)-1]) != nil {
				stop() // nobody is reading
			}
		case <-watcher.Done():
			return c.conclude(watcher.Wait(), forPeople(c.JSON))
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

// conclude prints what a pane held and the summary. A command's failure outranks our own.
func (c watchCommand) conclude(outcome watch.Outcome, summary io.Writer) error {
	signals := stopSignals() // which no command is left to answer
	go func() { exitIfStuck(<-signals) }()
	runs := []result.Run{outcome.Run}
	err := writeOutput(c.JSON, func(to io.Writer) error { return result.Encode(to, runs) })
	comparison := compare.Of(runs)
	err = cmp.Or(err, writeReport(c.Output, "", comparison))
	if outcome.Output != nil {
		if err := outcome.Output.Replay(os.Stdout); err != nil {
			complain(err)
		}
	}
	if outcome.KeepError != nil {
		complain(outcome.KeepError)
	}
	if len(c.Command) > 0 {
		fmt.Fprintln(summary)
	}
	_ = c.printSummary(summary, comparison) // stdout keeps its own error, and the loss of a terminal or of stderr must not change the exit status
	if outcome.ExitStatus != 0 {
		return exit{status: outcome.ExitStatus, cause: err}
	}
	return err
}
