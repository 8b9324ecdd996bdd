package tui

import (
	"slices"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/theme"
)

// hostInView is the machine whose readings Live charts, and whose lane its keys steer.
type hostInView struct {
	host int
	// chosen is set once the user has picked one.
	chosen bool
	// noteTicks is how much longer the session's notes stay in view.
	noteTicks int
}

func (l *live) chooseHost(by int) {
	l.host, l.chosen = clamp(l.host+by, len(l.state.Hosts)-1), true
	l.state, l.asked = l.state.From(l.host), engine.Control{}
}

// followHosts brings new notes into view and, unless the user has chosen, a host that is at work.
func (l *live) followHosts(before bench.Snapshot) {
	if len(l.state.Notes) > len(before.Notes) {
		l.noteTicks = 80
	}
	working := slices.IndexFunc(l.state.Hosts, func(host bench.HostState) bool { return host.Current >= 0 })
	due := slices.ContainsFunc(l.state.Lanes, func(lane bench.Lane) bool { return lane.Host == l.host && lane.Phase == bench.Queued })
	if here := l.state.Hosts[l.host]; !l.chosen && working >= 0 && here.Current < 0 && (!due || here.Phase == bench.Connecting) {
		l.host = working
	}
}

func sameLanesRun(a, b bench.Snapshot) bool {
	return slices.EqualFunc(a.Hosts, b.Hosts, func(a, b bench.HostState) bool { return a.Current == b.Current })
}

// baselineOf returns the lane that one is held against: the same job on the first host or, for a lane of that host, the first.
func (l *live) baselineOf(index int) int {
	host := l.state.Lanes[index].Host
	if host == 0 {
		return 0
	}
	return index - slices.IndexFunc(l.state.Lanes, func(lane bench.Lane) bool { return lane.Host == host })
}

// hostDevices is nil until the host in view has listed them.
func (l *live) hostDevices() []engine.Device {
	if host := l.state.Hosts[l.host]; host.Remote {
		return host.Devices
	}
	return l.devices
}

// onHost follows what is said of the host in view, unless there is only this machine.
func (l *live) onHost() string {
	if !l.state.NamesHosts() {
		return ""
	}
	return " on " + shortName(l.state.Hosts[l.host].Name)
}

func shortName(host string) string { return ansi.Truncate(host, 16, "…") }

// hostWidth is that of the hosts' column among the lanes.
func (l *live) hostWidth() (width int) {
	if l.state.NamesHosts() {
		for _, host := range l.state.Hosts {
			width = max(width, canvas.TextWidth(shortName(host.Name)))
		}
	}
	return width
}

func (l *live) hostName(host int) theme.Line {
	if !l.state.NamesHosts() {
		return nil
	}
	name := pad(shortName(l.state.Hosts[host].Name), l.hostWidth())
	if host == l.host && len(l.state.Hosts) > 1 {
		return theme.Line{theme.Accent.Of(" ▸" + name)}
	}
	return theme.Line{theme.Plain.Of("  " + name)}
}

// raceFigures is a lane's speed and, while it runs, how busy its own GPUs are.
func (l *live) raceFigures(index int) (figures []theme.Line) {
	lane := l.state.Lanes[index]
	if speed := last(lane.Run.Segments).SamplesPerSecond; speed != nil {
		figures = append(figures, theme.Line{theme.Strong.Of(text.Figure(*speed)), theme.Muted.Of("/s")})
	}
	host, uuids := l.state.Hosts[lane.Host], lane.Setup.Device.GPUs()
	if index != host.Current || len(uuids) == 0 {
		return figures
	}
	var percent float64
	for _, uuid := range uuids {
		percent += number.Value(gpuIn(last(host.Recent).Sample, uuid).UtilizationPercent) / float64(len(uuids))
	}
	return append(figures, labelled("GPU", text.Percent(percent/100, 0)))
}
