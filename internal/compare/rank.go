package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// Winner is the best of the ranked lanes.
type Winner struct {
	// Lane is an index.
	Lane int
	// Text says by how much, and what that holds for.
	Text string
	// Figure is what it won with, and Caveats says in a few words each why that may not hold.
	Figure  string
	Caveats []string
}

type entrant struct {
	index int
	Estimate
}

// ranking returns the lanes that have a standing and a figure, least first.
func (c *Comparison) ranking(standing Standing, figure func(Lane) Estimate) []entrant {
	var entrants []entrant
	for i, lane := range c.Lanes {
		if e := figure(lane); (lane.Stands(standing) || standing == RankedByTime && lane.timed()) && e.Known() {
			entrants = append(entrants, entrant{i, e})
		}
	}
	slices.SortStableFunc(entrants, func(a, b entrant) int { return cmp.Compare(a.Median, b.Median) })
	return entrants
}

// rank goes by the sample or token where lanes have speeds, and otherwise by the whole job, if their jobs were equally long.
func (c *Comparison) rank() {
	bySpeed := c.ranking(RankedBySpeed, func(l Lane) Estimate { return estimate(l.Runs, func(run *result.Run) float64 { return -run.Speed() }) })
	byTime := c.ranking(RankedByTime, func(l Lane) Estimate { return l.Seconds })
	bySampleCost := c.ranking(RankedBySpeed, func(l Lane) Estimate { return l.CostPerMillion })
	byRunCost := c.ranking(RankedByTime, func(l Lane) Estimate { return estimate(l.Runs, CostPerRun) })

	if len(bySpeed) > 1 {
		c.Fastest = c.fastest(bySpeed, c.Unit().Speed(-bySpeed[0].Median))
	} else if len(byTime) > 1 && c.equallyLong(byTime) {
		c.Fastest = c.fastest(byTime, text.Seconds(byTime[0].Median))
	}
	if len(c.Currencies()) > 1 {
		return
	}
	if len(bySampleCost) > 1 {
		c.Cheapest = c.cheapest(bySampleCost, "per million "+c.Unit().Plural())
	} else if len(byRunCost) > 1 && c.equallyLong(byRunCost) {
		c.Cheapest = c.cheapest(byRunCost, "per run")
	}
}

func (c *Comparison) equallyLong(entrants []entrant) bool {
	best := c.Lanes[entrants[0].index]
	return !slices.ContainsFunc(entrants, func(e entrant) bool { return lengths(c.Lanes[e.index], best) != sameAmount })
}

// fastest gives the margin over the baseline or, if that won, over the runner-up.
func (c *Comparison) fastest(entrants []entrant, figure string) *Winner {
	best, other := c.Lanes[entrants[0].index], c.Lanes[c.Baseline]
	if best.Letter == other.Letter {
		other = c.Lanes[entrants[1].index]
	}
	var margins []string
	if steady := steadySpeedUp(best, other).Ratio; !math.IsNaN(steady) {
		margins = append(margins, text.Ratio(steady)+" at steady speed")
	}
	if whole := wholeRunSpeedUp(best, other).Ratio; !math.IsNaN(whole) {
		margins = append(margins, text.Ratio(whole)+" over the whole run")
	}
	sentence := best.Title() + ", " + figure + "."
	if len(margins) > 0 {
		sentence += fmt.Sprintf(" Against %s: %s.", other.Title(), strings.Join(margins, ", "))
	}
	return c.winner(entrants, figure, sentence)
}

func (c *Comparison) cheapest(entrants []entrant, unit string) *Winner {
	best := c.Lanes[entrants[0].index]
	holdsFor := "this workload and precision"
	config := best.First().Config
	if named := stated(config.Preset, config.Precision); len(named) > 0 {
		holdsFor += " (" + strings.Join(named, ", ") + ")"
	}
	figure := best.Cost(entrants[0].Median) + " " + unit
	return c.winner(entrants, figure, fmt.Sprintf("%s, %s. That holds for %s only.", best.Title(), figure, holdsFor))
}

// winner adds the caveats to a sentence about the first entrant.
func (c *Comparison) winner(entrants []entrant, figure, sentence string) *Winner {
	w := &Winner{Lane: entrants[0].index, Text: sentence, Figure: figure}
	caveat := func(brief, whole string) { w.Caveats, w.Text = append(w.Caveats, brief), w.Text+whole }
	lead := " Its lead over " + c.Lanes[entrants[1].index].Letter + " is "
	switch doubt(entrants[0].Estimate, entrants[1].Estimate) {
	case withinNoise:
		caveat(string(withinNoise), lead+string(withinNoise)+".")
	case tooClose:
		caveat(string(tooClose), lead+string(tooClose)+", and may be noise: measure with --repeat 5.")
	}
	best := c.Lanes[entrants[0].index].First()
	if slices.ContainsFunc(entrants, func(e entrant) bool { return !sameWork(best, c.Lanes[e.index].First()) }) {
		caveat("different work", " The lanes did different work.")
	}
	if c.Lanes[entrants[0].index].ruling.kind == missedTarget {
		caveat("missed the target", " It missed the target accuracy.")
	}
	return w
}
