package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/verdict"
	"gpubench-tui/internal/watch"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/readings"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// panels shows a watch, for the Machine screen and for the watch command.
type panels struct {
	state   *watch.State
	traffic *trafficLog
	// chosen is the index of the GPU that is charted.
	chosen int
}

var window = readings.Window{Least: 20, Most: 120, Jump: 20}

func gpuStyle(monitor.GPU) lipgloss.Style { return theme.Lane(0) }
func hostStyle() lipgloss.Style           { return theme.Lane(1) }

func (p *panels) now() monitor.Sample {
	if p.state == nil {
		return monitor.Sample{}
	}
	return pick.Last(p.state.Recent)
}

func (p *panels) seconds() float64 { return p.now().Time.Sub(p.state.Started).Seconds() }

func (p *panels) Keys() keys.Table {
	count := len(p.now().GPUs)
	choose := func(by int) { p.chosen = (p.chosen + by + count) % count }
	return keys.Table{keys.Horizontal("GPU", "Chart another GPU", choose).Unless(count < 2)}
}

func (p *panels) Caption() []string {
	if p.state == nil || p.state.Machine.DriverVersion == nil {
		return nil
	}
	machine := p.state.Machine
	return []string{theme.Labelled("driver", *machine.DriverVersion), theme.Labelled("CUDA", *cmp.Or(machine.CUDAVersion, new(text.Missing)))}
}

func (p *panels) findings(width, height int) layout.Part {
	return layout.Lines(layout.Wrap(width-2, results.Findings(result.Run{Findings: p.state.Findings})...), height/4)
}

// view has the GPUs at the top, the processes and the host at the bottom, and charts in the room between.
func (p *panels) view(width, height int) string {
	const frame, leastDetails, leastChart = 2, 6, 5
	var top layout.Part
	var rest int
	now := p.now()
	if now.GPUError != nil {
		why := layout.Wrap(width-2, theme.Prose(theme.Muted, words.Sentence(*now.GPUError)))
		top, rest = layout.Lines(why, height/3), height-min(layout.Height(why), height/3)
	} else {
		gpus := readings.GPUs{
			All: now.GPUs, Odd: verdict.OddGPUs(bench.RecentReadings(p.state.Recent)), PCIe: pick.Last(p.traffic.recent()).PCIe, Chosen: p.chosen, Style: gpuStyle,
		}
		rows := gpus.Height()
		if rows > height {
			rows = gpus.LeastHeight(width)
		}
		top, rest = layout.Fixed(rows, gpus.View), height-rows
	}
	details := frame + max(len(p.processes())+1, layout.Height(p.hostLines(width))+min(len(now.Host.CorePercents), 4))
	chartRows, chartWidth := leastChart, roomyChart
	if len(scriptPlots(p.state.Run)) > 0 { // its two curves and the GPU's three come before the details
		chartRows, chartWidth = 2*(chart.LeastHeight+frame), narrowChart
	}
	switch spare := rest - chartRows; {
	case spare >= leastDetails || spare >= frame+2 && p.state.Subject != "":
		details = min(details, spare, max(rest/3, leastDetails))
	case p.state.Subject == "" || rest < 3: // a program's view has more need of charts
		details = rest
	default:
		details = 0
	}
	return layout.Rows(top, layout.Share(1, chartGrid(p.plots(), chartWidth)), layout.Fixed(details, p.details))(width, height)
}

// The widths that a chart needs, and that it is best given.
const narrowChart, roomyChart = 38, 60

// chartGrid shows as many of the first plots as have room, three across if each then has chartWidth.
func chartGrid(plots []chart.Plot, chartWidth int) layout.View {
	return func(width, height int) string {
		across := pick.Clamp(max(min(width/narrowChart, 2), width/chartWidth)-1, 2) + 1
		var rows []layout.Part
		for row := range slices.Chunk(plots, across) {
			var cells []layout.Part
			for _, plot := range row {
				cells = append(cells, layout.Share(1, plot.View))
			}
			rows = append(rows, layout.Share(1, layout.Columns(cells...)))
		}
		return layout.Stack(chart.LeastHeight+2, rows...)(width, height)
	}
}

// plots is in order of importance.
func (p *panels) plots() []chart.Plot {
	now := p.now()
	cpu := p.plot(readings.CPUChart(now.Host), hostStyle())
	ram := p.plot(readings.Chart{
		Title: "RAM", Y: chart.Axis{Unit: chart.Bytes, To: number.Value(now.Host.MemoryTotalBytes)},
		Read:    func(s monitor.Sample) float64 { return number.Value(s.Host.MemoryUsedBytes) },
		Readout: []string{readings.BytesOutOf(now.Host.MemoryUsedBytes, now.Host.MemoryTotalBytes)},
	}, hostStyle())
	disk := p.trafficPlot("Disk", "read", "write", func(t monitor.Traffic) monitor.Rates { return t.Disk })
	network := p.trafficPlot("Network", "in", "out", func(t monitor.Traffic) monitor.Rates { return t.Network })
	if len(now.GPUs) == 0 {
		return append(scriptPlots(p.state.Run), cpu, ram, disk, network)
	}
	gpu := now.GPUs[p.chosen]
	utilization, memory, power := readings.GPUCharts(now, gpu.UUID)
	style := gpuStyle(gpu)
	pcie := p.trafficPlot("PCIe", "in", "out", p.pcie)
	if script := scriptPlots(p.state.Run); len(script) > 0 {
		return append(script, p.plot(utilization, style), p.plot(memory, style), p.plot(power, style), cpu, pcie, ram, disk, network)
	}
	return []chart.Plot{p.plot(utilization, style), cpu, p.plot(memory, style), p.plot(power, style), pcie, ram, disk, network}
}

func (p *panels) plot(reading readings.Chart, style lipgloss.Style) chart.Plot {
	plot, series := window.Plot(reading, p.seconds()), chart.Series{Shape: chart.Area, Style: style}
	for _, sample := range p.state.Recent {
		series.Points = append(series.Points, chart.Point{X: sample.Time.Sub(p.state.Started).Seconds(), Y: reading.Read(sample)})
	}
	plot.Series = []chart.Series{series}
	return plot
}

func (p *panels) details(width, height int) string {
	now := p.now()
	host := layout.Share(6, layout.Box("Host", func(width, height int) string {
		lines := p.hostLines(width)
		return layout.Rows(layout.Fixed(layout.Height(lines), layout.Text(lines)), layout.Share(1, readings.Cores(now.Host.CorePercents, hostStyle())))(width, height)
	}, theme.Muted.Render("CPU ")+readings.Percent(now.Host.CPUPercent), theme.Muted.Render(p.state.Machine.CPUModel)))
	processes := layout.Share(5, layout.Box("GPU processes", p.processTable))
	switch {
	case len(now.GPUs) > 0 && width >= 70:
		return layout.Columns(processes, host)(width, height)
	case len(now.GPUs) > 0 && height >= 9:
		return layout.Rows(processes, host)(width, height)
	}
	return layout.Rows(host)(width, height)
}

func (p *panels) hostLines(width int) string {
	host, traffic := p.now().Host, pick.Last(p.traffic.recent()).Traffic
	line := func(label string, figures ...string) string {
		return theme.Muted.Width(5).Render(label) + layout.Fit(width-5, " ", figures...)
	}
	lines := []string{
		line("RAM", readings.BytesOutOf(host.MemoryUsedBytes, host.MemoryTotalBytes)),
		line("disk", rates(traffic.Disk, "read", "write")...), line("net", rates(traffic.Network, "in", "out")...),
	}
	if len(p.now().GPUs) > 0 {
		lines = append(lines, line("PCIe", rates(p.pcie(traffic), "in", "out")...))
	}
	if p.state.Subject != "" {
		lines = slices.Insert(lines, 1, theme.Labelled("processes", fmt.Sprint(p.state.Processes)+" in all, the largest "+text.Bytes(number.Value(host.ResidentBytes))))
	}
	if host.QuotaThrottledPercent != nil {
		lines = append(lines, theme.Labelled(fmt.Sprintf("quota of %.3g cores withholds", p.state.Machine.Cores), text.Percentage(*host.QuotaThrottledPercent)))
	}
	return strings.Join(lines, "\n")
}

// process is one that uses a GPU.
type process struct {
	monitor.GPUProcess
	gpu int
}

// processes has those of the chosen GPU first.
func (p *panels) processes() (all []process) {
	gpus := p.now().GPUs
	for i := range gpus {
		gpu := gpus[(p.chosen+i)%len(gpus)]
		for _, own := range watch.Processes(gpu) {
			all = append(all, process{own, gpu.Index})
		}
	}
	return all
}

func (p *panels) processTable(width, height int) string {
	all := p.processes()
	if len(all) == 0 && slices.ContainsFunc(p.now().GPUs, func(gpu monitor.GPU) bool { return gpu.Processes != nil }) {
		return theme.Muted.Render("none")
	} else if len(all) == 0 {
		return theme.Muted.Render(text.Missing)
	}
	column := func(title string, right bool, spell func(process) string) layout.Column {
		return layout.Column{Title: title, Right: right, Cell: func(row int) string {
			if slices.Contains(p.state.OwnPIDs, all[row].PID) {
				return theme.Lane(0).Render(spell(all[row]))
			}
			return theme.Plain.Render(spell(all[row]))
		}}
	}
	return new(layout.Table).Show(len(all),
		column("GPU", true, func(p process) string { return strconv.Itoa(p.gpu) }),
		column("PID", true, func(p process) string { return strconv.Itoa(p.PID) }),
		column("memory", true, func(p process) string { return text.Bytes(number.Value(p.MemoryBytes)) }),
		column("command", false, func(p process) string { return cmp.Or(p.Name, text.Missing) }),
	)(width, height)
}
