package readings

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/theme"
)

// Percent is a reading out of 100.
func Percent(percent *float64) string { return theme.Strong.Render(percentage(percent)) }

func percentage(percent *float64) string { return text.Percentage(number.Value(percent)) }

func whole(value *float64, unit string) string {
	if value == nil {
		return text.Missing
	}
	return fmt.Sprintf("%.0f%s", *value, unit)
}

// outOf spells a reading and its limit: 66 W / 70 W.
func outOf(value, limit string) string {
	if value == text.Missing || limit == text.Missing {
		return theme.Strong.Render(value)
	}
	return theme.Strong.Render(value) + theme.Muted.Render(" / "+limit)
}

// BytesOutOf is the memory in use, and all that there is.
func BytesOutOf(used, total *uint64) string {
	return outOf(text.Bytes(number.Value(used)), text.Bytes(number.Value(total)))
}

func temperature(gpu monitor.GPU) string {
	return theme.Heat(number.Value(gpu.TemperatureCelsius) / 100).Render(whole(gpu.TemperatureCelsius, "°C"))
}

// gauge is a bar with its figure.
func gauge(percent float64, width int, style lipgloss.Style) string {
	figure := theme.Plain.Render(text.Percentage(percent))
	if percent == 0 {
		figure = theme.Muted.Render("idle")
	}
	return chart.Bar(percent/100, width-5, style) + layout.Pad(figure, -5)
}

// leastGauge is the width of one with its number, and a gap.
const leastGauge = 16

// grid shares a space among so many items of one line each, down and then across.
func grid(count int, item func(index, width int) string) layout.View {
	return func(width, height int) string {
		across := (count + height - 1) / height
		down, each := (count+across-1)/across, (width+layout.Gap)/across
		lines := make([]string, down)
		for i := range count {
			lines[i%down] += strings.Repeat(" ", min(i/down, 1)*layout.Gap) + layout.Clip(item(i, each-layout.Gap), each-layout.Gap, 1)
		}
		return strings.Join(lines, "\n")
	}
}

// Cores gives each core a gauge or, if they are too many, one cell.
func Cores(percents []float64, style lipgloss.Style) layout.View {
	digits := len(fmt.Sprint(len(percents) - 1))
	return func(width, height int) string {
		switch {
		case len(percents) == 0:
			return layout.Message(theme.Muted.Render(text.Missing))(width, height)
		case len(percents) > height*(width/leastGauge):
			return layout.Wrap(width, chart.Spark(percents, width*height, style))
		}
		return grid(len(percents), func(i, width int) string {
			return theme.Muted.Render(fmt.Sprintf("%*d ", digits, i)) + gauge(percents[i], width-digits-1, style)
		})(width, height)
	}
}
