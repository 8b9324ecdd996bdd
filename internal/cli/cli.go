// Package cli is the command line: it parses flags, calls the packages that do
// the work, and turns their outcome into an exit status. Each command has a file.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"gpubench-tui/engine"
	"gpubench-tui/internal/version"
)

const programName = "gpubench-tui"

type commands struct {
	Console  consoleCommand  `cmd:"" default:"withargs" help:"Open the console. This is what runs when no command is given."`
	Check    checkCommand    `cmd:"" help:"Check a rented machine in a minute: are its GPUs, links, CPU and disk what was sold?"`
	Run      runCommand      `cmd:"" help:"Train or predict without a console: progress on stderr, summary on stdout."`
	Watch    watchCommand    `cmd:"" help:"Show the GPUs and the host live. With -- COMMAND or --pid, judge your own program."`
	History  historyCommand  `cmd:"" help:"List the saved runs, or delete some."`
	Compare  compareCommand  `cmd:"" help:"Compare runs from history or from result files: speed, accuracy, energy and cost."`
	Presets  presetsCommand  `cmd:"" help:"List the workloads, or print one's layers, parameters, FLOPs and memory."`
	Data     dataCommand     `cmd:"" help:"Fetch or read a dataset, and describe it."`
	Doctor   doctorCommand   `cmd:"" help:"Say what works on this machine, and the remedy for what does not."`
	Selftest selftestCommand `cmd:"" help:"Check every kernel on every device against the reference."`

	ShowHelp    helpCommand        `cmd:"" name:"help" help:"Print the help, or that of a command."`
	Completion  completionCommand  `cmd:"" help:"Print the script that completes these commands in bash, zsh or fish."`
	Complete    completeCommand    `cmd:"" name:"__complete" hidden:"" passthrough:""`
	RemoteLanes remoteLanesCommand `cmd:"" hidden:""`

	Version versionFlag `help:"Print the version."`
}

// Main runs a command line and returns the exit status.
func Main(args []string) int {
	ctx, stop := untilSignal()
	defer stop()
	parsed, err := newParser(ctx).Parse(args)
	switch _, unwritten := errors.AsType[*fs.PathError](err); {
	case unwritten: // the help or the version, which the parser prints
		err = unlessReaderLeft(err)
	case err != nil:
		err = badInput(fmt.Errorf("%w; see %s --help", err, programName))
	default:
		err = parsed.Run()
	}
	return exitStatus(ctx, cmp.Or(err, unlessReaderLeft(stdout.err)))
}

// versionFlag is Kong's, but for checking its write.
type versionFlag bool

func (versionFlag) BeforeReset(parser *kong.Kong) error {
	build := version.String()
	if !version.HasCgo() { // so a console never takes it for the build that it would send
		build += " without cgo"
	}
	_, err := fmt.Fprintln(stdout, programName, build)
	if err == nil {
		parser.Exit(0)
	}
	return err
}

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(&commands{},
		kong.Name(programName), kong.Description(description),
		kong.Vars{"datasets": strings.Join(engine.Datasets(), ", ")},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Groups{
			"generate": "Generation, with --mode generate:",
			"lanes":    "Lanes (each takes a list, and every combination is run):", "data": "Data:",
			"length": "Length (whichever limit comes first):", "results": "Results:",
		},
		// Kong's own passes text through JSON, which changes an argument or a path that is not UTF-8.
		kong.KindMapper(reflect.String, kong.MapperFunc(func(decoding *kong.DecodeContext, target reflect.Value) error {
			token, err := decoding.Scan.PopValue("string")
			target.SetString(fmt.Sprint(token.Value))
			return err
		})),
		kong.BindTo(ctx, (*context.Context)(nil)),
	)
}
