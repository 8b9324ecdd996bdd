package tui

import (
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// comparison shows runs that have ended: the report's figures and conclusions, beside their curves.
type comparison struct {
	compare.Comparison
	curves      curves
	grid, table table
	// race is set if the runs were on several machines. Its winners then lead, since its table is long.
	race                          bool
	winners, summary, conclusions []report.Remark

	scroll scroller
	export exporter
}

func newComparison(runs []result.Run) comparison {
	v := comparison{Comparison: compare.Of(runs)}
	for i, lane := range v.Lanes {
		for _, run := range lane.Runs {
			v.curves.runs = append(v.curves.runs, curve{Run: run, letter: lane.Letter, color: i})
		}
	}
	if len(v.Lanes) == 1 {
		v.summary = report.Summary(v.Lanes[0])
	} else {
		v.grid.Table, v.table.Table = report.Grid(v.Comparison), report.Lanes(v.Comparison)
	}
	v.race = slices.ContainsFunc(runs, func(run result.Run) bool { return run.Name != runs[0].Name })
	if v.race {
		v.winners = report.Winners(v.Comparison)
	} else {
		v.conclusions = report.Winners(v.Comparison)
	}
	// Errors are shown first, and with their own line breaks.
	isError := func(r report.Remark) bool { return r.Title == "Error" }
	v.conclusions = append(v.conclusions, slices.DeleteFunc(report.Reservations(v.Comparison), isError)...)
	return v
}

// keys adds its own to a screen's, or takes them all while a file is being named.
func (v *comparison) keys(shown bool, others keys.Table) keys.Table {
	if table := v.export.keys(); table != nil {
		return table
	}
	sideways := func(by int) {
		v.grid.move(by)
		v.table.move(by)
	}
	return append(others,
		keys.Binding{
			Keys: "e", Hint: "export", Help: exportHelp, Off: !shown || len(v.Lanes) == 0,
			Do: keys.Call(func() { v.export.open(v.Comparison) }),
		},
		v.scroll.binding().Unless(!shown),
		keys.Horizontal("lanes", "Other lanes, when there are more than fit", sideways).Unless(!shown || v.grid.hidden+v.table.hidden == 0),
	)
}

func (v *comparison) update(msg tea.Msg) { v.export.update(msg) }

// draw puts the charts beside or below the text, where they have room. The headlines lead the text.
func (v *comparison) draw(c canvas.Canvas, logLoss bool, headlines ...theme.Line) {
	v.export.draw(&c)
	v.curves.logLoss = logLoss
	plotted := slices.ContainsFunc(v.curves.runs, func(run curve) bool { return len(run.Series.Training) > 0 })
	const leastText, leastChart, margins = 68, 42, 4
	width := max(leastText, v.table.width()+margins, c.Width/2)
	if plotted && c.Width-width >= leastChart {
		v.drawCurves(c.CutRight(c.Width - width))
		plotted = false
	}
	lines := v.lines(c.Width-margins, headlines)
	if spare := c.Height - len(lines) - 2; plotted && spare > chartHeight {
		v.drawCurves(c.CutBottom(spare))
	}

	frame, heading := theme.Frame, theme.Line(nil)
	if slices.ContainsFunc(v.curves.runs, func(run curve) bool { return run.Error != nil }) {
		frame = theme.Bad
	}
	if len(v.Lanes) > 0 {
		heading = theme.Line{theme.Muted.Of(report.Heading(v.Comparison))}
	}
	v.scroll.draw(c.StyledPanel(frame, "Result", heading), 1, lines)
}

func (v *comparison) drawCurves(c canvas.Canvas) {
	loss, throughput := v.curves.loss(), v.curves.throughput()
	if c.Height < 3*chartHeight && c.Width >= 2*chartWidth {
		halves := c.Columns(1, 1)
		loss.Draw(halves[0])
		throughput.Draw(halves[1])
		return
	}
	stack(c, 2*chartHeight-2, pane{4, loss.Draw}, pane{3, throughput.Draw}, pane{3, v.curves.accuracy().Draw})
}

func (v *comparison) lines(width int, headlines []theme.Line) []theme.Line {
	if len(v.Lanes) == 0 {
		return canvas.Wrap(width, theme.Muted.Of("The run was stopped before it began."))
	}
	var failures []theme.Line
	for i, run := range v.curves.runs {
		said := func(other curve) bool {
			return other.Error != nil && *other.Error == *run.Error && other.Name == run.Name
		}
		if run.Error != nil && !slices.ContainsFunc(v.curves.runs[:i], said) {
			failures = append(failures, failure(run, v.race)...)
		}
	}
	var lines []theme.Line
	for _, block := range [][]theme.Line{
		wrapAll(width, failures), wrapAll(width, headlines), remarkLines(width, v.winners),
		v.grid.lines(width, func(int) theme.Style { return theme.Plain }), v.speedBars(width), v.table.lines(width, theme.Lane),
		remarkLines(width, v.summary), remarkLines(width, v.conclusions),
	} {
		if len(lines) > 0 && len(block) > 0 {
			lines = append(lines, nil)
		}
		lines = append(lines, block...)
	}
	return lines
}

// speedBars is the comparison at a glance.
func (v *comparison) speedBars(width int) []theme.Line {
	compared := func(lane compare.Lane) bool { return lane.Stands(compare.SpeedCompared) && lane.Speed.Known() }
	fastest, labels, known := 0.0, 0, 0
	for _, lane := range v.Lanes {
		if compared(lane) {
			fastest, labels, known = max(fastest, lane.Speed.Median), max(labels, canvas.TextWidth(lane.Label)), known+1
		}
	}
	const figuresWidth, costWidth, leastBar = 21, 21, 8
	room := width - len(last(v.Lanes).Letter) - 1 - labels - 2 - figuresWidth
	costs := v.Cheapest != nil && room-costWidth >= leastBar
	if costs {
		room -= costWidth
	}
	if known < 2 || room < leastBar {
		return nil
	}
	var lines []theme.Line
	for i, lane := range v.Lanes {
		if !compared(lane) {
			continue
		}
		ratio := ""
		if !math.IsNaN(lane.Steady.Ratio) {
			ratio = text.Ratio(lane.Steady.Ratio)
		}
		var cost theme.Line
		if costs && lane.CostPerMillion.Known() {
			cost = theme.Line{theme.Plain.Of(pad(text.Money(lane.CostPerMillion.Median), -9)), theme.Muted.Of(" per million")}
		}
		lines = append(lines, slices.Concat(
			theme.Line{theme.Lane(i).Bolder().Of(pad(lane.Letter, len(last(v.Lanes).Letter)+1)), theme.Plain.Of(pad(lane.Label, labels+2))},
			chart.Bar(lane.Speed.Median/fastest, room, theme.Lane(i)),
			theme.Line{theme.Plain.Of(pad(text.Figure(lane.Speed.Median), -10)), theme.Muted.Of("/s"), theme.Strong.Of(pad(ratio, -9))},
			cost,
		))
	}
	return lines
}

var remarkStyles = map[string]theme.Style{
	"Fastest": theme.Good.Bolder(), "Cheapest": theme.Good.Bolder(), "Finding": theme.Accent,
	"Warning": theme.Warning.Bolder(), "Throughput": theme.Strong,
}

// remarkLines hangs each text beside its title.
func remarkLines(width int, remarks []report.Remark) []theme.Line {
	titles := 0
	for _, remark := range remarks {
		titles = max(titles, len(remark.Title)+columnGap)
	}
	var lines []theme.Line
	for _, remark := range remarks {
		title, style := theme.Muted.Of(pad(remark.Title, titles)), theme.Plain
		if own, special := remarkStyles[remark.Title]; special {
			title.Style = own
			style.Bold = own == theme.Strong
		}
		for _, line := range canvas.Wrap(width-titles, style.Of(remark.Text)) {
			lines = append(lines, append(theme.Line{title}, line...))
			title.Text = strings.Repeat(" ", titles)
		}
	}
	return lines
}
