package report

import (
	"cmp"
	"slices"
	"strconv"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/text"
)

// mostLanesAbreast is how many lanes can be taken in side by side. More are ranked first, a row to each.
const mostLanesAbreast = 4

// ranking lists many lanes by speed, and after them those that cannot be ranked. It has no rows for a few lanes.
func ranking(c compare.Comparison) Table {
	ranked := func(l compare.Lane) bool { return l.Stands(compare.RankedBySpeed) && l.Speed.Known() }
	if len(c.Lanes) <= mostLanesAbreast || !slices.ContainsFunc(c.Lanes, ranked) {
		return Table{}
	}
	speed := func(l compare.Lane) float64 {
		if ranked(l) {
			return l.Speed.Median
		}
		return 0
	}
	lanes := slices.SortedStableFunc(slices.Values(c.Lanes), func(a, b compare.Lane) int { return cmp.Compare(speed(b), speed(a)) })
	priced := slices.ContainsFunc(lanes, func(l compare.Lane) bool { return ranked(l) && l.CostPerMillion.Known() })
	table := Table{Header: []string{"Lane", "Rank", rateTitle(c.Unit())}}
	if priced {
		table.Header = append(table.Header, "Per million")
	}
	for i, lane := range lanes {
		row := []string{text.Safe(lane.Letter + compare.Separator + lane.Label), strconv.Itoa(i + 1), text.Figure(speed(lane)), lane.Cost(lane.CostPerMillion.Median)}
		if !ranked(lane) {
			row[1], row[2], row[3] = "unranked", text.Missing, text.Missing
		}
		table.Rows = append(table.Rows, row[:len(table.Header)])
	}
	return table
}
