package engine

import (
	"time"

	"gpubench-tui/internal/awake"
)

// clock charges every moment of a job to one phase, but for those in which the process is suspended.
type clock struct {
	phase Phase
	since time.Time
	spent map[Phase]time.Duration
	// suspendedBefore is the process's total at the job's start.
	suspendedBefore time.Duration
}

func startClock() clock {
	return clock{phase: SettingUp, since: awake.Now(), spent: map[Phase]time.Duration{}, suspendedBefore: awake.Suspended()}
}

func (c *clock) enter(phase Phase) {
	now := awake.Now()
	c.spent[c.phase] += now.Sub(c.since)
	c.phase, c.since = phase, now
}

func (c *clock) in(phase Phase) time.Duration {
	if phase == c.phase {
		return c.spent[phase] + awake.Since(c.since)
	}
	return c.spent[phase]
}

func (c *clock) seconds() Seconds {
	s := Seconds{Setup: c.in(SettingUp).Seconds(), Train: c.in(Running).Seconds(), Eval: c.in(Evaluating).Seconds()}
	s.Total, s.Suspended = s.Setup+s.Train+s.Eval, (awake.Suspended() - c.suspendedBefore).Seconds()
	return s
}
