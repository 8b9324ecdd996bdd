package compare

import (
	"math"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
)

// Standing says how far a run may be held against others. Each allows all that the lower ones do.
// Every ratio, winner, grid, bar and check goes by it, in the reports and in the console.
type Standing int

const (
	// Unranked has no ratio.
	Unranked Standing = iota
	// SegmentsCompared has no one speed, but each of its segments' speeds may be compared.
	SegmentsCompared
	// SpeedCompared has a steady speed-up, but cannot be the fastest or the cheapest.
	SpeedCompared
	// RankedBySpeed can win by its steady speed, and by its cost per sample.
	RankedBySpeed
	// RankedByTime did a whole job, so its total time and its cost per run count too.
	RankedByTime
)

// StandingOf is a run's standing. A run under way has the standing of a stopped one.
func StandingOf(run *result.Run) Standing { return judge(run).standing }

// A ruling is a standing with its reason, which is empty for RankedByTime.
type ruling struct {
	standing Standing
	// kind is that of the note that gives the reason.
	kind, reason string
}

const missedTarget = "missed-target"

func judge(run *result.Run) ruling {
	outcome := run.Outcome()
	r := ruling{kind: "not-whole", reason: "not a whole run (" + string(outcome) + ")"}
	switch {
	case run.Checked():
		return ruling{Unranked, "check", "it is a check of a machine, and no job"}
	case outcome == engine.Failed || outcome == engine.Diverged, outcome == engine.Stopped && run.Probe:
		return r
	case run.LostGPU():
		return ruling{Unranked, "lost-gpu", "the driver lost its GPU"}
	case len(run.Segments) > 1:
		r.standing = SegmentsCompared
		return r
	case outcome == engine.Stopped && run.Watched(): // a sample of a long job is what a watch is for
		r.standing = RankedBySpeed
	case outcome == engine.Stopped:
		r.standing = SpeedCompared
	case run.Probe:
		r = ruling{RankedBySpeed, "probe", "it ran only until its speed was steady"}
	case run.Attached || watchedNoProgram(run):
		r = ruling{RankedBySpeed, "part-watched", "no job was watched from its start"}
	case run.Watched() && run.Seconds.Suspended > 0: // the program's timers and transfers went on, off the clock
		r = ruling{RankedBySpeed, "part-watched", "it was suspended for part of its time"}
	case run.TargetAccuracy != nil && run.SecondsToAccuracy == nil:
		r = ruling{RankedBySpeed, missedTarget, "it missed the target accuracy"}
	default:
		return ruling{standing: RankedByTime}
	}
	if math.IsNaN(run.Speed()) {
		r.standing = Unranked
	}
	return r
}

// watchedNoProgram says whether a watch was of the machine alone. A record with no version may just have left the program out.
func watchedNoProgram(run *result.Run) bool {
	return run.Watched() && run.Config.Preset == "" && run.Version != ""
}

// judgeRepeats gives a lane the lowest standing of its repeats.
func judgeRepeats(runs []result.Run) ruling {
	lowest := ruling{standing: RankedByTime}
	for i := range runs {
		if r := judge(&runs[i]); r.standing < lowest.standing {
			lowest = r
		}
	}
	return lowest
}

var consequences = map[Standing]string{
	Unranked:         "so it is not ranked.",
	SegmentsCompared: "so only its segments' speeds are compared.",
	SpeedCompared:    "so its steady speed is compared, but it cannot be the fastest or the cheapest.",
	RankedBySpeed:    "so it is ranked by its steady speed, and not by its time.",
}

// standingNotes says why each lane that is not ranked by time is not.
func (c *Comparison) standingNotes(notes []Note) []Note {
	said := map[ruling]bool{{standing: RankedByTime}: true}
	for _, lane := range c.Lanes {
		if r := lane.ruling; !said[r] {
			said[r] = true
			sentence := strings.ToUpper(r.reason[:1]) + r.reason[1:] + ", " + consequences[r.standing]
			notes = c.noteOn(notes, r.kind, sentence, func(l Lane) bool { return l.ruling == r })
		}
	}
	return notes
}
