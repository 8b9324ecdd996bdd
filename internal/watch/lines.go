package watch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
)

// Lines spells a sample for a log or a pipe: a line for each GPU and each of its processes, and one for the host.
func Lines(sample monitor.Sample) []string {
	var lines []string
	if sample.GPUError != nil {
		lines = append(lines, "GPU    "+*sample.GPUError)
	}
	for _, gpu := range sample.GPUs {
		lines = append(lines, fmt.Sprintf("GPU %-2d %s", gpu.Index, strings.Join(gpuFacts(gpu), ", ")))
		for _, process := range Processes(gpu) {
			lines = append(lines, fmt.Sprintf("       %s %d, %s", cmp.Or(process.Name, "process"), process.PID, size(process.MemoryBytes)))
		}
	}
	host := sample.Host
	return append(lines, fmt.Sprintf("Host   CPU %s, RAM %s of %s", percent(host.CPUPercent), size(host.MemoryUsedBytes), size(host.MemoryTotalBytes)))
}

// Processes lists a GPU's compute processes, and then those that only draw, with "(graphics)" after their names.
func Processes(gpu monitor.GPU) []monitor.GPUProcess {
	all := slices.Clone(gpu.Processes)
	for _, process := range gpu.GraphicsProcesses {
		if !slices.ContainsFunc(gpu.Processes, func(p monitor.GPUProcess) bool { return p.PID == process.PID }) {
			process.Name = cmp.Or(process.Name, "process") + " (graphics)"
			all = append(all, process)
		}
	}
	return all
}

func gpuFacts(gpu monitor.GPU) []string {
	facts := []string{
		cmp.Or(gpu.Name, text.Missing) + ": utilization " + percent(gpu.UtilizationPercent),
		"memory " + size(gpu.MemoryUsedBytes) + " of " + size(gpu.MemoryTotalBytes),
		"power " + text.Unit(number.Value(gpu.PowerWatts), "W"),
		"temperature " + text.Unit(number.Value(gpu.TemperatureCelsius), "C"),
		"clock " + text.Unit(number.Value(gpu.SMClockMegahertz), "MHz"),
	}
	if gpu.SMActivityPercent != nil {
		facts = append(facts, "SMs "+percent(gpu.SMActivityPercent), "tensor cores "+percent(gpu.TensorActivityPercent))
	}
	if len(gpu.ThrottleReasons) > 0 {
		facts = append(facts, "held down by "+strings.Join(gpu.ThrottleReasons, " and "))
	}
	if gpu.Error != nil {
		facts = append(facts, *gpu.Error)
	}
	return facts
}

func percent(reading *float64) string { return text.Percentage(number.Value(reading)) }
func size(bytes *uint64) string       { return text.Bytes(number.Value(bytes)) }

// Once takes one sample. Rates need a moment, so it lasts a quarter of a second.
func Once() monitor.Sample {
	m := monitor.Open()
	defer m.Close()
	m.Sample()
	time.Sleep(250 * time.Millisecond)
	sample := m.Sample()
	asProgram(&sample.Host, nil)
	return sample
}
