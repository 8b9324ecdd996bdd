package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/theme"
)

// hardware is the charts of the readings of the host in view, coloured by the lane that had the machine.
type hardware struct {
	*live
	now monitor.Sample
	// uuid is that of the GPU to chart, or empty if there is none.
	uuid string
}

// hardware charts the GPU of the lane in focus or else, so that the contrast shows, one that is idle.
func (l *live) hardware() hardware {
	lane := l.state.Lanes[l.focus()]
	h := hardware{live: l, now: last(l.inView().Recent).Sample, uuid: lane.Setup.Device.UUID}
	for _, i := range l.lanesOn(l.host) {
		h.uuid = cmp.Or(h.uuid, l.state.Lanes[i].Setup.Device.UUID)
	}
	for _, gpu := range h.now.GPUs {
		h.uuid = cmp.Or(h.uuid, gpu.UUID)
	}
	return h
}

func gpuIn(sample monitor.Sample, uuid string) monitor.GPU {
	if i := slices.IndexFunc(sample.GPUs, func(gpu monitor.GPU) bool { return gpu.UUID == uuid }); i >= 0 {
		return sample.GPUs[i]
	}
	return monitor.GPU{}
}

func (h hardware) draw(c canvas.Canvas) {
	if host := h.inView(); host.Remote && len(host.Recent) == 0 {
		c.Panel("Readings" + h.onHost()).Notice(theme.Muted.Of("none has arrived"))
		return
	}
	if count := len(h.now.GPUs); count > 1 {
		spare := c.Height - 3*chartHeight
		if rows := min(count, spare-2); rows >= (count+3)/4 {
			if rows < count || spare-rows < 8 {
				rows = min(rows, (count+1)/2)
			}
			h.drawGPUs(c.CutBottom(rows+2).Panel("GPUs").Inset(1, 0))
		}
	}
	if h.uuid == "" && c.Height >= 3*chartHeight {
		rows := min(max(len(h.now.Host.CorePercents), 1), c.Height/3-2)
		h.drawCores(c.CutBottom(rows + 2))
	}
	stack(c, chartHeight, h.panes(c)...)
}

func (h hardware) panes(c canvas.Canvas) []pane {
	if h.uuid == "" {
		return []pane{{4, h.cpu().Draw}, {3, h.memory().Draw}}
	}
	panes := []pane{{4, h.utilization().Draw}, {3, h.gpuMemory().Draw}, {3, h.power().Draw}}
	if c.Height >= 10*chartHeight {
		panes = append(panes, pane{3, h.cpu().Draw})
	}
	return panes
}

func (h hardware) plot(title string, y chart.Axis, read func(monitor.Sample) float64, readout ...theme.Line) chart.Plot {
	recent := h.inView().Recent
	x := timeWindow{least: 10, most: 300, jump: 30}.at(last(recent).Seconds)
	plot := chart.Plot{Title: title + h.onHost(), Readout: readout, X: x, Y: y}
	points, start := make([]chart.Point, len(recent)), 0
	for i, moment := range recent {
		points[i] = chart.Point{X: moment.Seconds, Y: read(moment.Sample)}
		if i+1 == len(recent) || recent[i+1].Lane != moment.Lane {
			plot.Series = append(plot.Series, chart.Series{Points: points[start : i+1], Shape: chart.Area, Style: h.styleAt(moment)})
			start = i
		}
	}
	plot.Marks = h.marks()
	return plot
}

func (h hardware) styleAt(moment bench.Moment) theme.Style {
	if moment.Lane < 0 {
		return theme.Muted
	}
	return h.curveOf(moment.Lane).style()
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

func (h hardware) utilization() chart.Plot {
	gpu := gpuIn(h.now, h.uuid)
	readout := []theme.Line{percentReadout(gpu.UtilizationPercent)}
	if len(h.now.GPUs) > 1 && gpu.UUID != "" {
		readout = append(readout, theme.Line{theme.Muted.Of(fmt.Sprint("GPU ", gpu.Index))})
	}
	plot := h.plot("GPU utilization", percentAxis,
		func(s monitor.Sample) float64 { return number.Value(gpuIn(s, h.uuid).UtilizationPercent) }, readout...)
	if gpu.Error != nil {
		plot.Empty = *gpu.Error
		plot.Readout = append(plot.Readout, theme.Line{theme.Bad.Of("fault")})
	}
	return plot
}

func (h hardware) gpuMemory() chart.Plot {
	gpu := gpuIn(h.now, h.uuid)
	return h.plot("GPU memory", chart.Axis{Unit: chart.Bytes, To: number.Value(gpu.MemoryTotalBytes)},
		func(s monitor.Sample) float64 { return number.Value(gpuIn(s, h.uuid).MemoryUsedBytes) },
		bytesOutOf(gpu.MemoryUsedBytes, gpu.MemoryTotalBytes))
}

func (h hardware) power() chart.Plot {
	gpu := gpuIn(h.now, h.uuid)
	limit := number.Value(gpu.PowerLimitWatts)
	readout := []theme.Line{outOf(wholeUnits(number.Value(gpu.PowerWatts), " W"), wholeUnits(limit, " W"))}
	if gpu.TemperatureCelsius != nil {
		readout = append(readout, theme.Line{theme.Heat(*gpu.TemperatureCelsius / 100).Of(wholeUnits(*gpu.TemperatureCelsius, "°C"))})
	}
	if gpu.SMClockMegahertz != nil {
		readout = append(readout, theme.Line{theme.Muted.Of(wholeUnits(*gpu.SMClockMegahertz, " MHz"))})
	}
	if len(gpu.ThrottleReasons) > 0 {
		readout = slices.Insert(readout, 1, theme.Line{theme.Warning.Of(strings.Join(gpu.ThrottleReasons, ","))})
	}
	return h.plot("Power", chart.Axis{To: limit}, func(s monitor.Sample) float64 { return number.Value(gpuIn(s, h.uuid).PowerWatts) }, readout...)
}

func (h hardware) cpu() chart.Plot {
	return h.plot("CPU", percentAxis, func(s monitor.Sample) float64 { return number.Value(s.Host.CPUPercent) },
		percentReadout(h.now.Host.CPUPercent))
}

// memory is the process's own: against all of RAM, a small model would be a flat line.
func (h hardware) memory() chart.Plot {
	whose := "this process"
	if h.inView().Remote {
		whose = "its process"
	}
	return h.plot("Memory", chart.Axis{Unit: chart.Bytes}, func(s monitor.Sample) float64 { return number.Value(s.Host.ResidentBytes) },
		theme.Line{theme.Strong.Of(text.Bytes(number.Value(h.now.Host.ResidentBytes)))}, theme.Line{theme.Muted.Of(whose)})
}

func (h hardware) drawCores(c canvas.Canvas) {
	model := h.state.Lanes[h.focus()].Run.Machine.CPUModel
	drawCoreLoads(c.Panel("Cores", theme.Line{theme.Muted.Of(model)}).Inset(1, 0), h.now.Host.CorePercents, h.curveOf(h.focus()).style())
}

// drawGPUs gives each GPU a row, or a part of one, so that the idle ones are plain to see.
func (h hardware) drawGPUs(c canvas.Canvas) {
	for i, cell := range cells(c, len(h.now.GPUs)) {
		gpu, style := h.now.GPUs[i], theme.Muted
		if slices.Contains(h.state.Lanes[h.focus()].Setup.Device.GPUs(), gpu.UUID) {
			style = h.curveOf(h.focus()).style()
		}
		if cell.Width >= 40 {
			cell.CutRight(17).PutRight(0, theme.Muted.Of(text.Bytes(number.Value(gpu.MemoryUsedBytes))+pad(wholeUnits(number.Value(gpu.PowerWatts), " W"), -7)))
		}
		drawGauge(cell, fmt.Sprint(gpu.Index), number.Value(gpu.UtilizationPercent), style)
	}
}
