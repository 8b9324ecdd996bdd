package report

import (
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
	var lines []string
	for _, line := range []string{outcome(c), thingToTry(c)} {
		if line != "" {
			lines = append(lines, text.Safe(line))
		}
	}
	return lines
}

func outcome(c compare.Comparison) string {
	switch {
	case len(c.Lanes) == 0:
		return ""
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
	var figure, cost string
	switch {
	case lane.Stands(compare.SpeedCompared) && lane.Speed.Known():
		figure, cost = text.Unit(lane.Speed.Median, "samples/s"), phrase("%s per million samples", lane.Cost(lane.CostPerMillion.Median))
	case lane.Stands(compare.RankedByTime):
		figure, cost = text.Seconds(lane.Seconds.Median), phrase("%s per run", lane.Cost(lane.Median(compare.CostPerRun)))
	}
	if !shows(figure) {
		return ""
	}
	line := join(", ", figure+phrase(" on %s", hardware(lane.First())), cost)
	if lane.Outcome != engine.Finished {
		line += " (" + string(lane.Outcome) + ")"
	}
	return line + "."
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
	for _, adviceOn := range []func(*result.Run) string{remedy, oddGPU, doubt, verdictAdvice} {
		for _, lane := range lanes {
			if advice := adviceOn(lane.First()); advice != "" && len(c.Lanes) > 1 {
				return fmt.Sprintf("Next, for %s: %s", lane.Letter, sentence(advice))
			} else if advice != "" {
				return nextStep + sentence(advice)
			}
		}
	}
	return ""
}

func firstAdvice(findings []result.Finding, suits func(result.Finding) bool) string {
	if i := slices.IndexFunc(findings, suits); i >= 0 {
		return findings[i].Next
	}
	return ""
}

func remedy(run *result.Run) string { return firstAdvice(run.Findings, verdict.Gainful) }
func doubt(run *result.Run) string  { return firstAdvice(run.Warnings, verdict.Gainful) }

func verdictAdvice(run *result.Run) string {
	return firstAdvice(run.Findings, func(f result.Finding) bool { return f.Next != "" })
}

func oddGPU(run *result.Run) string {
	if odd := verdict.OddGPUs(*run); len(odd) > 0 {
		return fmt.Sprintf("Look into GPU %d: %s", odd[0].Index, odd[0].Why)
	}
	return ""
}
