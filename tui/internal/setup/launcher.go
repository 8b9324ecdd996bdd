package setup

import (
	"cmp"
	"context"
	"math"
	"runtime/debug"
	"slices"
	"sync"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
)

// Launcher turns the form's commands into sessions, and owns the latest. It owns the latest checks too,
// so that the two never run at once and spoil each other's figures. Its methods block.
type Launcher struct {
	// Parse reads the arguments of a run command.
	Parse func([]string) ([]engine.Job, bench.Options, error)

	mutex   sync.Mutex
	session *bench.Session
	checks  *bench.Checks
}

// plan is the jobs of a form that has no fault, and the first one's description.
type plan struct {
	jobs        []engine.Job
	options     bench.Options
	description engine.Description
}

// dataOnHosts says whether the data is at a path that each host has for itself, and so is not to be read here.
func (p plan) dataOnHosts() bool {
	if !p.options.Remote() {
		return false
	}
	job := p.jobs[0]
	return job.TestData != "" || !slices.Contains(engine.Datasets(), cmp.Or(job.Data, job.Preset.Data.Source))
}

// check describes at most so many of the jobs, to find what would stop one.
func (l *Launcher) check(commands [][]string, most int) (plan, error) {
	var p plan
	for _, arguments := range commands {
		jobs, options, err := l.Parse(arguments)
		if err != nil {
			return plan{}, err
		}
		p.jobs, p.options = append(p.jobs, jobs...), options
	}
	for i, job := range p.jobs[:min(len(p.jobs), most)] {
		description, err := p.options.Describe(job)
		if err != nil {
			return plan{}, err
		}
		if i == 0 {
			p.description = description
		}
	}
	return p, nil
}

// busyError says that other work is under way, which is no fault of the form's.
type busyError string

func (e busyError) Error() string { return string(e) }

func (l *Launcher) busy() error {
	switch {
	case l.checks != nil && l.checks.Snapshot().Busy:
		return busyError("A check is under way. To stop it, press s in Check.")
	case l.session != nil && l.session.Snapshot().Busy:
		return busyError("A run is under way. To stop it, press s in Live.")
	}
	return nil
}

func (l *Launcher) makeWay(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.session != nil {
		l.session.Close()
	}
	debug.FreeOSMemory() // what previews and earlier runs left would count as the next one's
	return nil
}

// start describes the jobs only once the machine is free, since that takes a GPU's memory.
func (l *Launcher) start(ctx context.Context, commands [][]string) (*bench.Session, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err := l.busy(); err != nil {
		return nil, err
	}
	p, err := l.check(commands, math.MaxInt)
	if err != nil {
		return nil, err
	}
	if err := l.makeWay(ctx); err != nil {
		return nil, err
	}
	for i := range p.jobs {
		p.jobs[i].Writes = true
	}
	l.session = bench.Start(ctx, p.jobs, p.options)
	return l.session, nil
}

// StartChecks calls start, if nothing else is under way.
func (l *Launcher) StartChecks(ctx context.Context, start func() (*bench.Checks, error)) (*bench.Checks, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	err := l.busy()
	if err == nil {
		err = l.makeWay(ctx)
	}
	if err == nil {
		l.checks, err = start()
	}
	return l.checks, err
}

// Close ends the checks and the session, and returns the session's final state.
func (l *Launcher) Close() bench.Snapshot {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.checks != nil {
		l.checks.Stop()
		l.checks.Wait()
	}
	if l.session == nil {
		return bench.Snapshot{}
	}
	l.session.Close()
	return l.session.Snapshot()
}
