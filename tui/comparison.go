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
	curves               curves
	table                report.Table
	summary, conclusions []report.Remark

	scroll scroller
	// firstColumn is the first lane in view, and hiddenColumns how many had no room when last drawn.
	firstColumn, hiddenColumns int
	export                     exporter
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
		v.table = report.Lanes(v.Comparison)
	}
	// Errors are shown first, and with their own line breaks.
	v.conclusions = slices.DeleteFunc(report.Conclusions(v.Comparison), func(r report.Remark) bool { return r.Title == "Error" })
	return v
}

// keys adds its own to a screen's, or takes them all while a file is being named.
func (v *comparison) keys(shown bool, others keys.Table) keys.Table {
	if table := v.export.keys(); table != nil {
		return table
	}
	sideways := func(by int) { v.firstColumn = clamp(v.firstColumn+by, v.hiddenColumns) }
	return append(others,
		keys.Binding{
			Keys: "e", Hint: "export", Help: exportHelp, Off: !shown || len(v.Lanes) == 0,
			Do: keys.Call(func() { v.export.open(v.Comparison) }),
		},
		v.scroll.binding().Unless(!shown),
		keys.Horizontal("lanes", "Other lanes, when there are more than fit", sideways).Unless(!shown || v.hiddenColumns == 0),
	)
}

func (v *comparison) update(msg tea.Msg) { v.export.update(msg) }

// draw puts the charts beside or below the text, where they have room. The headlines lead the text.
func (v *comparison) draw(c canvas.Canvas, logLoss bool, headlines ...theme.Line) {
	v.export.draw(&c)
	v.curves.logLoss = logLoss
	plotted := slices.ContainsFunc(v.curves.runs, func(run curve) bool { return len(run.Series.Training) > 0 })
	const leastText, leastChart, margins = 68, 42, 4
	width := max(leastText, v.tableWidth()+margins, c.Width/2)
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
	several := slices.ContainsFunc(v.curves.runs, func(run curve) bool { return run.Name != v.curves.runs[0].Name })
	for i, run := range v.curves.runs {
		said := func(other curve) bool {
			return other.Error != nil && *other.Error == *run.Error && other.Name == run.Name
		}
		if run.Error != nil && !slices.ContainsFunc(v.curves.runs[:i], said) {
			failures = append(failures, failure(run, several)...)
		}
	}
	winners := 0 // of a race, who come first, since its table is long
	for several && winners < len(v.conclusions) && slices.Contains([]string{"Fastest", "Cheapest"}, v.conclusions[winners].Title) {
		winners++
	}
	var lines []theme.Line
	for _, block := range [][]theme.Line{
		wrapAll(width, failures), wrapAll(width, headlines), remarkLines(width, v.conclusions[:winners]), v.speedBars(width),
		v.tableLines(width), remarkLines(width, v.summary), remarkLines(width, v.conclusions[winners:]),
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
	fastest, labels, known := 0.0, 0, 0
	for _, lane := range v.Lanes {
		if lane.Speed.Known() {
			fastest, labels, known = max(fastest, lane.Speed.Median), max(labels, canvas.TextWidth(lane.Label)), known+1
		}
	}
	const figuresWidth, costWidth, leastBar = 20, 21, 8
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
		if !lane.Speed.Known() {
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
			theme.Line{theme.Plain.Of(pad(text.Figure(lane.Speed.Median), -10)), theme.Muted.Of("/s"), theme.Strong.Of(pad(ratio, -8))},
			cost,
		))
	}
	return lines
}

const (
	columnGap = 2
	// A cell wraps rather than be wider than this.
	widestCell = 20
)

func (v *comparison) columnWidths() []int {
	widths := make([]int, len(v.table.Header))
	for _, row := range append([][]string{v.table.Header}, v.table.Rows...) {
		for i, cell := range row {
			widths[i] = min(max(widths[i], canvas.TextWidth(cell)), widestCell)
		}
	}
	return widths
}

func (v *comparison) tableWidth() int {
	total := 0
	for _, width := range v.columnWidths() {
		total += width + columnGap
	}
	return total - columnGap
}

// tableLines has as many lanes as fit, in columns.
func (v *comparison) tableLines(width int) []theme.Line {
	widths := v.columnWidths()
	if len(widths) < 2 {
		return nil
	}
	lanes, room := len(widths)-1, width-widths[0]
	cellWidth := min(slices.Max(widths[1:]), max(room/lanes-columnGap, 12), room-columnGap)
	count := max(min(room/max(cellWidth+columnGap, 1), lanes), 1)
	v.hiddenColumns = lanes - count
	v.firstColumn = min(v.firstColumn, v.hiddenColumns)

	var lines []theme.Line
	for y, row := range append([][]string{v.table.Header}, v.table.Rows...) {
		block := []theme.Line{{theme.Muted.Of(row[0])}}
		for i := range count {
			lane, style := v.firstColumn+i, theme.Plain
			if y == 0 {
				style = theme.Lane(lane).Bolder()
			} else if row[0] == "" {
				style = theme.Muted
			}
			for n, part := range canvas.Wrap(cellWidth, style.Of(row[1+lane])) {
				if n == len(block) {
					block = append(block, nil)
				}
				end := widths[0] + (i+1)*(cellWidth+columnGap)
				block[n] = slices.Concat(block[n], theme.Line{theme.Plain.Of(pad("", end-canvas.Width(block[n]...)-canvas.Width(part...)))}, part)
			}
		}
		lines = append(lines, block...)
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
