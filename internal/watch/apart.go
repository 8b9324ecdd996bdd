package watch

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/creack/pty"

	"gpubench-tui/engine"
	"gpubench-tui/internal/platform"
	"gpubench-tui/internal/runner"
)

const (
	reportEvery = time.Second
	// The readings' curves are most of a record, so only one report in curvesEvery has them.
	curvesEvery = 10
	// After SIGTERM a script has stopPatience before SIGKILL, or closePatience once its runner is closing.
	stopPatience  = 5 * time.Second
	closePatience = 2 * time.Second
)

// apart is how a command runs for a runner: in a session of its own, with no input, and with nothing left of it afterwards.
type apart struct {
	runner.Script
	runner.Observer
	env []string
}

// Script watches a runner's script in an environment, and does not repeat a run that was stopped or has failed.
func Script(ctx context.Context, script runner.Script, to runner.Observer, env []string) engine.End {
	options := Options{Dir: string(script.Dir), Duration: script.Duration, Progress: script.Progress, apart: &apart{script, to, env}}
	for _, word := range script.Command {
		options.Command = append(options.Command, string(word))
	}
	for range script.Repeat {
		outcome, err := watchApart(ctx, options)
		if _, interrupted := errors.AsType[Interrupted](err); err != nil && !interrupted {
			return engine.End{Status: engine.Failed, Error: err.Error(), Refused: true}
		}
		if err != nil || outcome.Last() {
			break
		}
	}
	return engine.End{Status: engine.Finished}
}

func watchApart(ctx context.Context, options Options) (Outcome, error) {
	if ctx.Err() != nil {
		return Outcome{}, Interrupted{syscall.SIGTERM}
	}
	to, signals := options.apart.Observer, make(chan os.Signal, 1)
	options.Signals = signals
	defer context.AfterFunc(ctx, func() { signals <- syscall.SIGTERM })()
	w, err := Start(ctx, options)
	if err != nil {
		return Outcome{}, err
	}
	overdue, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	loseIn := func(patience time.Duration) { time.AfterFunc(patience, giveUp) }
	defer context.AfterFunc(ctx, func() { loseIn(stopPatience) })()
	defer context.AfterFunc(overdue, func() { w.Signal(syscall.SIGKILL) })()
	go func() {
		select {
		case <-to.Closing:
			loseIn(closePatience)
		case <-overdue.Done():
		}
	}()

	w.report(to)
	outcome := w.Wait()
	loseIn(stopPatience)
	w.sweep(overdue, outcome.Run.Status == engine.Stopped)
	to.Watched(runner.Watched{Run: outcome.Run, Findings: outcome.Run.Findings, Ended: true, ExitStatus: outcome.ExitStatus})
	return outcome, nil
}

// report says how the watch stands, until it is done.
func (w *Watcher) report(to runner.Observer) {
	for sent, ticks := 0, time.Tick(reportEvery); ; sent++ {
		select {
		case <-w.done:
			return
		case <-ticks:
		}
		state := *w.State()
		if sent%curvesEvery != 0 {
			state.Run.Series.Readings = nil
		}
		if state.Run.ID != "" {
			to.Watched(runner.Watched{Run: state.Run, Findings: state.Findings})
		}
	}
}

// sweep ends what the command has left running, once the watch is done. Told says that those have had their SIGTERM.
func (w *Watcher) sweep(overdue context.Context, told bool) {
	if !told {
		w.signalTree(syscall.SIGTERM)
	}
	for w.tree.look().processes > 0 && overdue.Err() == nil {
		time.Sleep(50 * time.Millisecond)
	}
	w.signalTree(syscall.SIGKILL)
	_ = syscall.Kill(-w.Program.command.Process.Pid, syscall.SIGKILL) // any orphans of its group that no sample saw
	for _, r := range w.Program.relays {
		_ = r.from.Close()
	}
}

func (p *Program) startApart(a *apart) error {
	p.command.Env = append([]string{"PYTHONUNBUFFERED=1"}, a.env...) // of two values the later holds
	if folder, err := filepath.Abs(p.command.Dir); err == nil {
		p.command.Env = append(p.command.Env, "PWD="+folder)
	}
	streams := []io.Writer{a.Stdout, a.Stderr}
	if a.Terminal != nil {
		p.command.Env = append(p.command.Env, "TERM="+a.Terminal.Kind)
	}
	if a.Terminal != nil || a.Joined {
		streams = streams[:1]
	}
	for i, stream := range streams {
		ours, theirs, err := a.open()
		if err != nil {
			return outputError{err}
		}
		defer theirs.Close()
		if p.command.Stderr = theirs; i == 0 {
			p.command.Stdout = theirs
		}
		p.relays = append(p.relays, newRelay(ours, stream, p.reader.Stream()))
	}
	p.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return p.command.Start()
}

func (a *apart) open() (ours, theirs *os.File, err error) {
	if a.Terminal == nil {
		return platform.Pipe(pipeBytes)
	}
	if ours, theirs, err = pty.Open(); err != nil {
		return nil, nil, err
	}
	return ours, theirs, pty.Setsize(ours, Size{a.Terminal.Columns, a.Terminal.Rows}.window())
}
