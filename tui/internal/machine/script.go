package machine

import (
	"maps"
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/theme"
)

// scriptPlots is a watched script's loss and throughput, once its steps have been recognised.
func scriptPlots(run result.Run) []chart.Plot {
	if len(run.Series.Training) == 0 {
		return nil
	}
	curves := results.Curves{Runs: []results.Curve{{Run: run}}, LeastSeconds: window.Least, Empty: "nothing yet"}
	loss, throughput := curves.Loss(), curves.Throughput()
	loss.Readout = []string{theme.Strong.Render(text.Figure(number.Value(run.LastLoss)))}
	for _, name := range slices.Sorted(maps.Keys(run.Metrics)) {
		loss.Readout = append(loss.Readout, theme.Labelled(name, text.Figure(number.Value(run.Metrics[name]))))
	}
	throughput.Readout = []string{theme.Strong.Render(text.Figure(run.Speed())) + theme.Muted.Render(" "+run.Unit().Rate())}
	if cost := number.Of(run.CostPerMillion()); cost != nil {
		throughput.Readout = append(throughput.Readout, theme.Plain.Render(text.Cost(*cost, run.Currency()))+theme.Muted.Render(" per million"))
	}
	return []chart.Plot{loss, throughput}
}

// scriptFacts says how the output is read and what follows from it, most important first.
func scriptFacts(run result.Run) (facts []string) {
	if run.Form != "" {
		facts = append(facts, theme.Labelled("read from", run.Form))
	}
	if run.Steps > 0 {
		facts = append(facts, theme.Labelled("step", text.Count(run.Steps)))
	}
	if len(run.Series.Training) == 0 && run.LastLoss != nil {
		facts = append(facts, theme.Labelled("loss", text.Figure(*run.LastLoss)))
	}
	if len(run.Series.Training) == 0 && run.Steps == 0 {
		facts = append(facts, theme.Muted.Render("no steps recognised; see --metric"))
	}
	if projection := run.Projection; projection != nil && projection.Seconds != nil {
		facts = append(facts, theme.Labelled("projected", report.Projected(*projection, &run)))
	}
	return facts
}
