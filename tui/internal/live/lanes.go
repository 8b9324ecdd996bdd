package live

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/readings"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// ranked says whether the lanes are so many that they are listed by speed, and only some are charted.
func (l *Screen) ranked() bool { return len(l.state.Lanes) > results.FewLanes }

// rank sorts the lanes that count what the first does. Until the user moves it, the cursor stays on the lane in focus.
func (l *Screen) rank() {
	speeds, first := make([]float64, len(l.state.Lanes)), -1
	for i, lane := range l.state.Lanes {
		cutShort := lane.Phase == engine.Ended && compare.StandingOf(&lane.Run) < compare.RankedBySpeed
		if speeds[i] = math.NaN(); !l.measured(i) || cutShort {
			continue
		}
		if first < 0 {
			first = i
		}
		if l.alike(i, first) {
			speeds[i] = lane.Run.SpeedIn(lane.Run.Segments[0])
		}
	}
	if l.ranking.Sort(speeds); !l.hostChosen || len(speeds) <= results.FewLanes {
		l.ranking.Cursor = l.focus()
	}
}

// charted suggests the fastest lane, and those that are running if they are few.
func (l *Screen) charted(index int) bool {
	running := l.state.Hosts[l.state.Lanes[index].Host].Current == index && len(l.state.Hosts) <= results.FewLanes
	return l.ranking.Charts(index, running || index == l.ranking.Leaders()[0])
}

// lanes claims a row for each lane, as far as the height allows.
func (l *Screen) lanes(width, height int) layout.Part {
	name := func(i int) string { return l.laneName(i, width) }
	if l.ranked() {
		return l.ranking.Part(height, text.Plural(len(l.state.Lanes), "lane"), l.ranking.Show(l.curveOf, l.charted,
			layout.Column{Title: "host", Cell: l.hostCell},
			layout.Column{Title: "lane", Cell: name},
			layout.Column{Title: "state", Width: 10, Drop: 1, Cell: l.laneState},
			layout.Column{Title: l.state.Lanes[l.focus()].Run.Unit().Rate(), Right: true, Cell: l.speedCell},
			layout.Column{Title: "per million", Right: true, Drop: 2, Cell: l.costCell},
			layout.Column{Title: "GPU", Right: true, Drop: 4, Cell: l.gpuCell},
			layout.Column{Width: 7, Drop: 3, Fill: l.progressCell},
		))
	}
	table := layout.Table{Headless: true, Cursor: l.focus()}
	return layout.Fixed(min(len(l.state.Lanes), max(height/4, 2)), table.Show(len(l.state.Lanes),
		layout.Column{Cell: func(i int) string { return " " + layout.Join(" ", l.curveOf(i).Badge(), l.hostCell(i), name(i)) }},
		layout.Column{Width: 10, Cell: l.laneState},
		layout.Column{Right: true, Drop: 1, Cell: l.speedCell},
		layout.Column{Right: true, Drop: 2, Cell: l.gpuCell},
		layout.Column{Width: 12, Fill: l.progressCell},
	))
}

// hostCell names a lane's host, unless that goes without saying. Among a few lanes, it marks the host in view.
func (l *Screen) hostCell(index int) string {
	if !l.state.NamesHosts() {
		return ""
	}
	host, width := l.state.Lanes[index].Host, 0
	for _, other := range l.state.Hosts {
		width = max(width, lipgloss.Width(words.ShortHost(other.Name)))
	}
	switch name := layout.Pad(words.ShortHost(l.state.Hosts[host].Name), width); {
	case l.ranked():
		return theme.Plain.Render(name)
	case host == l.host && l.race():
		return theme.Accent.Render("▸" + name)
	default:
		return theme.Plain.Render(" " + name)
	}
}

// laneName says on what a lane runs, as far as is known yet, and whatever else sets it apart from the others.
func (l *Screen) laneName(index, width int) string {
	lane, lanes := l.state.Lanes[index], l.state.Lanes
	config := lane.Setup.Config
	var details []string
	job := lane.Job
	if len(lane.Run.Segments) > 1 {
		job.Augment, job.Pipeline, job.Precision = config.Augment, config.Pipeline, config.Precision
	}
	for _, setting := range laneSettings {
		differs := func(other bench.Lane) bool { return other.ProbeOf < 0 && setting(other.Job) != setting(lane.Job) }
		if lane.ProbeOf < 0 && slices.ContainsFunc(lanes, differs) {
			details = append(details, setting(job))
		}
	}
	if lanes[0].Repeat != lane.Repeat {
		details = append(details, fmt.Sprint("#", lane.Repeat))
	}
	name := layout.Fit(width, " ", theme.Plain.Render(config.Device), theme.Muted.Render(strings.Join(details, " ")))
	hardware := words.ShortModel(lane.Setup.Device.Model)
	if config.Device == words.CPU && config.Threads > 0 {
		hardware = text.Plural(config.Threads, "thread")
	}
	room := width/2 - 10
	if l.ranked() {
		room -= 14
	}
	return layout.Fit(max(room, lipgloss.Width(name)), " ", name, theme.Muted.Render(hardware))
}

// speedCell is only for lanes that the charts' readouts may have no room for.
func (l *Screen) speedCell(index int) string {
	run := &l.state.Lanes[index].Run
	speed := run.SpeedIn(pick.Last(run.Segments))
	if math.IsNaN(speed) || !l.race() && !l.ranked() {
		return ""
	}
	return theme.Strong.Render(text.Figure(speed)) + theme.Muted.Render("/s")
}

// gpuCell is how busy a running lane's own GPUs are.
func (l *Screen) gpuCell(index int) string {
	lane := l.state.Lanes[index]
	host, uuids := l.state.Hosts[lane.Host], lane.Setup.Device.GPUs()
	if !l.race() || index != host.Current || len(uuids) == 0 || lane.Phase == bench.Silent {
		return ""
	}
	var sum float64
	for _, uuid := range uuids {
		sum += number.Value(readings.Find(pick.Last(host.Recent).Sample, uuid).UtilizationPercent)
	}
	if l.ranked() {
		return text.Percentage(sum / float64(len(uuids)))
	}
	return theme.Labelled("GPU", layout.Pad(text.Percentage(sum/float64(len(uuids))), 4))
}

func (l *Screen) costCell(index int) string {
	run := &l.state.Lanes[index].Run
	if math.IsNaN(run.CostPerMillion()) || !l.measured(index) {
		return ""
	}
	return theme.Plain.Render(text.Cost(run.CostPerMillion(), run.Currency()))
}

// progressCell is a bar and its figures or, where the footer may not have it, the cause of a failure.
func (l *Screen) progressCell(index, width int) (cell string) {
	const figuresWidth, leastBar = 14, 8
	if cause := l.state.Lanes[index].Run.Error; cause != nil && (l.race() || l.ranked()) {
		return theme.Bad.Render(words.Brief(strings.ReplaceAll(*cause, "\n", " ")))
	}
	share, figures := l.progress(index)
	first := append(figures, "")[0]
	if bar := max(width-46, width/5, leastBar); width-bar >= max(figuresWidth, lipgloss.Width(first)+2) {
		cell, width = chart.Bar(share, bar, l.curveOf(index).Style())+"  ", width-bar-2
	}
	return cell + cmp.Or(layout.Fit(width, "  ", figures...), first)
}

var laneSettings = []func(engine.Job) string{
	func(j engine.Job) string { return j.Mode },
	func(j engine.Job) string { return "batch " + text.Count(j.Batch) },
	func(j engine.Job) string { return j.Augment },
	func(j engine.Job) string { return j.Pipeline },
	func(j engine.Job) string { return j.Kernels },
	func(j engine.Job) string { return j.Precision },
	func(j engine.Job) string { return text.Plural(j.Workers, "worker") },
}
