package tui

import (
	"fmt"
	"math"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/theme"
)

// timeWindow is the seconds that a chart of readings shows. It moves on by jumps, which cost a slow link less than scrolling.
type timeWindow struct{ least, most, jump float64 }

func (w timeWindow) at(seconds float64) chart.Axis {
	if seconds <= w.most {
		return chart.Axis{Unit: chart.Seconds, To: w.least}
	}
	from := math.Ceil((seconds-w.most)/w.jump) * w.jump
	return chart.Axis{Unit: chart.Seconds, From: from, To: from + w.most}
}

var percentAxis = chart.Axis{Unit: chart.Percent, To: 100}

func percentReadout(percent *float64) theme.Line {
	return theme.Line{theme.Strong.Of(text.Percentage(number.Value(percent)))}
}

func wholeUnits(value float64, unit string) string {
	if number.Of(value) == nil {
		return text.Missing
	}
	return fmt.Sprintf("%.0f%s", value, unit)
}

// outOf spells a reading and its limit: 66.0 W / 70.0 W.
func outOf(value, limit string) theme.Line {
	if value == text.Missing || limit == text.Missing {
		return theme.Line{theme.Strong.Of(value)}
	}
	return theme.Line{theme.Strong.Of(value), theme.Muted.Of(" / " + limit)}
}

func bytesOutOf(used, total *uint64) theme.Line {
	return outOf(text.Bytes(number.Value(used)), text.Bytes(number.Value(total)))
}

func wholeOutOf(value, limit *float64, unit string) theme.Line {
	if value == nil || limit == nil {
		return theme.Line{theme.Strong.Of(wholeUnits(number.Value(value), unit))}
	}
	return outOf(wholeUnits(*value, ""), wholeUnits(*limit, unit))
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
	figure := theme.Plain.Of(text.Percentage(percent))
	if percent == 0 {
		figure = theme.Muted.Of("idle")
	}
	c.CutRight(5).PutRight(0, figure)
	x := c.Put(0, 0, theme.Muted.Of(label)) + 1
	c.Put(x, 0, chart.Bar(percent/100, c.Width-x, style)...)
}
