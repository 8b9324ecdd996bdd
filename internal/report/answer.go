package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/verdict"
)

// Answer is what a result opens with, in two lines that are safe to print. The first has the fastest and the
// cheapest lane or, of a single lane, its speed and cost. The second has the one thing to try, with commands
// and flags in backticks. A line for which the runs hold nothing is left out.
func Answer(c compare.Comparison) []string {
	return slices.DeleteFunc([]string{outcome(c), thingToTry(c)}, func(line string) bool { return line == "" })
}

func outcome(c compare.Comparison) string { return text.Safe(winnersInBrief(c)) }

func winnersInBrief(c compare.Comparison) string {
	switch {
	case len(c.Lanes) == 0:
		return ""
	case c.OfChecks():
		return checksInBrief(c)
	case len(c.Lanes) == 1 && compare.StandingOf(c.Lanes[0].First()) == compare.SegmentsCompared:
		return fastestSegment(c.Lanes[0].First())
	case len(c.Lanes) == 1:
		return laneOutcome(c.Lanes[0])
	case c.Fastest == nil && c.Cheapest == nil:
		return "No lane is the fastest: fewer than two can be ranked against each other."
	case c.Fastest != nil && c.Cheapest != nil && c.Fastest.Lane == c.Cheapest.Lane && slices.Equal(c.Fastest.Caveats, c.Cheapest.Caveats):
		both := *c.Fastest
		both.Figure += ", " + c.Cheapest.Figure
		return won(c, "Fastest and cheapest", &both)
	}
	return join(" ", won(c, "Fastest", c.Fastest), won(c, "Cheapest", c.Cheapest))
}

func won(c compare.Comparison, title string, w *compare.Winner) string {
	if w == nil {
		return ""
	}
	return fmt.Sprintf("%s: %s, %s%s.", title, c.Lanes[w.Lane].Title(), w.Figure, phrase(" (%s)", strings.Join(w.Caveats, "; ")))
}

// laneOutcome gives figures only as far as the lane's standing lets them count.
func laneOutcome(lane compare.Lane) string {
	var figure, rest string
	switch {
	case lane.Stands(compare.SpeedCompared) && lane.Speed.Known():
		figure, rest = lane.Unit().Speed(lane.Speed.Median), perMillion(lane)
	case lane.First().Watched():
		figure, rest = phrase("Watched for %s", text.Seconds(lane.Seconds.Median)), join(", ",
			phrase("%s busy", text.Percentage(lane.Median((*result.Run).UtilizationPercent))),
			phrase("at a cost of %s", lane.Cost(lane.Median(compare.CostPerRun))))
	case lane.Stands(compare.RankedByTime):
		figure, rest = text.Seconds(lane.Seconds.Median), phrase("%s per run", lane.Cost(lane.Median(compare.CostPerRun)))
	}
	if !shows(figure) {
		return ""
	}
	line := join(", ", figure+phrase(" on %s", hardware(lane.First())), rest)
	if lane.Outcome != engine.Finished {
		line += " (" + string(lane.Outcome) + ")"
	}
	return line + "."
}

// fastestSegment stands for a run that was changed on its way, and so has no one speed.
func fastestSegment(run *result.Run) string {
	fastest := slices.MaxFunc(run.Segments, func(a, b result.Segment) int { return cmp.Compare(run.SpeedIn(a), run.SpeedIn(b)) })
	speed := run.Unit().Speed(run.SpeedIn(fastest))
	if !shows(speed) {
		return ""
	}
	return fmt.Sprintf("Fastest of %d segments: %s%s.", len(run.Segments), speed, phrase(" on %s", segmentSettings(run, fastest)))
}

// thingToTry looks first at the lanes that won, since one of them is what the reader will run.
func thingToTry(c compare.Comparison) string {
	var lanes []compare.Lane
	for _, w := range []*compare.Winner{c.Cheapest, c.Fastest} {
		if w != nil {
			lanes = append(lanes, c.Lanes[w.Lane])
		}
	}
	lanes = append(lanes, c.Lanes...)
	for _, adviceOn := range []func(*result.Run) result.Finding{checkAdvice, remedy, oddGPU, doubt, verdictAdvice} {
		for _, lane := range lanes {
			advice, whose := adviceOn(telling(lane)), ""
			if len(c.Lanes) > 1 {
				whose = ", for " + lane.Letter
			}
			if advice.Next != "" {
				return text.Safe(fmt.Sprintf("Next%s%s: %s", whose, phrase(" (%s)", advice.Kind), sentence(advice.Next)))
			}
		}
	}
	return ""
}

func firstSuiting(findings []result.Finding, suits func(result.Finding) bool) result.Finding {
	if i := slices.IndexFunc(findings, suits); i >= 0 {
		return findings[i]
	}
	return result.Finding{}
}

func checkAdvice(run *result.Run) result.Finding {
	if problems := run.Problems(); len(problems) > 0 {
		return result.Finding{Kind: CheckItem(problems[0]), Next: problems[0].Next}
	}
	return result.Finding{}
}

func remedy(run *result.Run) result.Finding { return firstSuiting(run.Findings, verdict.Gainful) }
func doubt(run *result.Run) result.Finding  { return firstSuiting(run.Warnings, verdict.Gainful) }

func verdictAdvice(run *result.Run) result.Finding {
	return firstSuiting(run.Findings, func(f result.Finding) bool { return f.Next != "" })
}

func oddGPU(run *result.Run) result.Finding {
	if odd := verdict.OddGPUs(*run); len(odd) > 0 {
		return result.Finding{Next: fmt.Sprintf("Look into GPU %d: %s", odd[0].Index, odd[0].Why)}
	}
	return result.Finding{}
}
