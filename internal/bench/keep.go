package bench

import (
	"cmp"
	"context"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
)

const checkpointEvery = 5 * time.Second

func (s *Session) checkpoints(ctx context.Context) {
	for ticks := time.Tick(checkpointEvery); ; {
		select {
		case <-ticks:
			s.checkpoint()
		case <-ctx.Done():
			return
		}
	}
}

// checkpoint keeps what the running lanes have measured, in case the process is killed.
func (s *Session) checkpoint() {
	if s.options.Keep == nil {
		return
	}
	s.keeping.Lock()
	defer s.keeping.Unlock()
	var runs []result.Run
	s.mutex.Lock()
	for _, l := range s.lanes {
		if runner.OnClock(l.Phase) && len(l.training.run.Segments) > 0 {
			runs = append(runs, l.result())
		}
	}
	s.mutex.Unlock()
	for _, run := range runs {
		_ = s.options.Keep(run) // what counts is whether the final record is kept
	}
}

// end keeps the run first, so that a lane that has Ended is in history.
func (s *Session) end(l *lane) {
	s.keeping.Lock()
	defer s.keeping.Unlock()
	s.mutex.Lock()
	run := l.result()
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
