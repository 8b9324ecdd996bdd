package machine

import (
	"cmp"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/number"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/readings"
	"gpubench-tui/tui/internal/theme"
)

// trafficReading is the traffic of the second before a time.
type trafficReading struct {
	monitor.Traffic
	time time.Time
}

// trafficLog holds the readings of the last few minutes, oldest first. They take too long to be part of a watch's samples.
type trafficLog struct {
	atomic.Pointer[[]trafficReading]
}

// follow reads the traffic once a second, until a channel is closed.
func (t *trafficLog) follow(done <-chan struct{}) tea.Cmd {
	return func() tea.Msg {
		meter := monitor.Open()
		defer meter.Close()
		for {
			kept := t.recent()
			t.Store(new(append(kept[max(len(kept)-int(window.Most), 0):], trafficReading{meter.Traffic(), time.Now()})))
			select {
			case <-done:
				return nil
			case <-time.After(time.Second):
			}
		}
	}
}

func (t *trafficLog) recent() []trafficReading { return *cmp.Or(t.Load(), new([]trafficReading)) }

// rates spells both directions, each after its name.
func rates(r monitor.Rates, in, out string) []string {
	return []string{
		hostStyle().Render(in+" ") + theme.Plain.Render(readings.Rate(r.InBytesPerSecond)),
		theme.Lane(2).Render(out+" ") + theme.Plain.Render(readings.Rate(r.OutBytesPerSecond)),
	}
}

func (p *panels) trafficPlot(title, in, out string, read func(monitor.Traffic) monitor.Rates) chart.Plot {
	recent := p.traffic.recent()
	inward, outward := chart.Series{Style: hostStyle(), Shape: chart.Area}, chart.Series{Style: theme.Lane(2), Pattern: 2}
	for _, reading := range recent {
		x, r := reading.time.Sub(p.state.Started).Seconds(), read(reading.Traffic)
		inward.Points = append(inward.Points, chart.Point{X: x, Y: number.Value(r.InBytesPerSecond)})
		outward.Points = append(outward.Points, chart.Point{X: x, Y: number.Value(r.OutBytesPerSecond)})
	}
	plot := window.Plot(readings.Chart{Title: title, Y: chart.Axis{Unit: chart.Bytes, To: 1 << 20}, Readout: rates(read(pick.Last(recent).Traffic), in, out)}, p.seconds())
	plot.Series = []chart.Series{inward, outward}
	return plot
}

func (p *panels) pcie(traffic monitor.Traffic) monitor.Rates {
	if p.chosen < len(traffic.PCIe) {
		return traffic.PCIe[p.chosen]
	}
	return monitor.Rates{}
}
