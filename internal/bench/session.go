// Package bench runs jobs one after another, as lanes, and joins the engine's
// events and the monitor's samples into results. The console and the run
// command both look at it through snapshots, so neither can slow a job down.
package bench

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
)

// Options is what a session's lanes have in common.
type Options struct {
	// Name is the machine's, in results.
	Name         string
	PricePerHour *float64
	// Repeat runs the whole list of jobs so many times; 0 means once.
	Repeat int
	// Keep, unless nil, stores a run: at checkpoints, as stopped, and again
	// under the same id when it ends. Refused lanes are not kept.
	Keep func(result.Run) error
}

// Session is a list of lanes being run. Any goroutine may use it, and only Wait and Close block.
type Session struct {
	options Options
	group   string
	monitor *monitor.Monitor
	cancel  context.CancelFunc
	// wake tells the scheduler that a lane was added.
	wake    chan struct{}
	workers sync.WaitGroup
	// keeping keeps a checkpoint from landing after its run's final record.
	keeping sync.Mutex

	mutex   sync.Mutex
	changed *sync.Cond // a lane has ended or been dropped
	lanes   []*lane
	letters int
	paused  bool
	recent  []Moment
	keepErr error
}

// Moment is one sample, with the index of the lane that had the machine, or -1.
type Moment struct {
	monitor.Sample
	Lane int
	// Segments counts those that the lane had begun.
	Segments int
	// Seconds is on a clock that starts with the session, and stands while it is idle.
	Seconds float64
}

// Snapshot is a session's state at one moment. Nothing in it changes afterwards.
type Snapshot struct {
	Lanes []Lane
	// Current is the index of the lane that has the machine, or -1.
	Current int
	// Busy is set while any lane is running or queued.
	Busy bool
	// Paused is what was asked for; a lane's Phase says when it has taken effect.
	Paused bool
	// Recent holds the samples of the last few minutes of work, oldest first.
	Recent []Moment
	// KeepError is the latest failure to keep a run that has ended.
	KeepError error
}

// Runs returns the results of the lanes that have begun.
func (s Snapshot) Runs() []result.Run {
	var runs []result.Run
	for _, lane := range s.Lanes {
		if lane.Phase != Queued && lane.Phase != Dropped {
			runs = append(runs, lane.Run)
		}
	}
	return runs
}

// Start begins running jobs, and returns at once. Ending the context is like Stop.
func Start(ctx context.Context, jobs []engine.Job, options Options) *Session {
	s := &Session{
		options: options, group: result.NewID(time.Now()), monitor: monitor.Open(),
		wake: make(chan struct{}, 1), letters: len(jobs),
	}
	s.changed = sync.NewCond(&s.mutex)
	for repeat := range max(options.Repeat, 1) {
		for i, job := range jobs {
			s.lanes = append(s.lanes, newLane(Lane{Letter: text.Letter(i), Repeat: repeat + 1, Job: job, ProbeOf: -1}))
		}
	}
	ctx, s.cancel = context.WithCancel(ctx)
	s.workers.Go(func() { s.schedule(ctx) })
	s.workers.Go(func() { every(ctx, sampleEvery, s.sample) })
	s.workers.Go(func() { every(ctx, checkpointEvery, s.checkpoint) })
	return s
}

// Snapshot returns the state of every lane.
func (s *Session) Snapshot() Snapshot {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	snapshot := Snapshot{
		Current: s.current(), Busy: s.busy(), Paused: s.paused, Recent: slices.Clip(s.recent), KeepError: s.keepErr,
	}
	for _, l := range s.lanes {
		view := l.view(s.options)
		if view.ProbeOf >= 0 {
			other := snapshot.Lanes[view.ProbeOf]
			samples := float64(other.Run.Samples)
			if other.Phase != engine.Ended {
				samples /= number.Value(other.Done)
			}
			view.ProjectedSeconds = number.Of(samples / number.Value(view.Run.SamplesPerSecond))
		}
		snapshot.Lanes = append(snapshot.Lanes, view)
	}
	return snapshot
}

// current prefers a probe to the lane that is yielding to it.
func (s *Session) current() int {
	for i, l := range slices.Backward(s.lanes) {
		if l.active() {
			return i
		}
	}
	return -1
}

func (s *Session) busy() bool {
	return slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.Phase != engine.Ended && l.Phase != Dropped })
}

// Pause pauses or resumes the current lane, after the step under way.
func (s *Session) Pause(paused bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.paused = paused && s.busy()
	if i := s.current(); i >= 0 && !s.lanes[i].yielding {
		s.lanes[i].steer(engine.Control{Pause: paused, Resume: !paused})
	}
}

// Steer changes the current lane's device, augmentation or pipeline. If the
// engine declines, the lane's Declined says why.
func (s *Session) Steer(change engine.Control) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	i := s.current()
	switch {
	case i < 0:
		return errors.New("nothing is running")
	case s.probing():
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
		if l.cancel != nil {
			l.cancel()
		} else {
			l.Phase = Dropped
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

// Close stops the session, waits for it, and frees the monitor. Snapshot still works afterwards.
func (s *Session) Close() {
	s.cancel()
	s.workers.Wait()
	s.Stop()
	s.monitor.Close()
}
