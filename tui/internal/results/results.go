// Package results shows runs, for Live and History alike: their curves, their ranking and, once they have ended, their report.
package results

import (
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/report"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/theme"
)

// Report shows runs that have ended: the answer, the figures and the conclusions, beside the curves.
type Report struct {
	compare.Comparison
	Curves Curves

	grid, table figures
	// race is set if the runs were on several machines.
	race bool
	// underWay is set for checks that have not ended.
	underWay             bool
	answer               []string
	summary, conclusions []report.Remark

	ranking Ranking
	// detailed shows all the figures of many lanes, in place of their ranking.
	detailed bool
	scroll   layout.Scroller
	export   exporter
}

// NewReport may be called in a command.
func NewReport(runs []result.Run) Report {
	r := Report{Comparison: compare.Of(runs)}
	speeds := make([]float64, len(r.Lanes))
	for i, lane := range r.Lanes {
		for _, run := range lane.Runs {
			r.Curves.Runs = append(r.Curves.Runs, Curve{Run: run, Letter: lane.Letter, Color: i})
		}
		if speeds[i] = math.NaN(); lane.Stands(compare.RankedBySpeed) {
			speeds[i] = lane.Speed.Median
		}
	}
	if r.ranking.Sort(speeds); len(r.Lanes) == 0 {
		return r
	}
	switch {
	case r.OfChecks():
		r.table.Table = report.CheckTable(r.Comparison)
	case len(r.Lanes) == 1:
		r.summary = report.Summary(r.Lanes[0])
	default:
		r.grid.Table, r.table.Table = report.Grid(r.Comparison), report.Lanes(r.Comparison)
	}
	r.race = slices.ContainsFunc(runs, func(run result.Run) bool { return run.Name != runs[0].Name })
	r.answer, r.ranking.Cursor = report.Answer(r.Comparison), r.ranking.order[0]
	// Errors are shown first, and with their own line breaks.
	isError := func(remark report.Remark) bool { return remark.Title == "Error" }
	r.conclusions = append(report.Winners(r.Comparison), slices.DeleteFunc(report.Reservations(r.Comparison), isError)...)
	return r
}

func (r *Report) hasRanking() bool   { return len(r.Lanes) > FewLanes && !r.OfChecks() }
func (r *Report) showsRanking() bool { return r.hasRanking() && !r.detailed }

// Keys adds its own to a screen's, or takes them all while a file is being named.
func (r *Report) Keys(shown bool, others keys.Table) keys.Table {
	if table := r.export.Keys(); table != nil {
		return table
	}
	sideways := func(by int) {
		r.grid.move(by)
		r.table.move(by)
	}
	hint, ranked := "ranking", r.showsRanking()
	if ranked {
		hint = "details"
	}
	return slices.Concat(
		r.ranking.Keys(!shown || !ranked, "In a ranking, choose the lane to chart", func() {}),
		keys.Table{keys.On("t", hint, "Turn from a ranking to all the figures, or back", keys.Toggle(&r.detailed)).Unless(!shown || !r.hasRanking())},
		others,
		keys.Table{
			keys.On("e", "export", ExportHelp, keys.Call(r.Export)).Unless(!shown || len(r.Lanes) == 0 || r.underWay),
			r.scroll.Key().Unless(!shown || ranked),
			keys.Horizontal("lanes", "Other lanes, when there are more than fit", sideways).Unless(!shown || ranked || r.grid.hidden+r.table.hidden == 0),
		})
}

// Export asks for a file to write the report to.
func (r *Report) Export() { r.export.open(r.Comparison) }

// Update takes every message but keys.
func (r *Report) Update(msg tea.Msg) { r.export.Update(msg) }

// Show puts the charts beside or below the text, where they have room. The headlines follow the answer.
func (r *Report) Show(headlines ...string) layout.View {
	return func(width, height int) string {
		body := func(width, height int) string { return r.figuresAndCharts(width, height, headlines) }
		if r.showsRanking() {
			body = r.ranked
		}
		return layout.Rows(layout.Share(1, body), r.export.part(width))(width, height)
	}
}

func (r *Report) ranked(width, height int) string {
	answer := layout.Wrap(width-2, r.answerLines())
	table := r.ranking.Show(r.curveOf, r.charts, r.columns()...)
	rows := min(layout.Height(answer), height/4)
	return layout.Rows(layout.Lines(answer, rows), r.ranking.Part(height-rows, "Result", table, r.heading()), layout.Share(1, r.Charts))(width, height)
}

func (r *Report) curveOf(lane int) Curve { return Curve{Letter: r.Lanes[lane].Letter, Color: lane} }

func (r *Report) charts(lane int) bool {
	return r.ranking.Charts(lane, slices.Contains(r.ranking.Leaders(), lane))
}

func (r *Report) heading() string {
	if len(r.Lanes) == 0 || r.underWay {
		return ""
	}
	return theme.Muted.Render(report.Heading(r.Comparison))
}

func (r *Report) figuresAndCharts(width, height int, headlines []string) string {
	const leastText, leastChart, margins = 76, 42, 4
	plotted := slices.ContainsFunc(r.Curves.Runs, func(run Curve) bool { return len(run.Series.Training) > 0 })
	titles, cells := r.table.widths()
	textWidth := max(leastText, titles+cells*len(r.Lanes)+margins, width/2)
	if !plotted || width-textWidth < leastChart {
		textWidth = width
	}
	panel := layout.Panel{Title: "Result", Readout: []string{r.heading()}, Flush: true}
	if slices.ContainsFunc(r.Curves.Runs, func(run Curve) bool { return run.Error != nil }) {
		panel.Frame = &theme.Bad
	}
	page := lipgloss.NewStyle().PaddingLeft(1).Render(r.page(textWidth-margins, headlines))
	body := panel.Around(func(width, height int) string { return r.scroll.Load(page, width, height).View() })
	switch rows := layout.Height(page) + 2; {
	case textWidth < width:
		body = layout.Columns(layout.Fixed(textWidth, body), layout.Share(1, r.Charts))
	case plotted && height-rows > chart.LeastHeight:
		body = layout.Rows(layout.Fixed(rows, body), layout.Share(1, r.Charts))
	}
	return body(width, height)
}

// Charts shows the curves of the lanes that are chosen.
func (r *Report) Charts(width, height int) string {
	view := r.Curves
	view.Runs = slices.DeleteFunc(slices.Clone(view.Runs), func(run Curve) bool { return !r.charts(run.Color) })
	if r.hasRanking() {
		view.Front = r.Lanes[r.ranking.Cursor].Letter
	}
	if !view.Learns() {
		return view.Throughput().View(width, height)
	}
	charts := []layout.Part{layout.Share(1, view.Loss().View), layout.Share(1, view.Throughput().View)}
	if view.Scored() {
		charts = append(charts, layout.Share(1, view.Accuracy().View))
	}
	if width >= 2*chart.LeastWidth && (height < 3*chart.LeastHeight || width > 4*height) {
		return layout.Columns(charts[:min(max(width/50, 2), len(charts))]...)(width, height)
	}
	return layout.Stack(chart.LeastHeight+2, charts...)(width, height)
}

func (r *Report) answerLines() string {
	lines := slices.Clone(r.answer)
	for i, line := range lines {
		lines[i] = theme.Prose(theme.Plain.Bold(i == 0), line)
	}
	return strings.Join(lines, "\n")
}

func (r *Report) page(width int, headlines []string) string {
	if len(r.Lanes) == 0 {
		return layout.Wrap(width, theme.Muted.Render("The run was stopped before it began."))
	}
	if r.OfChecks() {
		return r.checksPage(width)
	}
	var failures, gpus []string
	for i, run := range r.Curves.Runs {
		said := func(other Curve) bool {
			return other.Error != nil && *other.Error == *run.Error && other.Name == run.Name
		}
		if run.Error != nil && !slices.ContainsFunc(r.Curves.Runs[:i], said) {
			failures = append(failures, run.Failure(r.race))
		}
	}
	for _, lane := range r.Lanes {
		name := ""
		if len(r.Lanes) > 1 {
			name = lane.Letter + "'s "
		}
		gpus = append(gpus, gpuTable(width, name, lane.First()))
	}
	return layout.Join("\n\n", layout.Wrap(width, failures...), layout.Wrap(width, r.answerLines()), layout.Wrap(width, headlines...), r.passages(width),
		r.grid.render(width, func(int) lipgloss.Style { return theme.Plain }), r.speedBars(width), r.table.render(width, theme.Lane),
		layout.Join("\n\n", gpus...), remarks(width, r.summary), remarks(width, r.conclusions))
}

// passages is the text that was generated.
func (r *Report) passages(width int) (all string) {
	for _, p := range report.Passages(r.Comparison) {
		all = layout.Join("\n\n", all, layout.Wrap(width, theme.Accent.Bold(true).Render(p.Title), theme.Prose(theme.Muted, p.Note), theme.Lines(theme.Plain, p.Text)))
	}
	return all
}

// speedBars is a few lanes at a glance.
func (r *Report) speedBars(width int) string {
	compared := slices.DeleteFunc(slices.Clone(r.Lanes), func(lane compare.Lane) bool { return math.IsNaN(speedOf(lane)) })
	if len(compared) < 2 || len(r.Lanes) > FewLanes {
		return ""
	}
	letter := layout.Column{Cell: func(i int) string { return r.curveOf(i).Badge() }}
	return new(layout.Table).Show(len(r.Lanes), append([]layout.Column{letter}, r.columns()[:5]...)...)(width+1, len(r.Lanes)+1)
}

// speedOf is NaN unless a lane's speed may be compared.
func speedOf(lane compare.Lane) float64 {
	if !lane.Stands(compare.SpeedCompared) {
		return math.NaN()
	}
	return lane.Speed.Median
}

func (r *Report) columns() []layout.Column {
	fastest := 0.0
	for _, lane := range r.Lanes {
		if speed := speedOf(lane); speed > fastest {
			fastest = speed
		}
	}
	figure := func(title string, drop int, winner *compare.Winner, spell func(compare.Lane) string) layout.Column {
		return layout.Column{Title: title, Right: true, Drop: drop, Cell: func(i int) string {
			switch cell := spell(r.Lanes[i]); {
			case cell == text.Missing || math.IsNaN(speedOf(r.Lanes[i])):
				return ""
			case winner != nil && winner.Lane == i:
				return theme.Good.Bold(true).Render(cell)
			default:
				return theme.Plain.Render(cell)
			}
		}}
	}
	return []layout.Column{
		{Title: "lane", Cell: func(i int) string { return theme.Plain.Render(r.Lanes[i].Label) }},
		{Width: 6, Drop: 2, Fill: func(i, width int) string {
			switch lane := r.Lanes[i]; {
			case lane.Unit() != r.Unit() && lane.Speed.Known():
				return theme.Warning.Render("counts " + lane.Unit().String())
			case math.IsNaN(speedOf(lane)):
				return theme.Warning.Render(string(lane.Outcome))
			default:
				return chart.Bar(speedOf(lane)/fastest, width, theme.Lane(i))
			}
		}},
		figure(r.Unit().Rate(), 0, r.Fastest, func(lane compare.Lane) string { return text.Figure(lane.Speed.Median) }),
		figure("vs "+r.Lanes[r.Baseline].Letter, 3, nil, func(lane compare.Lane) string { return text.Ratio(lane.Steady.Ratio) }),
		figure("per million", 1, r.Cheapest, func(lane compare.Lane) string { return lane.Cost(lane.CostPerMillion.Median) }),
		figure("time", 4, nil, func(lane compare.Lane) string { return text.Seconds(lane.Seconds.Median) }),
		figure("cost", 5, nil, func(lane compare.Lane) string { return lane.Cost(lane.Median(compare.CostPerRun)) }),
	}
}
