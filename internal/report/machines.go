package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// machines describes each machine once, for a reader who was not there.
func machines(c compare.Comparison) []Remark {
	return byLane(c, func(lane compare.Lane) []Remark {
		var lines remarks
		run, machine := lane.First(), lane.First().Machine
		var cores string
		if machine.Cores > 0 {
			cores = fmt.Sprintf("%g usable cores", machine.Cores)
		}
		lines.add(cmp.Or(strings.TrimSpace(run.Name), "unnamed"), machine.CPUModel, cores,
			phrase("%s RAM", text.Bytes(number.Value(machine.RAMBytes))), installedGPUs(run),
			phrase("driver %s", *cmp.Or(machine.DriverVersion, new(string))), machine.OS, phrase("gpubench-tui %s", run.Version))
		return lines
	})
}

func installedGPUs(run *result.Run) string {
	var models []string
	counts := map[string]int{}
	for _, gpu := range run.Machine.GPUs {
		model := join(" ", gpu.Name, phrase("(%s)", text.Bytes(number.Value(gpu.MemoryBytes))))
		if counts[model]++; !slices.Contains(models, model) {
			models = append(models, model)
		}
	}
	for i, model := range models {
		models[i] = fmt.Sprintf("%d x %s", counts[model], model)
	}
	return strings.Join(models, ", ")
}
