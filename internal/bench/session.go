// Package bench runs jobs as lanes, on each host one after another, and joins
// the engine's events and the monitor's samples into results. The console and
// the run command both look at it through snapshots, so neither can slow a job down.
package bench

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// Options is what a session's lanes have in common.
type Options struct {
	// Hosts each run every job, all at the same time. With none, this machine does, at PricePerHour.
	Hosts []Host
	// Name is this machine's. The tui package exposes these fields, so they are kept from release to release.
	Name         string
	PricePerHour *float64
	// Repeat runs the whole list of jobs so many times; 0 means once.
	Repeat int
	// JobSize, unless 0, is the number of samples, or a transformer's tokens, that each run is projected to.
	JobSize int64
	// Keep, unless nil, stores a run: at checkpoints, as stopped, and again
	// under the same id when it ends. Refused lanes are not kept.
	Keep func(result.Run) error
}

// Session is a list of lanes being run. Any goroutine may use it, and only Wait and Close block.
type Session struct {
	closed atomic.Bool

	options Options
	group   string
	started time.Time
	hosts   []*host
	cancel  context.CancelFunc
	workers sync.WaitGroup
	// keeping keeps a checkpoint from landing after its run's final record.
	keeping sync.Mutex

	mutex   sync.Mutex
	changed *sync.Cond // a lane has ended or been dropped
	lanes   []*lane
	letters int
	paused  bool
	notes   []string
	keepErr error
}

// Start begins running jobs, and returns at once. Ending the context is like Stop.
func Start(ctx context.Context, jobs []engine.Job, options Options) *Session {
	if len(options.Hosts) == 0 {
		options.Hosts = []Host{{Name: options.Name, PricePerHour: options.PricePerHour}}
	}
	s := &Session{options: options, group: result.NewID(time.Now()), started: time.Now(), letters: len(jobs) * len(options.Hosts)}
	s.changed = sync.NewCond(&s.mutex)
	for i, h := range options.Hosts {
		s.hosts = append(s.hosts, &host{Host: h, index: i, wake: make(chan struct{}, 1), tasks: map[int]*task{}})
	}
	for repeat := range max(options.Repeat, 1) {
		for i := range s.letters {
			s.lanes = append(s.lanes, s.newLane(Lane{
				Letter: text.Letter(i), Repeat: repeat + 1, Host: i / len(jobs), Job: jobs[i%len(jobs)], ProbeOf: -1,
			}))
		}
	}
	ctx, s.cancel = context.WithCancel(ctx)
	for _, h := range s.hosts {
		s.workers.Go(func() { s.schedule(ctx, h) })
	}
	s.workers.Go(func() { s.checkpoints(ctx) })
	return s
}

// current prefers a probe to the lane that is yielding to it.
func (s *Session) current(h *host) int {
	for i, l := range slices.Backward(s.lanes) {
		if l.Host == h.index && l.active() {
			return i
		}
	}
	return -1
}

func (s *Session) busy() bool {
	return slices.ContainsFunc(s.lanes, func(l *lane) bool { return !l.over() })
}

// Pause pauses or resumes every host's current lane, after the step under way.
func (s *Session) Pause(paused bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.paused = paused && s.busy()
	for _, l := range s.lanes {
		if l.active() && !l.yielding {
			l.steer(engine.Control{Pause: paused, Resume: !paused})
		}
	}
}

// Steer changes the device, precision, augmentation or pipeline of a host's current lane.
// If the engine declines, the lane's Declined says why.
func (s *Session) Steer(host int, change engine.Control) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	i := s.current(s.hosts[host])
	switch {
	case i < 0:
		return errors.New("nothing is running")
	case s.probing(s.hosts[host]):
		return errProbing
	}
	s.lanes[i].Declined = ""
	s.lanes[i].steer(change)
	return nil
}

// Stop ends the running lanes, which keep their results, and drops the queued ones.
func (s *Session) Stop() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.paused = false
	for _, l := range s.lanes {
		if l.Phase == Queued {
			l.Phase = Dropped
		}
	}
	for _, h := range s.hosts {
		if h.leave != nil {
			h.leave()
		}
	}
	s.changed.Broadcast()
}

// Wait returns when no lane is running or queued, and their results have been kept.
func (s *Session) Wait() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for s.busy() {
		s.changed.Wait()
	}
}

// Close stops the session, and waits for it to leave its hosts. Snapshot still works afterwards.
func (s *Session) Close() {
	s.closed.Store(true)
	s.cancel()
	s.workers.Wait()
	s.Stop()
}
