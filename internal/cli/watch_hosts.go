package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/watch"
	"gpubench-tui/tui"
)

// runOnHosts watches the command on machines of which at least one is another.
func (c watchCommand) runOnHosts(ctx context.Context, hosts []bench.Host) error {
	options := bench.Options{Hosts: hosts, Repeat: int(c.Repeat), JobSize: int64(c.JobSize), Keep: c.keep()}
	script := runner.Script{
		Dir: []byte(c.Dir), Duration: time.Duration(c.Duration), Progress: c.progress(),
		Watch: func(ctx context.Context, script runner.Script, to runner.Observer) engine.End { // on this machine
			return watch.Script(ctx, script, to, os.Environ())
		},
	}
	for _, word := range c.Command {
		script.Command = append(script.Command, []byte(word))
	}
	var snapshot bench.ScriptSnapshot
	var panes []*watch.Pane
	err, summary := tui.ErrNoTerminal, os.Stdout
	withRuns(func() {
		if c.JSON != standardOutput {
			snapshot, panes, err = tui.WatchHosts(ctx, script, options, c.ASCII)
		}
		if errors.Is(err, tui.ErrNoTerminal) {
			snapshot, err, summary = c.followScripts(ctx, script, options), nil, os.Stderr
		}
	})
	end := watchEnd{runs: snapshot.Runs(), keepErr: snapshot.KeepError, summary: summary, status: statusOfScripts(snapshot)}
	end.printOutput = func() {
		for i, pane := range panes {
			if len(panes) > 1 {
				fmt.Printf("==> %s <==\n", text.Safe(hosts[i].Name))
			}
			replay(pane)
		}
		if panes != nil {
			newStatusLines().show(snapshot.Notes)
		}
		for _, machine := range snapshot.Machines {
			if machine.Error != "" {
				complain(errors.New(machine.Name + ": " + machine.Error))
			}
		}
	}
	return cmp.Or(c.conclude(end), err)
}

// statusOfScripts is the exit status of the first machine whose status is not 0.
func statusOfScripts(snapshot bench.ScriptSnapshot) int {
	for _, machine := range snapshot.Machines {
		switch {
		case machine.Refused:
			return exitBadInput
		case machine.Error != "":
			return exitFailed
		case machine.ExitStatus != 0:
			return machine.ExitStatus
		}
	}
	return 0
}

// followScripts watches without a view. One host's output is passed on as it is, and that of several in lines with their names.
func (c watchCommand) followScripts(ctx context.Context, script runner.Script, options bench.Options) bench.ScriptSnapshot {
	out := os.Stdout
	if c.JSON == standardOutput {
		out = os.Stderr
	}
	first, _ := out.Stat()
	second, _ := os.Stderr.Stat()
	script.Joined = os.SameFile(first, second)
	race := len(options.Hosts) > 1
	streams := []bench.Streams{{Stdout: out, Stderr: os.Stderr}}
	if race {
		streams = nil
		for _, host := range options.Hosts {
			stdout, stderr := newNamedLines(host.Name, out), newNamedLines(host.Name, os.Stderr)
			defer stdout.finish()
			defer stderr.finish()
			streams = append(streams, bench.Streams{Stdout: stdout, Stderr: stderr})
		}
	}
	scripts := bench.StartScripts(ctx, script, options, streams)
	notes, statuses, told := time.Tick(redrawEvery), time.Tick(plainEvery), 0
	for {
		var status, done bool
		select {
		case <-notes:
		case <-statuses:
			status = race
		case <-scripts.Done():
			done = true
		}
		snapshot := scripts.Snapshot()
		lines := snapshot.Notes[told:]
		told = len(snapshot.Notes)
		for _, machine := range snapshot.Machines {
			if status && machine.Stage != "" {
				lines = append(lines, scriptStatus(machine, snapshot.Repeat))
			}
		}
		for _, line := range lines {
			fmt.Fprintln(os.Stderr, text.Safe(line))
		}
		if done {
			return snapshot
		}
	}
}

func scriptStatus(machine bench.ScriptState, repeats int) string {
	parts := []string{machine.Letter + " " + machine.Name, machine.Stage}
	n := len(machine.Runs)
	if n == 0 {
		return strings.Join(parts, "  ")
	}
	run := machine.Runs[n-1]
	add := func(known bool, part string) {
		if known {
			parts = append(parts, part)
		}
	}
	add(repeats > 1, fmt.Sprintf("%d of %d", n, repeats))
	add(true, text.Clock(run.Seconds.Total))
	add(run.Steps > 0, "step "+text.Count(run.Steps))
	add(run.LastLoss != nil, "loss "+text.Figure(number.Value(run.LastLoss)))
	add(run.Speed() > 0, run.Unit().Speed(run.Speed()))
	return strings.Join(parts, "  ")
}
