package live

import (
	"slices"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// leastSeconds is how long a speed must have been measured for a ratio to be worth showing.
const leastSeconds = 0.5

// ratios compares the lane in focus with its segment before, and with its probe or its baseline.
func (l *Screen) ratios() []string {
	var lines []string
	index := l.subject()
	run := l.curveOf(index)
	if compare.StandingOf(&run.Run) == compare.Unranked {
		return nil
	}
	if n := len(run.Segments); n > 1 && min(run.Segments[n-1].Seconds, run.Segments[n-2].Seconds) >= leastSeconds {
		now, before := run.Segments[n-1], run.Segments[n-2]
		if number.Value(now.SamplesPerSecond) < number.Value(before.SamplesPerSecond) {
			now, before = before, now
		}
		lines = append(lines, run.Badge()+" is "+speedRatio(now, before)+
			theme.Plain.Render(" as fast with "+results.Difference(now, before)+" as with "+results.Difference(before, now)+"."))
	}
	for i, lane := range slices.Backward(l.state.Lanes) {
		if lane.ProbeOf == index && lane.Run.Error == nil && lane.Phase != bench.Dropped {
			if line := l.probeRatio(i); lane.ProbeSegment == len(run.Segments)-1 {
				return slices.Insert(lines, 0, line)
			}
			break
		}
	}
	if i := l.baselineOf(index); l.state.Busy && i >= 0 && l.measured(index) {
		other := l.curveOf(i)
		lines = append(lines, faster(run, run.Segments[0], other, other.Segments[0]))
	}
	return lines
}

// measured says whether a lane has one speed to compare.
func (l *Screen) measured(index int) bool {
	run := &l.state.Lanes[index].Run
	return compare.StandingOf(run) >= compare.SpeedCompared && len(run.Segments) == 1 && run.Segments[0].Seconds >= leastSeconds
}

// alike says whether two lanes count the same thing.
func (l *Screen) alike(a, b int) bool {
	return l.state.Lanes[a].Run.Unit() == l.state.Lanes[b].Run.Unit()
}

// baselineOf returns the measured lane that one is held against, or -1: the latest repeat
// of its job on the first other host that has any, or else its own host's first job.
func (l *Screen) baselineOf(index int) int {
	lanes := l.state.Lanes
	own := l.lanesOn(lanes[index].Host)
	for host := range l.state.Hosts {
		if host == lanes[index].Host {
			continue
		}
		others := l.lanesOn(host)
		job := lanes[others[slices.Index(own, index)]].Letter
		for _, i := range slices.Backward(others) {
			if lanes[i].Letter == job && l.measured(i) {
				return i
			}
		}
	}
	if first := own[0]; lanes[first].Letter != lanes[index].Letter && l.measured(first) && l.alike(first, index) {
		return first
	}
	return -1
}

func (l *Screen) probeRatio(index int) string {
	lane := l.state.Lanes[index]
	probe, run := l.curveOf(index), l.curveOf(lane.ProbeOf)
	if lane.Phase != engine.Ended {
		return "Measuring " + probe.Badge() + " until its speed is steady…"
	}
	if compare.StandingOf(&lane.Run) == compare.Unranked {
		return probe.Badge() + " was stopped before its speed was steady."
	}
	line := faster(run, run.Segments[lane.ProbeSegment], probe, pick.Last(probe.Segments))
	if lane.ProjectedSeconds != nil {
		line += " " + probe.Badge() + " would take " + text.Seconds(*lane.ProjectedSeconds) + " for this run " + theme.Muted.Render("(projected)") + "."
	}
	return line
}

// faster puts the faster of two first, and names their hosts if those differ. Of a steered run it takes the last segment.
func faster(a results.Curve, inA result.Segment, b results.Curve, inB result.Segment) string {
	if number.Value(inA.SamplesPerSecond) < number.Value(inB.SamplesPerSecond) {
		return faster(b, inB, a, inA)
	}
	which := func(run results.Curve) (name string) {
		if len(run.Segments) > 1 {
			name = "'s last segment"
		}
		if a.Name != b.Name {
			name += " on " + words.ShortHost(run.Name)
		}
		return name
	}
	return a.Badge() + theme.Plain.Render(which(a)+" is ") + speedRatio(inA, inB) + " as fast as " + b.Badge() + theme.Plain.Render(which(b)+".")
}

func speedRatio(of, to result.Segment) string {
	return theme.Strong.Render(text.Ratio(number.Value(of.SamplesPerSecond) / number.Value(to.SamplesPerSecond)))
}
