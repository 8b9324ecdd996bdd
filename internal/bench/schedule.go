package bench

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/version"
	"gpubench-tui/monitor"
)

func newLane(view Lane) *lane {
	view.Phase = Queued
	return &lane{Lane: view, controls: make(chan engine.Control, 256), rested: make(chan struct{}, 1)}
}

// schedule runs lanes one at a time, since a CPU lane would starve a GPU lane's input.
func (s *Session) schedule(ctx context.Context) {
	defer s.Stop()
	for ctx.Err() == nil {
		s.describe()
		if s.runNext(ctx, isProbe) || s.runNext(ctx, func(*lane) bool { return true }) {
			continue
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

func isProbe(l *lane) bool { return l.ProbeOf >= 0 }

// describe lets queued lanes, and those that fail in setup, say what they are.
func (s *Session) describe() {
	s.mutex.Lock()
	lanes := slices.DeleteFunc(slices.Clone(s.lanes), func(l *lane) bool { return l.Phase != Queued || l.Setup.Config.Preset != "" })
	s.mutex.Unlock()
	setups := map[string]engine.Setup{}
	for _, l := range lanes {
		setup, known := setups[l.Letter]
		if !known {
			setup = engine.Setup{Config: engine.Config{Preset: l.Job.Preset.Name, Device: l.Job.Device}}
			if d, err := engine.Describe(l.Job); err == nil { // else the run will report it
				setup = engine.Setup{Config: d.Config, Device: d.Device, NoGPU: d.NoGPU}
			}
			setups[l.Letter] = setup
		}
		s.mutex.Lock()
		l.Setup = setup
		s.mutex.Unlock()
	}
}

// runNext runs the first queued lane that is wanted, and says whether there was one.
func (s *Session) runNext(ctx context.Context, wanted func(*lane) bool) bool {
	laneCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	l := s.begin(ctx, wanted, cancel)
	if l == nil {
		return false
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		engine.Run(laneCtx, l.Job, l.controls, func(event engine.Event) { s.hear(l, event) })
	}()
	for {
		select {
		case <-done:
			s.end(l)
			return true
		case <-s.wake:
			if !isProbe(l) {
				s.yield(ctx, l, done)
			}
		}
	}
}

func (s *Session) begin(ctx context.Context, wanted func(*lane) bool, cancel context.CancelFunc) *lane {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	i := slices.IndexFunc(s.lanes, func(l *lane) bool { return l.Phase == Queued && wanted(l) })
	if i < 0 {
		return nil
	}
	l, uuids := s.lanes[i], s.lanes[i].Setup.Device.GPUs()
	s.mutex.Unlock()
	machine, before := s.monitor.Machine(), SampleBefore(ctx, s.monitor, func(gpu monitor.GPU) bool { return slices.Contains(uuids, gpu.UUID) })
	s.mutex.Lock()
	if l.Phase != Queued { // it was dropped meanwhile
		return nil
	}
	now := time.Now()
	l.Phase, l.cancel, l.heardAt, l.readings = engine.SettingUp, cancel, now, NewReadings(before)
	l.training = newTraining(result.Run{
		ID: result.NewID(now), Name: s.options.Name, Started: now.UTC().Truncate(time.Second), Version: version.String(),
		Group: s.group, Lane: l.Letter, Status: engine.Stopped, Machine: machine, Config: l.Setup.Config, Device: l.Setup.Device,
		Probe: l.Job.Limits.Steady,
	})
	if s.paused {
		l.steer(engine.Control{Pause: true})
	}
	return l
}

// hear takes a sample as a lane goes on or off the clock, so that its energy covers just its own time.
func (s *Session) hear(l *lane, event engine.Event) {
	s.mutex.Lock()
	crosses := onClock(l.Phase) != onClock(event.Phase)
	s.mutex.Unlock()
	if crosses {
		s.sample()
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	l.hear(event)
}

func onClock(phase engine.Phase) bool { return activity(phase) != Resting }

// yield pauses a lane while a probe runs.
func (s *Session) yield(ctx context.Context, l *lane, done <-chan struct{}) {
	s.mutex.Lock()
	if !s.probing() {
		s.mutex.Unlock()
		return
	}
	l.yielding = true
	l.steer(engine.Control{Resume: true}) // so that the pause is announced even if the user had paused
	select {
	case <-l.rested:
	default:
	}
	l.steer(engine.Control{Pause: true})
	s.mutex.Unlock()

	select {
	case <-l.rested:
		s.describe()
		s.runNext(ctx, isProbe)
	case <-done:
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	l.yielding = false
	l.steer(engine.Control{Resume: !s.paused})
	if s.probing() { // another was asked for just as that one ended
		signal(s.wake)
	}
}

// end keeps the run first, so that a lane that has Ended is in history.
func (s *Session) end(l *lane) {
	s.keeping.Lock()
	defer s.keeping.Unlock()
	s.mutex.Lock()
	run := l.result(s.options)
	s.mutex.Unlock()
	var keepErr error
	if !l.Refused && s.options.Keep != nil {
		keepErr = s.options.Keep(run)
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	l.Run, l.Phase, l.Loading = run, engine.Ended, nil
	s.keepErr = cmp.Or(keepErr, s.keepErr)
	s.paused = s.paused && s.busy()
	s.changed.Broadcast()
}
