package engine

import "time"

// clock charges every moment of a job to one phase.
type clock struct {
	phase Phase
	since time.Time
	spent map[Phase]time.Duration
}

func startClock() clock {
	return clock{phase: SettingUp, since: time.Now(), spent: map[Phase]time.Duration{}}
}

func (c *clock) enter(phase Phase) {
	now := time.Now()
	c.spent[c.phase] += now.Sub(c.since)
	c.phase, c.since = phase, now
}

func (c *clock) in(phase Phase) time.Duration {
	if phase == c.phase {
		return c.spent[phase] + time.Since(c.since)
	}
	return c.spent[phase]
}

func (c *clock) seconds() Seconds {
	s := Seconds{Setup: c.in(SettingUp).Seconds(), Train: c.in(Running).Seconds(), Eval: c.in(Evaluating).Seconds()}
	s.Total = s.Setup + s.Train + s.Eval
	return s
}
