package bench

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/version"
)

func anyLane(*lane) bool { return true }

// schedule runs a host's lanes one at a time, since a CPU lane would starve a GPU lane's input.
func (s *Session) schedule(ctx context.Context, h *host) {
	defer s.Stop()
	for ctx.Err() == nil {
		if s.visit(ctx, h) {
			continue
		}
		select {
		case <-h.wake:
		case <-ctx.Done():
		}
	}
}

// visit runs a host's lanes for as long as one link lasts, and says whether any
// was queued. A lost link costs one lane; a host that cannot be reached, all that are queued.
func (s *Session) visit(ctx context.Context, h *host) bool {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	s.mutex.Lock()
	h.leave = leave
	queued := s.queued(h, anyLane)
	s.mutex.Unlock()
	if len(queued) == 0 {
		return false
	}

	link, err := s.connect(ctx, h)
	s.mutex.Lock()
	h.link, h.phase, h.loading, h.ready = link, "", nil, h.ready || err != nil
	s.mutex.Unlock()
	if err != nil {
		if ctx.Err() == nil {
			s.fail(queued, engine.End{Status: engine.Failed, Error: err.Error()})
		}
		return true
	}
	defer link.Close()
	for {
		s.describe(ctx, h)
		s.awaitOthers(ctx, h)
		if !s.runNext(ctx, h, isProbe) && !s.runNext(ctx, h, anyLane) || s.isLost(h) {
			return true
		}
	}
}

func (s *Session) isLost(h *host) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return h.lost != ""
}

func (s *Session) queued(h *host, wanted func(*lane) bool) []*lane {
	return slices.DeleteFunc(slices.Clone(s.lanes), func(l *lane) bool { return l.Host != h.index || l.Phase != Queued || !wanted(l) })
}

// runNext runs a host's first queued lane that is wanted, and says whether there was one.
// A host that lingers is given the other queued lanes with it, and runs them in turn.
func (s *Session) runNext(ctx context.Context, h *host, wanted func(*lane) bool) bool {
	s.mutex.Lock()
	lanes := s.queued(h, wanted)
	if len(lanes) == 0 || ctx.Err() != nil {
		s.mutex.Unlock()
		return false
	}
	inTurn := h.Lingers && !isProbe(lanes[0])
	if inTurn {
		lanes = slices.DeleteFunc(lanes, isProbe)
	} else {
		lanes = lanes[:1]
	}
	for _, l := range lanes {
		work := runner.Task{Job: l.Job, GPUs: l.Setup.Device.GPUs(), InTurn: inTurn, Label: &l.label}
		l.task = h.give(ctx, work, func(report runner.Report) { s.hearLane(h, l, report) })
	}
	s.mutex.Unlock()
	for i, l := range lanes {
		s.follow(ctx, h, l)
		s.mutex.Lock()
		hadItsTurn := i == 0 || l.active() // else it waits for the next link, or is dropped
		s.mutex.Unlock()
		if hadItsTurn {
			s.conclude(l)
		}
	}
	return true
}

func (s *Session) hearLane(h *host, l *lane, report runner.Report) {
	if report.Begin != nil && l.Phase == Queued { // else it was dropped meanwhile
		s.begin(h, l, *report.Begin, report.Time())
	} else if report.Event != nil && l.active() {
		l.training.ended += report.EarlierEpochs
		l.hear(*report.Event)
	}
}

// follow returns when a lane's task is done.
func (s *Session) follow(ctx context.Context, h *host, l *lane) {
	for {
		select {
		case <-l.task.done:
			return
		case <-h.wake:
			if !isProbe(l) {
				s.yield(ctx, h, l)
			}
		}
	}
}

// open starts a lane's record. Its id and start are by this machine's clock, so that history is in order.
func (s *Session) open(l *lane, now time.Time) {
	h := s.hosts[l.Host]
	l.Phase, l.heardAt = engine.SettingUp, awake.Now()
	l.training = newTraining(result.Run{
		ID: l.label.IDEnding.At(now), Name: l.label.Name, Started: now.UTC().Truncate(time.Second), Version: cmp.Or(h.identity.Version, version.String()),
		Group: l.label.Group, Lane: l.Letter, Status: engine.Stopped, Config: l.Setup.Config, Device: l.Setup.Device,
		Probe: l.Job.Limits.Steady, Prompt: l.Job.Prompt,
	})
}

func (s *Session) begin(h *host, l *lane, begin runner.Begin, at time.Time) {
	s.open(l, at)
	l.training.run.Machine, l.readings = begin.Machine, NewReadings(begin.Before)
	l.readings.pid = h.identity.PID
	for _, other := range s.lanes {
		if rival := s.hosts[other.Host]; other.active() && h.sharesMachineWith(rival) {
			l.rival, other.rival = rival.Name, h.Name
		}
	}
	if s.paused {
		l.steer(engine.Control{Pause: true})
	}
}

// conclude ends a lane whose task is done. One that lost its link keeps what it had reported.
func (s *Session) conclude(l *lane) {
	s.mutex.Lock()
	begun, lost := l.active(), l.task.lost
	if begun && lost != "" {
		l.training.run.Error, l.Phase = &lost, engine.Finishing
	}
	s.mutex.Unlock()
	if begun {
		s.end(l)
	} else {
		s.fail([]*lane{l}, engine.End{Status: engine.Failed, Error: lost})
	}
}

// fail ends those of the lanes that are still queued.
func (s *Session) fail(lanes []*lane, end engine.End) {
	for _, l := range lanes {
		s.mutex.Lock()
		queued := l.Phase == Queued
		if queued {
			s.open(l, time.Now())
			l.hear(engine.Event{End: &end})
		}
		s.mutex.Unlock()
		if queued {
			s.end(l)
		}
	}
}
