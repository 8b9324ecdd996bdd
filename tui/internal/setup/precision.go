package setup

import (
	"slices"

	"gpubench-tui/presets"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

func (s *Screen) precisionRow() row {
	value := s.chosen(precisionField, "")
	if s.values[precisionField] == "" {
		value = theme.Plain.Render("auto") + theme.Muted.Render(" "+s.preset().Train.Precision)
	}
	return row{
		id: precisionField, label: "Precision", value: value,
		help: "A GPU's arithmetic; mixed is its best. A CPU's is always fp32.",
		step: s.stepper(precisionField, s.precisions()), reset: s.resetter(precisionField),
		press: s.typist(s.values[precisionField]), pressHint: "type",
	}
}

// precisions leaves out those that a ticked GPU lacks. With no GPU ticked, only fp32 is left beside auto and mixed.
func (s *Screen) precisions() []string {
	names := slices.DeleteFunc(presets.PrecisionNames(), func(name string) bool { return name == "auto" || name == "mixed" })
	if s.devices != nil && !s.values.remote() {
		ticked := s.ticked()
		if !slices.ContainsFunc(ticked, func(name string) bool { return name != words.CPU && name != oneThread }) {
			return []string{"", "mixed", "fp32"}
		}
		for _, gpu := range s.devices {
			if gpu.Precisions != nil && (slices.Contains(ticked, gpu.Name) || slices.Contains(ticked, allGPUs) && gpu.Unusable == "") {
				names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(gpu.Precisions, name) })
			}
		}
	}
	return slices.Concat([]string{"", "mixed"}, names, []string{"fp32,mixed"})
}
