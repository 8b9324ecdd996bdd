package tui

import (
	"cmp"
	"fmt"
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/watch"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// machinePanels draws a watch, for the Machine screen and for the watch command.
type machinePanels struct {
	state *watch.State
	// chosen is the index of the GPU that is charted.
	chosen int
}

var gpuInk, hostInk = theme.Lane(0), theme.Lane(1)

func (m *machinePanels) now() monitor.Sample {
	if m.state == nil {
		return monitor.Sample{}
	}
	return last(m.state.Recent)
}

func (m *machinePanels) keys() keys.Table {
	count := len(m.now().GPUs)
	choose := func(by int) { m.chosen = (m.chosen + by + count) % count }
	return keys.Table{keys.Horizontal("GPU", "Chart another GPU", choose).Unless(count < 2)}
}

func (m *machinePanels) caption() []theme.Line {
	if m.state == nil || m.state.Machine.DriverVersion == nil {
		return nil
	}
	machine := m.state.Machine
	return []theme.Line{labelled("driver", *machine.DriverVersion), labelled("CUDA", *cmp.Or(machine.CUDAVersion, new(text.Missing)))}
}

// drawFindings takes the rows that it needs off the bottom.
func (m *machinePanels) drawFindings(c *canvas.Canvas) {
	lines := wrapAll(c.Width-2, findingLines(result.Run{Findings: m.state.Findings}))
	c.CutBottom(min(len(lines), c.Height/4)).Inset(1, 0).Lines(lines)
}

func (m *machinePanels) draw(c canvas.Canvas) {
	const frame, leastChart = 2, 5
	now := m.now()
	if now.GPUError != nil {
		why := canvas.Wrap(c.Width-2, theme.Muted.Of(sentence(*now.GPUError)))
		c.CutTop(min(len(why), c.Height/3)).Inset(1, 0).Lines(why)
	} else {
		m.drawGPUs(&c)
	}

	processes := m.processLines()
	wanted := frame + max(len(processes), len(m.hostLines())+min(len(now.Host.CorePercents), 4))
	switch spare := c.Height - leastChart; {
	case spare >= frame+2:
		m.drawDetails(c.CutBottom(min(wanted, spare, max(c.Height/3, frame+2))), processes)
	case m.state.Subject == "" || c.Height < 3: // a program's view has more need of charts
		m.drawDetails(c, processes)
		return
	}
	plots := m.plots()
	columns := min(max(c.Width/38, 1), 2)
	rows := min(max(c.Height/(leastChart+1), 1), (len(plots)+columns-1)/columns)
	for _, row := range c.Rows(slices.Repeat([]int{1}, rows)...) {
		for _, cell := range row.Columns(slices.Repeat([]int{1}, min(columns, len(plots)))...) {
			plots[0].Draw(cell)
			plots = plots[1:]
		}
	}
}

// plots is in order of importance.
func (m *machinePanels) plots() []chart.Plot {
	now := m.now()
	cpu := m.plot("CPU", percentAxis, hostInk, func(s monitor.Sample) float64 { return number.Value(s.Host.CPUPercent) },
		percentReadout(now.Host.CPUPercent))
	if len(now.GPUs) == 0 {
		return []chart.Plot{cpu, m.plot("RAM", chart.Axis{Unit: chart.Bytes, To: number.Value(now.Host.MemoryTotalBytes)}, hostInk,
			func(s monitor.Sample) float64 { return number.Value(s.Host.MemoryUsedBytes) }, bytesOutOf(now.Host.MemoryUsedBytes, now.Host.MemoryTotalBytes))}
	}
	gpu, name := now.GPUs[m.chosen], "GPU "
	if len(now.GPUs) > 1 {
		name = fmt.Sprintf("GPU %d ", gpu.Index)
	}
	return []chart.Plot{
		m.plot(name+"utilization", percentAxis, gpuInk,
			func(s monitor.Sample) float64 { return number.Value(s.GPUs[m.chosen].UtilizationPercent) }, percentReadout(gpu.UtilizationPercent)),
		cpu,
		m.plot(name+"memory", chart.Axis{Unit: chart.Bytes, To: number.Value(gpu.MemoryTotalBytes)}, gpuInk,
			func(s monitor.Sample) float64 { return number.Value(s.GPUs[m.chosen].MemoryUsedBytes) }, bytesOutOf(gpu.MemoryUsedBytes, gpu.MemoryTotalBytes)),
		m.plot(name+"power", chart.Axis{To: number.Value(gpu.PowerLimitWatts)}, gpuInk,
			func(s monitor.Sample) float64 { return number.Value(s.GPUs[m.chosen].PowerWatts) }, wholeOutOf(gpu.PowerWatts, gpu.PowerLimitWatts, " W")),
	}
}

func (m *machinePanels) plot(title string, y chart.Axis, style theme.Style, read func(monitor.Sample) float64, readout theme.Line) chart.Plot {
	x := timeWindow{least: 20, most: 120, jump: 20}.at(m.now().Time.Sub(m.state.Started).Seconds())
	points := make([]chart.Point, len(m.state.Recent))
	for i, sample := range m.state.Recent {
		points[i] = chart.Point{X: sample.Time.Sub(m.state.Started).Seconds(), Y: read(sample)}
	}
	return chart.Plot{
		Title: title, Readout: []theme.Line{readout}, X: x, Y: y, Series: []chart.Series{{Points: points, Shape: chart.Area, Style: style}},
	}
}

func (m *machinePanels) drawDetails(c canvas.Canvas, processes []theme.Line) {
	switch {
	case len(m.now().GPUs) == 0:
	case c.Width >= 70:
		c.CutLeft((c.Width+1)/2).Panel("GPU processes").Inset(1, 0).Lines(processes)
	case c.Height >= 7:
		c.CutTop(c.Height/2).Panel("GPU processes").Inset(1, 0).Lines(processes)
	}
	host := m.now().Host
	c = c.Panel("Host", theme.Line{theme.Muted.Of("CPU "), percentReadout(host.CPUPercent)[0]}, theme.Line{theme.Muted.Of(m.state.Machine.CPUModel)}).Inset(1, 0)
	lines := m.hostLines()
	c.CutTop(len(lines)).Lines(lines)
	drawCoreLoads(c, host.CorePercents, hostInk)
}

func (m *machinePanels) hostLines() []theme.Line {
	host := m.now().Host
	lines := []theme.Line{append(theme.Line{theme.Muted.Of("RAM ")}, bytesOutOf(host.MemoryUsedBytes, host.MemoryTotalBytes)...)}
	if m.state.Subject != "" {
		lines = append(lines, labelled("processes", fmt.Sprint(m.state.Processes)+" in all, the largest "+text.Bytes(number.Value(host.ResidentBytes))))
	}
	if host.QuotaThrottledPercent != nil {
		lines = append(lines, labelled(fmt.Sprintf("quota of %.3g cores withholds", m.state.Machine.Cores), text.Percentage(*host.QuotaThrottledPercent)))
	}
	return lines
}

func (m *machinePanels) processLines() []theme.Line {
	var lines []theme.Line
	none := text.Missing
	for _, gpu := range m.now().GPUs {
		if gpu.Processes != nil {
			none = "none"
		}
		for _, process := range watch.Processes(gpu) {
			style := theme.Plain
			if slices.Contains(m.state.OwnPIDs, process.PID) {
				style = gpuInk
			}
			lines = append(lines, theme.Line{
				theme.Muted.Of(fmt.Sprint("GPU ", gpu.Index)),
				style.Of(pad(fmt.Sprint(process.PID), -8) + pad(text.Bytes(number.Value(process.MemoryBytes)), -10) + "  " + cmp.Or(process.Name, text.Missing)),
			})
		}
	}
	if lines == nil {
		return []theme.Line{{theme.Muted.Of(none)}}
	}
	return lines
}
