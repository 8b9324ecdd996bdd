package tui

import (
	"slices"

	"gpubench-tui/tui/internal/canvas"
)

// The least sizes at which a chart can be read.
const (
	chartWidth  = 30
	chartHeight = 4
)

// pane is something to draw, with its share of a column.
type pane struct {
	weight int
	draw   func(canvas.Canvas)
}

// stack draws as many of the first panes as can each have so many rows, and at least one.
func stack(c canvas.Canvas, rows int, panes ...pane) {
	panes = panes[:min(len(panes), max(c.Height/rows, 1))]
	weights := make([]int, len(panes))
	for i, p := range panes {
		weights[i] = p.weight
	}
	parts := c.Rows(weights...)
	if slices.ContainsFunc(parts, func(part canvas.Canvas) bool { return part.Height < rows }) {
		parts = c.Rows(slices.Repeat([]int{1}, len(panes))...)
	}
	for i, part := range parts {
		panes[i].draw(part)
	}
}
