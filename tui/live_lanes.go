package tui

import (
	"fmt"
	"math"
	"slices"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/theme"
)

// listedLanes returns the indexes of those that get a row: all or, if they are many, those around each host's focus.
func (l *live) listedLanes(screenHeight int) (listed []int) {
	hosts := len(l.state.Hosts)
	rows := max(screenHeight/6, 2)
	if hosts > 1 {
		rows = max(screenHeight/4, min(hosts, screenHeight/3), 2)
	}
	shown := min(hosts, rows)
	first := clamp(l.host-shown/2, hosts-shown)
	for host := first; host < first+shown; host++ {
		var own []int
		for i, lane := range l.state.Lanes {
			if lane.Host == host {
				own = append(own, i)
			}
		}
		count := min(len(own), rows/shown)
		from := clamp(slices.Index(own, l.focusOn(host))-count/2, len(own)-count)
		listed = append(listed, own[from:from+count]...)
	}
	return listed
}

func (l *live) drawLanes(c canvas.Canvas, listed []int) {
	names, nameWidth := make([]theme.Line, len(listed)), 0
	for y, i := range listed {
		names[y] = l.laneName(i, c.Width)
		nameWidth = max(nameWidth, canvas.Width(names[y]...))
	}
	const stateWidth, figuresWidth, leastBar = 12, 30, 8
	for y, i := range listed {
		row := c.Row(y)
		row.CutLeft(min(nameWidth, c.Width*2/5+l.hostWidth())).Put(0, 0, names[y]...)
		state, share, figures := l.laneStatus(i)
		row.CutLeft(stateWidth).Put(2, 0, state)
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

// laneName says where a lane runs, and whatever else sets it apart from the first.
func (l *live) laneName(index, width int) theme.Line {
	lane, lanes := l.state.Lanes[index], l.state.Lanes
	config := lane.Setup.Config
	name := slices.Concat(theme.Line{l.curveOf(index).badge()}, l.hostName(lane.Host), theme.Line{theme.Plain.Of(" " + config.Device)})
	if width < 58 {
		return name
	}
	detail := shortModel(lane.Setup.Device.Model)
	if config.Device == cpuName && config.Threads > 0 {
		detail = text.Plural(config.Threads, "thread")
	}
	varied := ""
	for _, setting := range laneSettings {
		for _, other := range lanes {
			if lane.ProbeOf < 0 && other.ProbeOf < 0 && setting(other.Job) != setting(lane.Job) {
				varied += setting(lane.Job) + " "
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

// laneStatus gives a host's next lane what the host is doing, and in a race puts first what sets hosts apart.
func (l *live) laneStatus(index int) (state theme.Span, share float64, figures []theme.Line) {
	lane := l.state.Lanes[index]
	host := l.state.Hosts[lane.Host]
	isNext := index == slices.IndexFunc(l.state.Lanes, func(other bench.Lane) bool { return other.Host == lane.Host && other.Phase == bench.Queued })
	if isNext && host.Phase != "" && l.state.NamesHosts() {
		if lane.Phase = host.Phase; host.Loading != nil {
			share, figures = loadingProgress(host.Phase, *host.Loading)
		}
		return laneState(lane, false), share, figures
	}
	share, figures = laneProgress(lane)
	if len(l.state.Hosts) > 1 && lane.Loading == nil {
		figures = append(l.raceFigures(index), figures...)
	}
	return laneState(lane, l.state.Paused && index == host.Current), share, figures
}

func laneState(lane bench.Lane, pausing bool) theme.Span {
	switch phase := lane.Phase; {
	case phase == engine.Ended:
		return endState(lane.Run.Status)
	case phase == engine.Paused:
		return theme.Warning.Bolder().Of("paused")
	case pausing:
		return theme.Warning.Of("pausing")
	case phase == engine.Running && lane.ProbeOf >= 0:
		return theme.Strong.Of("measuring")
	case phase == engine.Running && lane.Setup.Config.Mode == "predict":
		return theme.Strong.Of("predicting")
	case phase == engine.Running:
		return theme.Strong.Of("training")
	case phase == engine.SettingUp:
		return theme.Plain.Of("loading")
	case phase == engine.Downloading:
		return theme.Plain.Of("download")
	case phase == engine.Evaluating:
		return theme.Plain.Of("testing")
	}
	return theme.Muted.Of(string(lane.Phase))
}

func endState(status engine.Status) theme.Span {
	switch status {
	case engine.Finished:
		return theme.Good.Of("done")
	case engine.Stopped:
		return theme.Warning.Of(string(status))
	}
	return theme.Bad.Bolder().Of(string(status))
}

// laneProgress returns how much of a lane's bar is full, and the figures that follow it.
func laneProgress(lane bench.Lane) (share float64, figures []theme.Line) {
	run := lane.Run
	share = number.Value(lane.Done)
	switch {
	case lane.Phase == bench.Queued || lane.Phase == bench.Dropped || lane.Refused || run.Error != nil && run.Seconds.Total == 0:
		return 0, nil
	case lane.Loading != nil && lane.Phase != engine.Evaluating:
		return loadingProgress(lane.Phase, *lane.Loading)
	case lane.Phase == engine.Ended:
		if run.Status == engine.Finished {
			share = 1
		}
		figures = append(figures, theme.Line{theme.Plain.Of(text.Seconds(run.Seconds.Total))})
	default:
		clock := theme.Line{theme.Plain.Of(text.Clock(run.Seconds.Train))}
		figures = append(figures, clock)
		if number.Value(lane.RemainingSeconds) > 0 {
			figures = append(figures, theme.Line{theme.Plain.Of(text.Clock(math.Ceil(*lane.RemainingSeconds))), theme.Muted.Of(" left")})
		}
	}

	switch trained := last(run.Series.Training).Accuracy; {
	case lane.ProjectedSeconds != nil && lane.Phase == engine.Ended:
		figures = append(figures, labelled("projected", text.Seconds(*lane.ProjectedSeconds)))
	case lane.Loading != nil:
		figures = append(figures, labelled("tested", text.Percent(float64(lane.Loading.Done)/float64(lane.Loading.Total), 0)))
	case run.TestAccuracy != nil:
		figures = append(figures, labelled("test", text.Percent(*run.TestAccuracy, 1)))
	case trained != nil:
		figures = append(figures, labelled("acc", text.Percent(*trained, 1)))
	}
	if lane.Epoch > 0 && lane.ProbeOf < 0 {
		epoch := text.Count(lane.Epoch)
		if of := lane.Setup.Limits.Epochs; of > 0 {
			epoch += "/" + text.Count(of)
		}
		figures = append(figures, labelled("epoch", epoch))
	}
	return share, figures
}

func loadingProgress(phase engine.Phase, loading engine.Loading) (share float64, figures []theme.Line) {
	amount := bench.Amount(phase)
	if loading.Total > 0 {
		figures = []theme.Line{{theme.Plain.Of(amount(loading.Done)), theme.Muted.Of(" of " + amount(loading.Total))}}
	} else if loading.Done > 0 {
		figures = []theme.Line{{theme.Plain.Of(amount(loading.Done))}}
	}
	return float64(loading.Done) / float64(loading.Total), append(figures, theme.Line{theme.Muted.Of(loading.What)})
}
