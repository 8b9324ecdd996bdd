package bench

import (
	"errors"
	"slices"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
)

var errProbing = errors.New("a comparison is under way; it takes a few seconds")

// Compare adds a probe: the job of the lane at an index, as it runs now and
// from the same seed, on another device. The running lane yields, the probe
// runs only until its speed is steady, and then the first resumes.
func (s *Session) Compare(index int, device string, threads int) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.probing() {
		return errProbing
	}
	if index < 0 || index >= len(s.lanes) || len(s.lanes[index].training.run.Segments) == 0 {
		return errors.New("there is no run to compare with yet")
	}
	other := s.lanes[index]
	job := other.Job
	job.Device, job.Threads, job.Augment = device, threads, other.Setup.Config.Augment
	job.Limits, job.NoEval, job.Save = engine.Limits{Steady: true}, true, ""
	if device == "cpu" { // which has its own
		job.Kernels, job.Precision = "", ""
	}
	if job.Pipeline = other.Setup.Config.Pipeline; job.Pipeline != "stream" {
		job.Pipeline = "auto"
	}
	s.lanes = append(s.lanes, newLane(Lane{
		Letter: text.Letter(s.letters), Repeat: 1, Job: job, ProbeOf: index, ProbeSegment: len(other.training.run.Segments) - 1,
	}))
	s.letters++
	s.paused = false
	signal(s.wake)
	return nil
}

func (s *Session) probing() bool {
	return slices.ContainsFunc(s.lanes, func(l *lane) bool {
		return l.ProbeOf >= 0 && l.Phase != engine.Ended && l.Phase != Dropped
	})
}
