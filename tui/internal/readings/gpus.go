package readings

import (
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/verdict"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/theme"
)

// GPUs is a panel with a row for each GPU of a machine.
type GPUs struct {
	All []monitor.GPU
	// Odd are those that do worse than their siblings.
	Odd []verdict.OddGPU
	// PCIe is each one's traffic, if that is measured.
	PCIe []monitor.Rates
	// Chosen is the index of the one that is charted.
	Chosen int
	// Style is that of a GPU's gauges.
	Style func(monitor.GPU) lipgloss.Style
	// Place follows the title.
	Place string
}

// Height is what the whole table takes, with its frame.
func (g GPUs) Height() int { return len(g.All) + 3 }

// LeastHeight is what the panel takes with just a gauge for each GPU, and the readings of the chosen one.
func (g GPUs) LeastHeight(width int) int {
	across := max((width-2)/leastGauge, 1)
	return (len(g.All)+across-1)/across + 3
}

// View says in the foot of its frame why a GPU is marked.
func (g GPUs) View(width, height int) string {
	chosen := g.All[g.Chosen]
	panel := layout.Panel{Title: text.Plural(len(g.All), "GPU") + g.Place, Readout: []string{theme.Plain.Render(chosen.Name)}}
	if why := g.trouble(); why != "" {
		why = ansi.Truncate(" "+why, width-4, "…") + " "
		panel.Foot = why + theme.Frame.Render(strings.Repeat("─", max(width-2-lipgloss.Width(why), 0)))
	}
	if height >= g.Height() {
		panel.Flush = true
		return panel.Around(new(layout.Table).Show(len(g.All), g.columns()...))(width, height)
	}
	figures := func(width, _ int) string {
		return layout.Fit(width, "  ", theme.Accent.Render(fmt.Sprint("GPU ", chosen.Index)), temperature(chosen), theme.Plain.Render(whole(chosen.PowerWatts, " W")),
			BytesOutOf(chosen.MemoryUsedBytes, chosen.MemoryTotalBytes), theme.Plain.Render(whole(chosen.SMClockMegahertz, " MHz")), throttling(chosen))
	}
	gauges := grid(len(g.All), func(i, width int) string { return g.label(i) + g.utilization(i, width-lipgloss.Width(g.label(i))) })
	return panel.Around(layout.Rows(layout.Share(1, gauges), layout.Fixed(min(height-3, 1), figures)))(width, height)
}

func (g GPUs) trouble() string {
	var all []string
	for _, gpu := range g.All {
		if gpu.Error != nil {
			all = append(all, theme.Bad.Render(fmt.Sprintf("GPU %d: %s", gpu.Index, *gpu.Error)))
		}
	}
	for _, odd := range g.Odd {
		all = append(all, theme.Warning.Render(fmt.Sprintf("! GPU %d: %s", odd.Index, odd.Why)))
	}
	return strings.Join(all, "  ")
}

// isOdd says whether a GPU is so in one of some readings or, given none, in any.
func (g GPUs) isOdd(index int, in ...verdict.Reading) bool {
	return slices.ContainsFunc(g.Odd, func(odd verdict.OddGPU) bool {
		return odd.Index == index && (in == nil || slices.ContainsFunc(in, func(r verdict.Reading) bool { return slices.Contains(odd.In, r) }))
	})
}

func (g GPUs) label(index int) string {
	cursor, style, mark := " ", theme.Muted, " "
	if index == g.Chosen && len(g.All) > 1 {
		cursor = theme.Accent.Render("▸")
	}
	if g.isOdd(index) {
		style, mark = theme.Warning.Bold(true), "!"
	}
	return cursor + style.Render(fmt.Sprintf("%*d%s", len(fmt.Sprint(len(g.All)-1)), g.All[index].Index, mark))
}

func (g GPUs) utilization(index, width int) string {
	style := g.Style(g.All[index])
	if g.isOdd(index) {
		style = theme.Warning
	}
	return gauge(number.Value(g.All[index].UtilizationPercent), width, style)
}

func (g GPUs) columns() []layout.Column {
	column := func(title string, least, drop int, cell func(monitor.GPU) string, odd ...verdict.Reading) layout.Column {
		return layout.Column{Title: title, Width: least, Drop: drop, Right: true, Cell: func(i int) string {
			if odd != nil && g.isOdd(i, odd...) {
				return theme.Warning.Bold(true).Reverse(true).Render(ansi.Strip(cell(g.All[i])))
			}
			return cell(g.All[i])
		}}
	}
	pcie := slices.Concat(g.PCIe, make([]monitor.Rates, len(g.All)))
	return []layout.Column{
		{Title: "GPU", Cell: g.label},
		{Title: "utilization", Width: 11, Fill: g.utilization},
		{Width: 8, Drop: 9, Fill: func(i, width int) string {
			return chart.Bar(number.Value(g.All[i].MemoryUsedBytes)/number.Value(g.All[i].MemoryTotalBytes), width, g.Style(g.All[i]))
		}},
		column("mem GiB", 7, 2, func(gpu monitor.GPU) string {
			return fraction("%.1f", gibibytes(gpu.MemoryUsedBytes), gibibytes(gpu.MemoryTotalBytes))
		}),
		column("watts", 7, 1, func(gpu monitor.GPU) string { return fraction("%.0f", gpu.PowerWatts, gpu.PowerLimitWatts) }, verdict.Power, verdict.PowerLimit),
		column("temp", 4, 0, temperature, verdict.Temperature),
		column("MHz", 4, 3, func(gpu monitor.GPU) string { return fraction("%.0f", gpu.SMClockMegahertz, nil) }, verdict.Clock),
		column("SM", 4, 5, func(gpu monitor.GPU) string { return optional(percentage(gpu.SMActivityPercent)) }, verdict.SMActivity),
		column("tensor", 4, 6, func(gpu monitor.GPU) string { return optional(percentage(gpu.TensorActivityPercent)) }),
		{Title: "PCIe in", Width: 10, Drop: 7, Right: true, Cell: func(i int) string { return optional(Rate(pcie[i].InBytesPerSecond)) }},
		{Title: "PCIe out", Width: 10, Drop: 7, Right: true, Cell: func(i int) string { return optional(Rate(pcie[i].OutBytesPerSecond)) }},
		column("throttling", 10, 4, throttling, verdict.Throttling, verdict.Lost),
	}
}

func gibibytes(bytes *uint64) *float64 { return number.Of(number.Value(bytes) / (1 << 30)) }

// fraction is a reading and its limit, without their unit: 66/70.
func fraction(format string, value, limit *float64) string {
	switch {
	case value == nil:
		return theme.Muted.Render(text.Missing)
	case limit == nil:
		return theme.Plain.Render(fmt.Sprintf(format, *value))
	}
	return theme.Plain.Render(fmt.Sprintf(format, *value)) + theme.Muted.Render("/"+whole(limit, ""))
}

// optional is for a reading that only some cards give, so that the others have no column for it.
func optional(cell string) string { return strings.TrimPrefix(cell, text.Missing) }

// Rate spells traffic: 1.20 GiB/s.
func Rate(bytesPerSecond *float64) string {
	if bytesPerSecond == nil {
		return text.Missing
	}
	return text.Bytes(*bytesPerSecond) + "/s"
}

func throttling(gpu monitor.GPU) string {
	switch {
	case gpu.ThrottleReasons == nil:
		return theme.Muted.Render(text.Missing)
	case len(gpu.ThrottleReasons) == 0:
		return theme.Muted.Render("none")
	}
	return theme.Warning.Render(ansi.Truncate(strings.Join(gpu.ThrottleReasons, ","), 12, "…"))
}
