package progress

import "slices"

// mostCounters bounds the loops that are followed. Past it, the one that has advanced least makes way.
const mostCounters = 64

// counters is the loops of a script, in the order in which they began.
type counters struct {
	all    []*counter
	byName map[string]*counter
}

func (cs *counters) find(u update, seconds float64) (c *counter, isNew bool) {
	if c = cs.byName[u.counter]; c != nil {
		return c, false
	}
	if len(cs.all) == mostCounters {
		least := slices.MinFunc(cs.all, func(a, b *counter) int { return a.advances - b.advances })
		cs.all = slices.DeleteFunc(cs.all, func(c *counter) bool { return c == least })
		delete(cs.byName, least.name)
	}
	c = newCounter(u, seconds)
	cs.all, cs.byName[u.counter] = append(cs.all, c), c
	return c, true
}

// choose returns the loop that counts the steps of training, or nil if none surely does: the one with the most
// updates among those that say so, or else a bar with no such sign that takes up most of the time.
func (cs *counters) choose(batch int, now float64) *counter {
	var sure, likely *counter
	var unsureSeconds float64
	for _, c := range cs.all {
		unit := c.unit(batch)
		switch {
		case c.form == formMetric:
			return c
		case unit != steps && unit != samples, c.before+c.count == 0, cs.encloses(c):
		case c.training:
			if sure == nil || c.advances > sure.advances {
				sure = c
			}
		default:
			if unsureSeconds += c.busySeconds(); likely == nil || c.busySeconds() > likely.busySeconds() {
				likely = c
			}
		}
	}
	if sure != nil || likely == nil {
		return sure
	}
	const leastShare, grace = 2.0 / 3, 10
	if idle := now - likely.latest; likely.busySeconds() < leastShare*unsureSeconds || idle > grace+likely.latest-likely.began || likely.lossesSince > 2 {
		return nil // it was one job among others, or training came after it
	}
	return likely
}

// encloses says whether a loop counts epochs, since another has made a pass for each of its steps.
func (cs *counters) encloses(outer *counter) bool {
	done := outer.done(false)
	return slices.ContainsFunc(cs.all, func(inner *counter) bool {
		return inner != outer && inner.began >= outer.began && float64(inner.passes) >= done && inner.done(false) > done
	})
}

func (c *counter) busySeconds() (seconds float64) {
	for _, s := range c.timing.all() {
		seconds += s.timed.seconds
	}
	return seconds
}
