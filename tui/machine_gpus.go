package tui

import (
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/theme"
)

// gpuColumn is one reading in the table of GPUs.
type gpuColumn struct {
	title string
	// width has room for the usual figures, so that the table stays still as they change.
	width int
	cell  func(monitor.GPU) theme.Line
}

var gpuColumns = []gpuColumn{
	{"memory", 19, func(g monitor.GPU) theme.Line { return bytesOutOf(g.MemoryUsedBytes, g.MemoryTotalBytes) }},
	{"power", 11, func(g monitor.GPU) theme.Line { return wholeOutOf(g.PowerWatts, g.PowerLimitWatts, " W") }},
	{"temp", 5, func(g monitor.GPU) theme.Line {
		celsius := number.Value(g.TemperatureCelsius)
		return theme.Line{theme.Heat(celsius / 100).Of(wholeUnits(celsius, "°C"))}
	}},
	{"throttle", 9, throttleCell},
	{"clock", 15, func(g monitor.GPU) theme.Line { return wholeOutOf(g.SMClockMegahertz, g.MaxSMClockMegahertz, " MHz") }},
	{"SMs", 4, func(g monitor.GPU) theme.Line { return percentReadout(g.SMActivityPercent) }},
	{"tensor", 6, func(g monitor.GPU) theme.Line { return percentReadout(g.TensorActivityPercent) }},
}

func throttleCell(gpu monitor.GPU) theme.Line {
	switch {
	case gpu.ThrottleReasons == nil:
		return theme.Line{theme.Muted.Of(text.Missing)}
	case len(gpu.ThrottleReasons) == 0:
		return theme.Line{theme.Muted.Of("none")}
	}
	return theme.Line{theme.Warning.Of(strings.Join(gpu.ThrottleReasons, ","))}
}

// fitColumns returns the columns that have room, widened to their cells, and the rest.
func fitColumns(gpus []monitor.GPU, room int) (shown, left []gpuColumn) {
	for _, column := range gpuColumns {
		for _, gpu := range gpus {
			column.width = max(column.width, canvas.Width(column.cell(gpu)...))
		}
		if column.width += 2; column.width <= room && left == nil {
			shown, room = append(shown, column), room-column.width
		} else {
			left = append(left, column)
		}
	}
	return shown, left
}

// drawGPUs takes the rows that it needs off the top. Each GPU has a row, or
// where they are too many a gauge; below is what else there is to say of the chosen one.
func (m *machinePanels) drawGPUs(c *canvas.Canvas) {
	const frame, margins, leastGauge = 2, 4, 16
	gpus, width := m.now().GPUs, c.Width-margins
	shown, left := fitColumns(gpus, width-leastGauge)
	notes, rows := m.gpuNotes(left, width), len(gpus)+1
	tabulate := shown != nil && frame+rows+len(notes) <= c.Height
	if !tabulate {
		across := max(width/leastGauge, 1)
		notes, rows = m.gpuNotes(gpuColumns, width), (len(gpus)+across-1)/across
	}
	inside := c.CutTop(frame+rows+len(notes)).Panel(text.Plural(len(gpus), "GPU"), theme.Line{theme.Plain.Of(gpus[m.chosen].Name)}).Inset(1, 0)
	table := inside.CutTop(rows)
	inside.Lines(notes)
	if tabulate {
		for _, column := range slices.Backward(shown) {
			part := table.CutRight(column.width)
			part.PutRight(0, theme.Muted.Of(column.title))
			for i, gpu := range gpus {
				part.PutRight(1+i, column.cell(gpu)...)
			}
		}
		table.CutTop(1).PutRight(0, theme.Muted.Of("utilization"))
	}
	if table.Height == 0 {
		return
	}
	for i, cell := range cells(table, len(gpus)) {
		label := pad(fmt.Sprint(gpus[i].Index), -len(fmt.Sprint(len(gpus)-1)))
		if marker := cell.CutLeft(min(len(gpus)-1, 1)); i == m.chosen {
			marker.Put(0, 0, theme.Accent.Of("▸"))
		}
		drawGauge(cell, label, number.Value(gpus[i].UtilizationPercent), gpuInk)
	}
}

// gpuNotes has every GPU's fault, and the chosen one's readings that have no column.
func (m *machinePanels) gpuNotes(columns []gpuColumn, width int) []theme.Line {
	var faults, lines []theme.Line
	gpus := m.now().GPUs
	for _, gpu := range gpus {
		if gpu.Error != nil {
			faults = append(faults, theme.Line{theme.Bad.Of(fmt.Sprintf("GPU %d: %s", gpu.Index, *gpu.Error))})
		}
	}
	for _, column := range columns {
		item := append(theme.Line{theme.Muted.Of(column.title + " ")}, column.cell(gpus[m.chosen])...)
		if n := len(lines) - 1; n >= 0 && canvas.Width(lines[n]...)+2+canvas.Width(item...) <= width {
			lines[n] = slices.Concat(lines[n], theme.Line{theme.Plain.Of("  ")}, item)
		} else {
			lines = append(lines, item)
		}
	}
	return append(wrapAll(width, faults), lines...)
}
