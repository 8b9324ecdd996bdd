package bench

import (
	"sync"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
)

// Recorder makes on a host the runs that its console makes from the same reports, with the same
// ids, so that they can be left there if the console does not come back. Its zero value is ready.
type Recorder struct {
	mutex    sync.Mutex
	identity runner.Identity
	tasks    map[int]recording
	// expected holds the tasks that have not yet reported.
	expected map[int]runner.Task
}

// recording takes one task's reports and the samples. It returns a run when one ends.
type recording func(runner.Report) *result.Run

// Expect must be told of a task before it starts. One without a label is passed over.
func (r *Recorder) Expect(number int, task runner.Task) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.expected == nil {
		r.tasks, r.expected = map[int]recording{}, map[int]runner.Task{}
	}
	if task.Label != nil {
		r.expected[number] = task
	}
}

// Hear takes each of the runner's reports in order, and returns the run that it ends, if any.
func (r *Recorder) Hear(report runner.Report) *result.Run {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if task, found := r.expected[report.Task]; found {
		delete(r.expected, report.Task)
		r.tasks[report.Task] = newRecording(task, r.identity)
	}
	switch record := r.tasks[report.Task]; {
	case report.Identity != nil:
		r.identity = *report.Identity
	case report.Sample != nil:
		for _, record := range r.tasks {
			record(report)
		}
	case record != nil:
		if isEnd(report) {
			delete(r.tasks, report.Task)
		}
		return record(report)
	}
	return nil
}

func isEnd(report runner.Report) bool { return report.Event != nil && report.Event.End != nil }

func newRecording(task runner.Task, identity runner.Identity) recording {
	switch {
	case task.Check != nil:
		return recordCheck(task, identity)
	case task.Script != nil:
		return recordScript(task)
	}
	return recordLane(task, identity)
}

func recordLane(task runner.Task, identity runner.Identity) recording {
	h, l := &host{identity: identity}, newLane(Lane{Letter: task.Label.Lane, Job: task.Job}, *task.Label)
	s := &Session{hosts: []*host{h}, lanes: []*lane{l}}
	return func(report runner.Report) *result.Run {
		if report.Sample != nil {
			s.addSample(h, *report.Sample, report.Suspended)
		}
		if s.hearLane(h, l, report); !isEnd(report) || !l.active() || l.Refused {
			return nil
		}
		return new(l.result())
	}
}

func recordCheck(task runner.Task, identity runner.Identity) recording {
	c := &Checks{request: *task.Check}
	m := c.add(Host{}, *task.Label)
	c.hear(m, runner.Report{Identity: &identity})
	return func(report runner.Report) *result.Run {
		if c.hear(m, report); !isEnd(report) || len(m.Run.Checks) == 0 {
			return nil
		}
		c.end(m, *report.Event.End)
		return &m.Run
	}
}

func recordScript(task runner.Task) recording {
	s, m := &Scripts{}, &scriptMachine{label: *task.Label}
	return func(report runner.Report) *result.Run {
		if report.Watched == nil {
			return nil
		}
		if s.record(m, *report.Watched, report.Time()); !report.Watched.Ended {
			return nil
		}
		return new(m.Runs[m.ended-1])
	}
}
