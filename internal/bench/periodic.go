package bench

import (
	"context"
	"time"

	"gpubench-tui/internal/result"
	"gpubench-tui/monitor"
)

const (
	sampleEvery     = 250 * time.Millisecond
	checkpointEvery = 5 * time.Second
	recentSamples   = 1200
)

func every(ctx context.Context, period time.Duration, do func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			do()
		case <-ctx.Done():
			return
		}
	}
}

func (s *Session) sample() {
	sample := s.monitor.Sample()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.busy() {
		return
	}
	s.recent = append(s.recent[max(len(s.recent)+1-recentSamples, 0):], s.moment(sample))
	for _, l := range s.lanes {
		if l.active() {
			l.readings.Add(sample, activity(l.Phase))
		}
	}
}

func (s *Session) moment(sample monitor.Sample) Moment {
	moment := Moment{Sample: sample, Lane: s.current()}
	if moment.Lane >= 0 {
		moment.Segments = len(s.lanes[moment.Lane].training.run.Segments)
	}
	if n := len(s.recent); n > 0 {
		last := s.recent[n-1]
		moment.Seconds = last.Seconds + min(max(sample.Time.Sub(last.Time), 0), 4*sampleEvery).Seconds()
	}
	return moment
}

// checkpoint keeps what the current lane has measured, in case the process is killed.
func (s *Session) checkpoint() {
	s.keeping.Lock()
	defer s.keeping.Unlock()
	var run result.Run
	s.mutex.Lock()
	if i := s.current(); i >= 0 && onClock(s.lanes[i].Phase) {
		run = s.lanes[i].result(s.options)
	}
	s.mutex.Unlock()
	if len(run.Segments) > 0 && s.options.Keep != nil {
		_ = s.options.Keep(run) // what counts is whether the final record is kept
	}
}
