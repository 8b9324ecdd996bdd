package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/tui"
)

type consoleCommand struct {
	runFlags
	Start bool `help:"Skip the form, and start at once."`
}

func (c consoleCommand) Run(ctx context.Context, parsed *kong.Context) error {
	jobs, options, err := c.plan()
	if err != nil {
		return err
	}
	if !c.Start && len(c.Device) == 0 {
		jobs = nil // the form shows their faults, and checking would wake the driver before the first frame
	}
	if err := c.check(jobs, options); err != nil {
		return err
	}
	// Even where hang-ups are ignored, a console must not outlive its terminal.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	var snapshot bench.Snapshot
	var checks lastChecks
	withRuns(func() {
		snapshot, err = tui.Run(ctx, tui.Options{
			Preset: c.Preset, Flags: formFlags(parsed), Parse: parseRun, StartChecks: checks.start, Start: c.Start, ASCII: c.ASCII,
		})
	})
	if errors.Is(err, tui.ErrNoTerminal) {
		return badInput(fmt.Errorf("%w; to train without one, use: %s run %s", err, programName, cmp.Or(c.Preset, "mnist")))
	}
	newStatusLines().show(snapshot.Notes)
	return cmp.Or(err, c.conclude(snapshot), checks.print(c.resultFlags))
}

// lastChecks starts those of the Check screen, and keeps the last for the scrollback.
type lastChecks struct{ checks *bench.Checks }

func (l *lastChecks) start(ctx context.Context, arguments []string) (*bench.Checks, error) {
	var flags checkFlags
	if _, err := kong.Must(&flags, kong.NoDefaultHelp()).Parse(arguments); err != nil {
		return nil, err
	}
	request, options, err := flags.plan()
	if err != nil {
		return nil, err
	}
	l.checks = bench.StartChecks(ctx, request, options)
	return l.checks, nil
}

func (l *lastChecks) print(flags resultFlags) error {
	if l.checks == nil {
		return nil
	}
	snapshot := l.checks.Snapshot()
	flags.JSON, flags.Output = "", "" // which are the run's
	return flags.deliver(snapshot.Runs(), snapshot.KeepError)
}

// fixedFlags are about the console itself, and so not in its form.
var fixedFlags = []string{"start", "json", "output", "ascii"}

// formFlags lists the flags of the command, with the values of those that were given.
func formFlags(parsed *kong.Context) []tui.Flag {
	var flags []tui.Flag
	for _, flag := range parsed.Selected().Flags {
		if slices.Contains(fixedFlags, flag.Name) {
			continue
		}
		offered := tui.Flag{Name: flag.Name, Help: flag.Help, Switch: flag.IsBool(), Default: flag.Default}
		given := slices.ContainsFunc(parsed.Path, func(step *kong.Path) bool { return step.Flag == flag })
		if given && (!flag.IsBool() || flag.Target.Bool()) {
			offered.Value = spellFlag(flag.Target)
		}
		flags = append(flags, offered)
	}
	return flags
}

// spellFlag returns text that parses back to a flag's value.
func spellFlag(value reflect.Value) string {
	switch value = reflect.Indirect(value); {
	case value.Kind() == reflect.Slice:
		var items []string
		for _, item := range value.Seq2() {
			items = append(items, spellFlag(item))
		}
		return strings.Join(items, ",")
	case value.Type() == reflect.TypeFor[span](), value.Type() == reflect.TypeFor[linger]():
		return strings.Replace(time.Duration(value.Int()).String(), "m0s", "m", 1)
	}
	return fmt.Sprint(value)
}

// parseRun reads the arguments of a run command, which the form has put together.
func parseRun(arguments []string) ([]engine.Job, bench.Options, error) {
	var flags runFlags
	if _, err := kong.Must(&flags, kong.NoDefaultHelp()).Parse(arguments); err != nil {
		return nil, bench.Options{}, err
	}
	return flags.plan()
}
