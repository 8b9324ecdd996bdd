package live

import (
	"cmp"
	"slices"

	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/verdict"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/readings"
	"gpubench-tui/tui/internal/theme"
)

// hardware is the charts of the readings of the host in view, coloured by the lane that had the machine.
type hardware struct {
	*Screen
	now monitor.Sample
	// uuid is that of the GPU to chart, or empty if there is none.
	uuid string
	odd  []verdict.OddGPU
}

// hardware charts the GPU of the lane in focus: of several, the odd one out. Beside a lane on the CPU it charts an idle one, for the contrast.
func (l *Screen) hardware() hardware {
	lane := l.state.Lanes[l.focus()]
	h := hardware{Screen: l, now: pick.Last(l.inView().Recent).Sample, uuid: lane.Setup.Device.UUID}
	if h.odd = verdict.OddGPUs(lane.Run); len(h.odd) > 0 && h.odd[0].Index < len(h.now.GPUs) {
		h.uuid = h.now.GPUs[h.odd[0].Index].UUID
	}
	for _, i := range l.lanesOn(l.host) {
		h.uuid = cmp.Or(h.uuid, l.state.Lanes[i].Setup.Device.UUID)
	}
	for _, gpu := range h.now.GPUs {
		h.uuid = cmp.Or(h.uuid, gpu.UUID)
	}
	return h
}

func (h hardware) show(width, height int) string {
	if host := h.inView(); host.Remote && len(host.Recent) == 0 {
		return layout.Box("Readings"+h.onHost(), layout.Message(theme.Muted.Render("none has arrived")))(width, height)
	}
	cores, rows := h.now.Host.CorePercents, 0
	if h.uuid == "" && height >= 3*chart.LeastHeight {
		rows = min(max(len(cores), 1)+2, height/3)
	}
	model := theme.Muted.Render(h.state.Lanes[h.focus()].Run.Machine.CPUModel)
	return layout.Rows(layout.Share(1, layout.Stack(chart.LeastHeight, h.charts(height)...)),
		layout.Fixed(rows, layout.Box("Cores", readings.Cores(cores, h.curveOf(h.focus()).Style()), model)))(width, height)
}

// charts is in order of importance.
func (h hardware) charts(height int) []layout.Part {
	share := func(weight int, reading readings.Chart) layout.Part {
		return layout.Share(weight, h.plot(reading).View)
	}
	if h.uuid == "" {
		return []layout.Part{share(4, readings.CPUChart(h.now.Host)), share(3, h.memory())}
	}
	utilization, memory, power := readings.GPUCharts(h.now, h.uuid)
	parts := []layout.Part{share(4, utilization), share(4, memory), share(3, power)}
	if height >= 10*chart.LeastHeight {
		parts = append(parts, share(3, readings.CPUChart(h.now.Host)))
	}
	return parts
}

// gpus colours those of the lane in focus, so that the idle ones are plain to see.
func (h hardware) gpus() readings.GPUs {
	own := h.state.Lanes[h.focus()].Setup.Device.GPUs()
	return readings.GPUs{
		All: h.now.GPUs, Odd: h.odd, Place: h.onHost(),
		Chosen: max(slices.IndexFunc(h.now.GPUs, func(gpu monitor.GPU) bool { return gpu.UUID == h.uuid }), 0),
		Style: func(gpu monitor.GPU) lipgloss.Style {
			if slices.Contains(own, gpu.UUID) {
				return h.curveOf(h.focus()).Style()
			}
			return theme.Muted
		},
	}
}

func (h hardware) plot(reading readings.Chart) chart.Plot {
	recent := h.inView().Recent
	plot := readings.Window{Least: 10, Most: 300, Jump: 30}.Plot(reading, pick.Last(recent).Seconds)
	plot.Title += h.onHost()
	points, start := make([]chart.Point, len(recent)), 0
	for i, moment := range recent {
		points[i] = chart.Point{X: moment.Seconds, Y: reading.Read(moment.Sample)}
		if i+1 == len(recent) || recent[i+1].Lane != moment.Lane {
			plot.Series = append(plot.Series, chart.Series{Points: points[start : i+1], Shape: chart.Area, Style: h.styleAt(moment)})
			start = i
		}
	}
	plot.Marks = h.marks()
	return plot
}

func (h hardware) styleAt(moment bench.Moment) lipgloss.Style {
	if moment.Lane < 0 {
		return theme.Muted
	}
	return h.curveOf(moment.Lane).Style()
}

// marks is where another lane took the machine, or a segment began.
func (h hardware) marks() []chart.Mark {
	var all []chart.Mark
	before := bench.Moment{Lane: -1}
	for _, moment := range h.inView().Recent {
		if moment.Lane < 0 {
			continue
		}
		if before.Lane >= 0 && moment.Lane != before.Lane {
			all = append(all, chart.Mark{X: moment.Seconds, Label: h.state.Lanes[moment.Lane].Letter})
		} else if before.Segments > 0 && moment.Segments > before.Segments {
			all = append(all, chart.Mark{X: moment.Seconds})
		}
		before = moment
	}
	return all
}

// memory is the process's own: against all of RAM, a small model would be a flat line.
func (h hardware) memory() readings.Chart {
	whose := "this process"
	if h.inView().Remote {
		whose = "its process"
	}
	return readings.Chart{
		Title: "Memory", Y: chart.Axis{Unit: chart.Bytes}, Read: func(s monitor.Sample) float64 { return number.Value(s.Host.ResidentBytes) },
		Readout: []string{theme.Strong.Render(text.Bytes(number.Value(h.now.Host.ResidentBytes))), theme.Muted.Render(whose)},
	}
}
