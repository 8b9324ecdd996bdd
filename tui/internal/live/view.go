package live

import (
	"math"
	"slices"

	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// Caption is the cost so far, and the job in focus.
func (l *Screen) Caption() []string {
	if l.session == nil {
		return nil
	}
	lane := l.state.Lanes[l.focus()]
	config := lane.Setup.Config
	items := []string{theme.Strong.Render(lane.Job.Preset.Name)}
	if amount, currency := l.state.CostSoFar(); !math.IsNaN(amount) {
		when := " so far"
		if !l.state.Busy {
			when = " in all"
		}
		items = slices.Insert(items, 0, theme.Good.Bold(true).Render(text.Cost(amount, currency))+theme.Muted.Render(when))
	}
	if config.Parameters == 0 || l.race() && l.showsResult() {
		return items
	}
	details := []string{"batch " + text.Count(config.Batch), results.Augmentation(config.Augment), config.Pipeline + " input"}
	switch result.UnitOf(config) {
	case result.Tokens:
		details = append(details[:1], "context "+text.Count(config.TokensPerSample))
	case result.GeneratedTokens:
		details = append(details[:1], text.Count(config.PromptTokens)+" + "+text.Plural(config.NewTokens, "token"))
	case result.Samples:
	}
	if config.Device != words.CPU && config.Precision != "" {
		details = slices.Insert(details, 0, config.Precision)
	}
	if config.Mode != "train" {
		details = slices.Insert(details, 0, config.Mode)
	}
	if source := lane.Run.Data.Source; source != "" && source != config.Preset {
		details = slices.Insert(details, 0, words.ShortPath(source)+" data")
	}
	for _, detail := range details {
		items = append(items, theme.Muted.Render(detail))
	}
	return items
}

// View is part of shell.Screen.
func (l *Screen) View(width, height int) string {
	if l.session == nil {
		return layout.Message(theme.Prose(theme.Muted, "Nothing has run yet. Press `enter` to set up a run."))(width, height)
	}
	if l.showsResult() {
		l.result.Curves.LogLoss = l.logLoss
		alerts := layout.Lines(layout.Wrap(width-2, l.alerts()...), height/3)
		return layout.Rows(layout.Share(1, l.result.Show(l.ratios()...)), alerts)(width, height)
	}
	l.rank()
	return layout.Rows(l.lanes(width, height), layout.Share(1, l.underLanes))(width, height)
}

func (l *Screen) underLanes(width, height int) string {
	var why, gauges, arithmetic string
	if height >= 3*chart.LeastHeight {
		why, gauges, arithmetic = l.noGPU(), " "+l.gauges(width-2), " "+l.arithmetic(width-2)
	}
	line := func(text string) layout.Part { return layout.Fixed(layout.Height(text), layout.Text(text)) }
	return layout.Rows(layout.Lines(why, 1), layout.Share(1, l.chartsAndGPUs), line(gauges), line(arithmetic), l.remarks(width, height))(width, height)
}

// chartsAndGPUs gives each of several GPUs a row, if that leaves room for the charts of training, or else a gauge.
func (l *Screen) chartsAndGPUs(width, height int) string {
	machine, rows := l.hardware(), 0
	gpus := machine.gpus()
	switch {
	case len(gpus.All) < 2 || l.gpuCharts:
	case height-gpus.Height() > chart.LeastHeight:
		rows = gpus.Height()
	case height-gpus.LeastHeight(width) > chart.LeastHeight:
		rows = gpus.LeastHeight(width)
	}
	return layout.Rows(layout.Share(1, l.chartsOf(machine)), layout.Fixed(rows, gpus.View))(width, height)
}

// chartsOf leaves out the least important when there is no room for all.
func (l *Screen) chartsOf(machine hardware) layout.View {
	view, lane := l.curves(), l.state.Lanes[l.subject()]
	return func(width, height int) string {
		work, beside := []layout.Part{layout.Share(4, view.Throughput().View)}, machine.show
		if view.Learns() {
			work = slices.Insert(work, 0, layout.Share(4, view.Loss().View))
		}
		tall := height >= 5*chart.LeastHeight
		switch {
		case writes(lane) && (tall || !view.Learns() || width < 2*chart.LeastWidth):
			work = append(work, layout.Share(4, writing(lane)))
		case writes(lane):
			beside = layout.Rows(layout.Share(1, machine.show), layout.Share(1, writing(lane)))
		case tall && view.Scored() && width >= 2*chart.LeastWidth:
			work = append(work, layout.Share(3, view.Accuracy().View))
		}
		switch {
		case width < 2*chart.LeastWidth:
			return layout.Stack(chart.LeastHeight, append(work, machine.charts(height)[0])...)(width, height)
		case height < 2*chart.LeastHeight+2 && len(work) > 1:
			return layout.Columns(work...)(width, height)
		}
		return layout.Columns(layout.Share(1, layout.Stack(chart.LeastHeight, work...)), layout.Share(1, beside))(width, height)
	}
}
