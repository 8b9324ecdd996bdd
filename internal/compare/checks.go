package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
)

// OfChecks says whether every lane is a check of a machine. A report then shows their items.
func (c Comparison) OfChecks() bool {
	return len(c.Lanes) > 0 && !slices.ContainsFunc(c.Lanes, func(l Lane) bool { return !l.First().Checked() })
}

// rankChecks ranks the machines that passed by their TFLOP/s, if all were measured in one way.
func (c *Comparison) rankChecks() {
	var passed []int
	var methods text.Groups
	rate := func(lane int) float64 { teraFLOPs, _ := c.Lanes[lane].First().TeraFLOPs(); return teraFLOPs }
	cost := func(lane int) float64 { return number.Value(costOf(c.Lanes[lane].First()).PerTeraFLOPsHour) }
	for i, lane := range c.Lanes {
		if teraFLOPs, method := lane.First().TeraFLOPs(); lane.First().HasPassed() && teraFLOPs > 0 {
			passed = append(passed, i)
			methods.Add(cmp.Or(method, "several methods"), lane.Letter)
		}
	}
	if len(methods) > 1 {
		var each []string
		for _, group := range methods {
			each = append(each, fmt.Sprintf("%s on %s", group.Key, text.List(group.Members, 8)))
		}
		c.Notes = append(c.Notes, Note{"different-methods", "Products were not measured alike (" + strings.Join(each, "; ") +
			"), so no machine is ranked. With cuBLASLt on every GPU machine, they are."})
		return
	}
	if len(passed) > 1 {
		order := slices.SortedStableFunc(slices.Values(passed), func(a, b int) int { return cmp.Compare(rate(b), rate(a)) })
		c.Fastest = c.checkWinner(order, rate, text.Unit(rate(order[0]), "TFLOP/s"))
	}
	priced := slices.DeleteFunc(passed, func(lane int) bool { return math.IsNaN(cost(lane)) })
	if len(priced) > 1 && len(c.Currencies()) < 2 {
		order := slices.SortedStableFunc(slices.Values(priced), func(a, b int) int { return cmp.Compare(cost(a), cost(b)) })
		c.Cheapest = c.checkWinner(order, cost, c.Lanes[order[0]].Cost(cost(order[0]))+" per TFLOP/s-hour")
	}
}

// checkWinner takes the lanes with the best first.
func (c *Comparison) checkWinner(order []int, value func(lane int) float64, figure string) *Winner {
	lane := order[0]
	w := &Winner{Lane: lane, Figure: figure, Text: fmt.Sprintf("%s, at %s, of the machines that passed.", c.Lanes[lane].Title(), figure)}
	if slices.ContainsFunc(c.Lanes, func(l Lane) bool { return !l.First().HasPassed() }) {
		w.Caveats = []string{"of those that passed"}
	}
	if near(value(lane), value(order[1]), closeShare) {
		w.Caveats = append(w.Caveats, string(tooClose))
		w.Text += fmt.Sprintf(" Its lead over %s is %s.", c.Lanes[order[1]].Letter, tooClose)
	}
	return w
}
