package tui

import (
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/theme"
)

// listedLanes returns the indexes of those that get a row: all or, if they are many, those around each host's focus.
func (l *live) listedLanes(screenHeight int) (listed []int) {
	hosts := len(l.state.Hosts)
	rows := max(screenHeight/6, 2)
	if l.race() {
		rows = max(screenHeight/4, min(hosts, screenHeight/3), 2)
	}
	shown := min(hosts, rows)
	first := clamp(l.host-shown/2, hosts-shown)
	for host := first; host < first+shown; host++ {
		own := l.lanesOn(host)
		count := min(len(own), rows/shown)
		from := clamp(slices.Index(own, l.focusOn(host))-count/2, len(own)-count)
		listed = append(listed, own[from:from+count]...)
	}
	return listed
}

// drawLanes marks its margin where there are more hosts.
func (l *live) drawLanes(c canvas.Canvas, listed []int) {
	markMore(c.CutRight(1), l.state.Lanes[listed[0]].Host > 0, l.state.Lanes[last(listed)].Host < len(l.state.Hosts)-1)
	c.CutLeft(1)
	names, nameWidth, hostWidth := make([]theme.Line, len(listed)), 0, l.hostWidth()
	for y, i := range listed {
		names[y] = slices.Concat(theme.Line{l.curveOf(i).badge()}, l.hostCell(i, hostWidth), l.laneName(i, c.Width))
		nameWidth = max(nameWidth, canvas.Width(names[y]...))
	}
	const stateWidth, figuresWidth, leastBar = 12, 30, 8
	for y, i := range listed {
		row := c.Row(y)
		row.CutLeft(min(nameWidth, c.Width*2/5+hostWidth)).Put(0, 0, names[y]...)
		state, share, figures := l.laneStatus(i)
		row.CutLeft(stateWidth).Put(2, 0, state)
		if cause := l.state.Lanes[i].Run.Error; cause != nil && l.race() { // the footer has only that of the host in view
			row.Put(1, 0, theme.Bad.Of(brief(strings.ReplaceAll(*cause, "\n", " "))))
			continue
		}
		if row.Width-figuresWidth >= leastBar {
			width := max(row.Width-48, row.Width/4, leastBar)
			row.CutLeft(width).Put(1, 0, chart.Bar(share, width-2, l.curveOf(i).style())...)
		}
		if line := canvas.Fit(row.Width-1, "  ", figures...); len(line) > 0 {
			row.Put(1, 0, line...)
		} else if len(figures) > 0 {
			row.Put(1, 0, figures[0]...)
		}
	}
}

// hostWidth is that of the hosts' names, or 0 if they go without saying.
func (l *live) hostWidth() (width int) {
	if l.state.NamesHosts() {
		for _, host := range l.state.Hosts {
			width = max(width, canvas.TextWidth(shortName(host.Name)))
		}
	}
	return width
}

// hostCell names a lane's host, and in a race marks the one in view.
func (l *live) hostCell(index, width int) theme.Line {
	host := l.state.Lanes[index].Host
	name := pad(shortName(l.state.Hosts[host].Name), width)
	switch {
	case width == 0:
		return nil
	case host == l.host && l.race():
		return theme.Line{theme.Accent.Of(" ▸" + name)}
	}
	return theme.Line{theme.Plain.Of("  " + name)}
}

// laneName says on what a lane runs, as far as is known yet, and whatever else sets it apart from the others.
func (l *live) laneName(index, width int) theme.Line {
	lane, lanes := l.state.Lanes[index], l.state.Lanes
	config := lane.Setup.Config
	var name theme.Line
	if config.Device != "" {
		name = theme.Line{theme.Plain.Of(" " + config.Device)}
	}
	if width < 58 {
		return name
	}
	detail := shortModel(lane.Setup.Device.Model)
	if config.Device == cpuName && config.Threads > 0 {
		detail = text.Plural(config.Threads, "thread")
	}
	varied, job := "", lane.Job
	if len(lane.Run.Segments) > 1 {
		job.Augment, job.Pipeline, job.Precision = config.Augment, config.Pipeline, config.Precision
	}
	for _, setting := range laneSettings {
		for _, other := range lanes {
			if lane.ProbeOf < 0 && other.ProbeOf < 0 && setting(other.Job) != setting(lane.Job) {
				varied += setting(job) + " "
				break
			}
		}
	}
	if lanes[0].Repeat != lane.Repeat {
		varied += fmt.Sprintf("#%d ", lane.Repeat)
	}
	return append(name, theme.Muted.Of(" "+varied+detail))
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
