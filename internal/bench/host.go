package bench

import (
	"context"
	"slices"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/runner"
	"gpubench-tui/monitor"
)

// Host is a machine that runs lanes.
type Host struct {
	// Name is the machine's, in results.
	Name         string
	PricePerHour *float64
	// Currency is the price's sign.
	Currency string
	// Lingers says that it goes on while its link is cut, so it is given all its lanes at once.
	Lingers bool
	// Dial is nil for this machine. It returns once the runner there has reported
	// its identity. Stray is the pid of one whose link was lost, which must go first, or 0.
	Dial func(ctx context.Context, stray int, report func(runner.Report)) (runner.Link, error)
}

// What a host does before a lane, besides downloading data and listing it.
const (
	Connecting engine.Phase = "connecting"
	Copying    engine.Phase = "copying" // the program; its Loading counts bytes
	Waiting    engine.Phase = "waiting" // for the other hosts
)

// host is the mutable side of a Host. The session's mutex guards it.
type host struct {
	Host
	index int
	// wake tells its scheduler that a lane was added.
	wake chan struct{}
	// leave ends the visit under way, with its tasks.
	leave context.CancelFunc

	link     runner.Link
	identity runner.Identity
	heardAt  time.Time
	// lost is why the latest link failed, if it has.
	lost string
	// tasks holds those under way, and numbered counts all so far.
	tasks    map[int]*task
	numbered int

	phase   engine.Phase
	loading *engine.Loading
	// answered is set once it is known to be up, and ready once its jobs are described, or cannot be.
	answered, ready bool
	recent          []Moment
}

// task is one that a host has been given.
type task struct {
	send func(runner.Request)
	hear func(runner.Report)
	// done is closed at its End, or else when lost is set.
	done chan struct{}
	lost string
}

func (s *Session) connect(ctx context.Context, h *host) (runner.Link, error) {
	report := func(report runner.Report) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.hear(h, report)
	}
	s.mutex.Lock()
	stray := 0
	if h.lost != "" {
		stray = h.identity.PID
	}
	if h.lost = ""; h.Dial != nil {
		h.phase = Connecting
	}
	s.mutex.Unlock()
	return h.open(ctx, stray, report)
}

func (h Host) open(ctx context.Context, stray int, report func(runner.Report)) (runner.Link, error) {
	if h.Dial == nil {
		return runner.Open(runner.Self(), report), nil
	}
	return h.Dial(ctx, stray, report)
}

// give starts a task, which is stopped if the context ends. The mutex is held here, and while hear is called.
func (h *host) give(ctx context.Context, work runner.Task, hear func(runner.Report)) *task {
	h.numbered++
	link, number := h.link, h.numbered
	t := &task{hear: hear, done: make(chan struct{}), lost: h.lost, send: func(request runner.Request) {
		request.Task = number
		link.Send(request)
	}}
	if t.lost != "" {
		close(t.done)
		return t
	}
	h.tasks[number] = t
	t.send(runner.Request{Start: &work})
	context.AfterFunc(ctx, func() { t.send(runner.Request{Stop: true}) })
	return t
}

func (s *Session) hear(h *host, report runner.Report) {
	if report.Note == "" { // which may be about its silence
		h.heardAt = awake.Now()
	}
	switch t := h.tasks[report.Task]; {
	case report.Sample != nil:
		s.addSample(h, *report.Sample, report.Suspended)
	case report.Identity != nil:
		h.identity, h.phase, h.loading = *report.Identity, "", nil
	case report.Answered:
		h.answered, h.phase, h.loading = true, Connecting, nil
	case report.Copying != nil:
		h.phase, h.loading = Copying, report.Copying
	case report.Note != "":
		s.notes = append(s.notes, h.note(report))
	case report.Lost != "":
		h.lost = report.Lost
		for _, t := range h.tasks {
			t.lost = h.lost
			close(t.done)
		}
		clear(h.tasks)
	case t != nil:
		t.hear(report)
		if isEnd(report) {
			close(t.done)
			delete(h.tasks, report.Task)
		}
	}
}

// note is a report's, with the host's name.
func (h Host) note(report runner.Report) string { return h.Name + ": " + report.Note }

func (s *Session) note(note string) {
	if !slices.Contains(s.notes, note) {
		s.notes = append(s.notes, note)
	}
}

const recentSamples = 1200

func (s *Session) addSample(h *host, sample monitor.Sample, suspended time.Duration) {
	if !slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.Host == h.index && !l.over() }) {
		return
	}
	moment := Moment{Sample: sample, Lane: s.current(h)}
	if moment.Lane >= 0 {
		moment.Segments = len(s.lanes[moment.Lane].training.run.Segments)
	}
	if n := len(h.recent); n > 0 {
		last := h.recent[n-1]
		moment.Seconds = last.Seconds + min(max(sample.Time.Sub(last.Time), 0), 4*runner.SampleEvery).Seconds()
	}
	h.recent = append(h.recent[max(len(h.recent)+1-recentSamples, 0):], moment)
	for _, l := range s.lanes {
		if l.Host == h.index && l.active() {
			l.readings.Add(sample, activity(l.Phase), suspended)
		}
	}
}
