package bench

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

var errProbing = errors.New("a comparison is under way; it takes a few seconds")

// Compare adds a probe: the job of the lane at an index, as it runs now and
// from the same seed, on another device of its host. The lane running there yields, the probe
// runs only until its speed is steady, and then the first resumes.
func (s *Session) Compare(index int, device string, threads int) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if index < 0 || index >= len(s.lanes) || len(s.lanes[index].training.run.Segments) == 0 {
		return errors.New("there is no run to compare with yet")
	}
	if s.closed.Load() {
		return errors.New("this run has been closed; start another to compare")
	}
	other := s.lanes[index]
	h := s.hosts[other.Host]
	if s.probing(h) {
		return errProbing
	}
	job := other.Job
	job.Device, job.Threads, job.Augment = device, threads, other.Setup.Config.Augment
	job.Limits, job.NoEval, job.Save, job.Writes = engine.Limits{Steady: true}, true, "", false
	job.Precision = cmp.Or(steeredPrecision(other.training.run.Segments), job.Precision)
	if device == "cpu" { // which has its own
		job.Kernels, job.Precision = "", ""
	}
	if job.Pipeline = other.Setup.Config.Pipeline; job.Pipeline != "stream" {
		job.Pipeline = "auto"
	}
	s.lanes = append(s.lanes, s.newLane(Lane{
		Letter: text.Letter(s.letters), Repeat: 1, Host: h.index, Job: job,
		ProbeOf: index, ProbeSegment: len(other.training.run.Segments) - 1,
	}))
	s.letters++
	s.paused = false
	for _, l := range s.lanes {
		if l.active() && l.Host != h.index && !l.yielding {
			l.steer(engine.Control{Resume: true})
		}
	}
	signal(h.wake)
	return nil
}

// steeredPrecision is the one that a run was last changed to, if any. It outlasts a move to the CPU.
func steeredPrecision(segments []result.Segment) string {
	for i := len(segments) - 1; i > 0; i-- {
		if now, before := segments[i], segments[i-1]; now.Device == before.Device && now.Precision != before.Precision {
			return now.Precision
		}
	}
	return ""
}

func isProbe(l *lane) bool { return l.ProbeOf >= 0 }

func (s *Session) probing(h *host) bool {
	return slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.Host == h.index && isProbe(l) && !l.over() })
}

// yield pauses a lane while a probe runs.
func (s *Session) yield(ctx context.Context, h *host, l *lane) {
	s.mutex.Lock()
	if !s.probing(h) {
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
		s.describe(ctx, h)
		s.runNext(ctx, h, isProbe)
	case <-l.task.done:
	}

	s.mutex.Lock()
	defer s.mutex.Unlock()
	l.yielding = false
	l.steer(engine.Control{Resume: !s.paused})
	if s.probing(h) { // another was asked for just as that one ended
		signal(h.wake)
	}
}
