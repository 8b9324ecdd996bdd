package setup

import (
	"cmp"
	"context"
	"runtime/debug"
	"slices"
	"sync"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
)

// Launcher turns the form's commands into sessions, and owns the latest. Its methods block.
type Launcher struct {
	// Parse reads the arguments of a run command.
	Parse func([]string) ([]engine.Job, bench.Options, error)

	mutex   sync.Mutex
	session *bench.Session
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

func (l *Launcher) start(ctx context.Context, p plan) (*bench.Session, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if l.session != nil {
		l.session.Close()
	}
	debug.FreeOSMemory() // what previews and earlier runs left would count as this one's
	l.session = bench.Start(ctx, p.jobs, p.options)
	return l.session, nil
}

// Close ends the session, and returns its final state.
func (l *Launcher) Close() bench.Snapshot {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.session == nil {
		return bench.Snapshot{}
	}
	l.session.Close()
	return l.session.Snapshot()
}
