// Package readings shows a machine's readings, alike for Live, Machine and watch: as charts, gauges and a table of GPUs.
package readings

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gpubench-tui/internal/number"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/theme"
)

// Chart is one reading over time.
type Chart struct {
	Title   string
	Y       chart.Axis
	Read    func(monitor.Sample) float64
	Readout []string
	// Empty stands in a chart with nothing to draw.
	Empty string
}

// Window is the seconds that a chart shows. It moves on by jumps, which cost a slow link less than scrolling.
type Window struct{ Least, Most, Jump float64 }

// Plot returns a chart that has no series yet, and ends at a time.
func (w Window) Plot(c Chart, seconds float64) chart.Plot {
	x := chart.Axis{Unit: chart.Seconds, To: w.Least}
	if seconds > w.Most {
		x.From = math.Ceil((seconds-w.Most)/w.Jump) * w.Jump
		x.To = x.From + w.Most
	}
	return chart.Plot{Title: c.Title, Readout: c.Readout, X: x, Y: c.Y, Empty: c.Empty}
}

var percentAxis = chart.Axis{Unit: chart.Percent, To: 100}

// Find returns the GPU with a UUID, or one with no readings.
func Find(sample monitor.Sample, uuid string) monitor.GPU {
	if i := slices.IndexFunc(sample.GPUs, func(gpu monitor.GPU) bool { return gpu.UUID == uuid }); i >= 0 {
		return sample.GPUs[i]
	}
	return monitor.GPU{}
}

// GPUCharts is the utilization, memory and power of one GPU.
func GPUCharts(now monitor.Sample, uuid string) (utilization, memory, power Chart) {
	gpu, name := Find(now, uuid), "GPU "
	if len(now.GPUs) > 1 && gpu.UUID != "" {
		name = fmt.Sprintf("GPU %d ", gpu.Index)
	}
	utilization = Chart{
		Title: name + "utilization", Y: percentAxis, Readout: []string{Percent(gpu.UtilizationPercent)},
		Read: func(s monitor.Sample) float64 { return number.Value(Find(s, uuid).UtilizationPercent) },
	}
	if gpu.Error != nil {
		utilization.Empty, utilization.Readout = *gpu.Error, append(utilization.Readout, theme.Bad.Render("fault"))
	}
	memory = Chart{
		Title: name + "memory", Y: chart.Axis{Unit: chart.Bytes, To: number.Value(gpu.MemoryTotalBytes)},
		Readout: []string{BytesOutOf(gpu.MemoryUsedBytes, gpu.MemoryTotalBytes)},
		Read:    func(s monitor.Sample) float64 { return number.Value(Find(s, uuid).MemoryUsedBytes) },
	}
	power = Chart{
		Title: "Power", Y: chart.Axis{To: number.Value(gpu.PowerLimitWatts)},
		Readout: []string{outOf(whole(gpu.PowerWatts, " W"), whole(gpu.PowerLimitWatts, " W")), theme.Warning.Render(strings.Join(gpu.ThrottleReasons, ","))},
		Read:    func(s monitor.Sample) float64 { return number.Value(Find(s, uuid).PowerWatts) },
	}
	if gpu.TemperatureCelsius != nil {
		power.Readout = append(power.Readout, temperature(gpu))
	}
	if gpu.SMClockMegahertz != nil {
		power.Readout = append(power.Readout, theme.Muted.Render(whole(gpu.SMClockMegahertz, " MHz")))
	}
	return utilization, memory, power
}

// CPUChart is the load of all cores.
func CPUChart(now monitor.Host) Chart {
	return Chart{
		Title: "CPU", Y: percentAxis, Readout: []string{Percent(now.CPUPercent)},
		Read: func(s monitor.Sample) float64 { return number.Value(s.Host.CPUPercent) },
	}
}
