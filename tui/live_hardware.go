package tui

import (
	"fmt"
	"math"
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

// hardware is the charts of a session's readings, coloured by the lane that had the machine.
type hardware struct {
	*live
	now monitor.Sample
	// uuid is that of the GPU to chart, or empty if there is none.
	uuid string
}

// hardware charts the GPU of the lane in focus or else, so that the contrast shows, one that is idle.
func (l *live) hardware() hardware {
	lane := l.state.Lanes[l.focus()]
	h := hardware{live: l, now: last(l.state.Recent).Sample, uuid: lane.Setup.Device.UUID}
	for _, other := range l.state.Lanes {
		if h.uuid == "" && other.Host == lane.Host {
			h.uuid = other.Setup.Device.UUID
		}
	}
	for _, gpu := range h.now.GPUs {
		if h.uuid == "" {
			h.uuid = gpu.UUID
		}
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

// The charts show so many seconds, and then move on by jumps, which cost a slow link less than scrolling.
const windowSeconds, jumpSeconds = 300, 30

func (h hardware) plot(title string, y chart.Axis, read func(monitor.Sample) float64, readout ...theme.Line) chart.Plot {
	recent := h.state.Recent
	plot := chart.Plot{Title: title + h.onHost(), Readout: readout, Y: y, X: chart.Axis{Unit: chart.Seconds, To: 10}}
	if over := last(recent).Seconds - windowSeconds; over > 0 {
		plot.X.From = math.Ceil(over/jumpSeconds) * jumpSeconds
		plot.X.To = plot.X.From + windowSeconds
	}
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
	for _, moment := range h.state.Recent {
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

var percentAxis = chart.Axis{Unit: chart.Percent, To: 100}

func percentReadout(percent *float64) theme.Line {
	return theme.Line{theme.Strong.Of(text.Percent(number.Value(percent)/100, 0))}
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
	total := number.Value(gpu.MemoryTotalBytes)
	return h.plot("GPU memory", chart.Axis{Unit: chart.Bytes, To: total},
		func(s monitor.Sample) float64 { return number.Value(gpuIn(s, h.uuid).MemoryUsedBytes) },
		outOf(text.Bytes(number.Value(gpu.MemoryUsedBytes)), text.Bytes(total)))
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

func wholeUnits(value float64, unit string) string {
	if number.Of(value) == nil {
		return text.Missing
	}
	return fmt.Sprintf("%.0f%s", value, unit)
}

func (h hardware) cpu() chart.Plot {
	return h.plot("CPU", percentAxis, func(s monitor.Sample) float64 { return number.Value(s.Host.CPUPercent) },
		percentReadout(h.now.Host.CPUPercent))
}

// memory is the process's own: against all of RAM, a small model would be a flat line.
func (h hardware) memory() chart.Plot {
	return h.plot("Memory", chart.Axis{Unit: chart.Bytes}, func(s monitor.Sample) float64 { return number.Value(s.Host.ResidentBytes) },
		theme.Line{theme.Strong.Of(text.Bytes(number.Value(h.now.Host.ResidentBytes)))}, theme.Line{theme.Muted.Of("this process")})
}

func (h hardware) drawCores(c canvas.Canvas) {
	model := h.state.Lanes[h.focus()].Run.Machine.CPUModel
	drawCoreLoads(c.Panel("Cores", theme.Line{theme.Muted.Of(model)}).Inset(1, 0), h.now.Host.CorePercents, h.curveOf(h.focus()).style())
}

// drawCoreLoads gives each core a gauge or, if they are too many, one cell.
func drawCoreLoads(c canvas.Canvas, percents []float64, style theme.Style) {
	const cellWidth = 15
	switch {
	case len(percents) == 0:
		c.Notice(theme.Muted.Of(text.Missing))
	case len(percents) > c.Height*(c.Width/cellWidth):
		c.Lines(canvas.Wrap(c.Width, chart.Spark(percents, c.Width*c.Height, style)))
	default:
		for i, cell := range cells(c, len(percents)) {
			drawGauge(cell, pad(fmt.Sprint(i), -len(fmt.Sprint(len(percents)-1))), percents[i], style)
		}
	}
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

// cells shares a canvas among so many items of one row each, down and then across.
func cells(c canvas.Canvas, count int) []canvas.Canvas {
	const gap = 2
	columns := (count + c.Height - 1) / max(c.Height, 1)
	rows, width := (count+columns-1)/max(columns, 1), (c.Width+gap)/max(columns, 1)
	all := make([]canvas.Canvas, count)
	for i := range all {
		all[i] = c.Part(i/rows*width, i%rows, width-gap, 1)
	}
	return all
}

func drawGauge(c canvas.Canvas, label string, percent float64, style theme.Style) {
	figure := theme.Plain.Of(text.Percent(percent/100, 0))
	if percent == 0 {
		figure = theme.Muted.Of("idle")
	}
	c.CutRight(5).PutRight(0, figure)
	x := c.Put(0, 0, theme.Muted.Of(label)) + 1
	c.Put(x, 0, chart.Bar(percent/100, c.Width-x, style)...)
}
