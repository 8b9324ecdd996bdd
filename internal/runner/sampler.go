package runner

import (
	"time"

	"gpubench-tui/internal/awake"
	"gpubench-tui/monitor"
)

// Sampler takes a monitor's samples, and tells which follow a suspension of this process.
type Sampler struct {
	monitor   *monitor.Monitor
	suspended time.Duration // in all, at the last sample
}

// NewSampler counts suspensions from now on, while they are tracked.
func NewSampler(m *monitor.Monitor) *Sampler { return &Sampler{m, awake.Suspended()} }

// Next returns a sample, and how long the process was suspended since the one before.
func (s *Sampler) Next() (monitor.Sample, time.Duration) {
	for earlier := s.suspended; ; {
		s.suspended = awake.Suspended()
		if sample := s.monitor.Sample(); awake.Suspended() == s.suspended { // else its readings are from both sides of one
			return sample, s.suspended - earlier
		}
	}
}
