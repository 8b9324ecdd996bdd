package layout

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/table"
	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/tui/internal/theme"
)

// Gap is the space between two columns.
const Gap = 2

// Column is one of a Table's. One whose cells are all empty is left out.
type Column struct {
	Title string
	// Cell renders a row's cell. A column has Fill instead if it takes up the spare width.
	Cell func(row int) string
	Fill func(row, width int) string
	// Width is the least. It keeps a column still as its figures change.
	Width int
	Right bool
	// Drop is 0 for a column that must stay, if only in part. The others are given room from the lowest up.
	Drop int
}

// Table is rows of one line each, in a Bubbles table that keeps its cursor in view.
type Table struct {
	// Cursor is the row to keep in view, and Highlight makes it stand out.
	Cursor    int
	Highlight bool
	// Headless leaves out the titles.
	Headless bool
	// top is the first row in view. Only those in view are rendered, so that a long history costs little.
	top int
}

// Show renders so many rows. Its last column is for the marks of rows that are out of view.
func (t *Table) Show(count int, columns ...Column) View {
	return func(width, height int) string {
		if t.Headless {
			height++
		}
		if count == 0 || height < 2 {
			return ""
		}
		shown, inView := fitColumns(columns, count, width-1), min(height-1, count)
		t.top = max(min(t.top, t.Cursor, count-inView), t.Cursor-inView+1, 0)
		titles, rows := make([]table.Column, len(shown)), make([]table.Row, inView)
		for x, column := range shown {
			titles[x] = table.Column{Title: Clip(column.align(theme.Muted.Render(column.Title)), column.Width, 1), Width: column.Width + Gap}
			for y := range rows {
				rows[y] = append(rows[y], Clip(column.render(t.top+y), column.Width, 1))
			}
		}
		var styles table.Styles
		if t.Highlight {
			styles.Selected = styles.Selected.Transform(func(row string) string { return Highlight(width-1, row) })
		}
		model := table.New(table.WithStyles(styles), table.WithColumns(titles), table.WithRows(rows), table.WithWidth(max(width-1, 1)), table.WithHeight(inView+1))
		if t.Highlight {
			model.SetCursor(t.Cursor - t.top)
		}
		header, body, _ := strings.Cut(model.View(), "\n")
		if body = markMore(body, t.top > 0, t.top+inView < count); t.Headless {
			return body
		}
		return ansi.Truncate(header, width-1, "") + "\n" + body
	}
}

func (c Column) render(row int) string {
	if c.Fill != nil {
		return c.Fill(row, c.Width)
	}
	return c.align(c.Cell(row))
}

func (c Column) align(cell string) string {
	if c.Right {
		return Pad(cell, -c.Width)
	}
	return cell
}

// fitColumns returns the columns that have room, each with its width.
func fitColumns(all []Column, rows, width int) (columns []Column) {
	const widest = 44
	columns = slices.Clone(all)
	for i, column := range columns {
		cells := 0
		for row := 0; row < rows && column.Cell != nil; row++ {
			cells = max(cells, lineWidth(column.Cell(row)))
		}
		if columns[i].Width = 0; cells > 0 || column.Fill != nil {
			columns[i].Width = max(column.Width, min(cells, widest), lineWidth(column.Title))
		}
	}
	spare := width + Gap
	for drop := 0; slices.ContainsFunc(columns, func(c Column) bool { return c.Drop >= drop }); drop++ {
		for i, column := range columns {
			if column.Drop == drop && drop > 0 && column.Width+Gap > spare {
				columns[i].Width = 0
			} else if column.Drop == drop && column.Width > 0 {
				spare -= column.Width + Gap
			}
		}
	}
	columns = slices.DeleteFunc(columns, func(c Column) bool { return c.Width == 0 })
	for ; spare < 0; spare++ {
		most := slices.MaxFunc(columns, func(a, b Column) int { return a.Width - b.Width }).Width
		columns[slices.IndexFunc(columns, func(c Column) bool { return c.Width == most })].Width--
	}
	shares := make([]Part, len(columns))
	for i, column := range columns {
		if column.Fill != nil {
			shares[i].weight = column.Width
		}
	}
	for i, more := range sizes(max(spare, 0), shares) {
		columns[i].Width += more
	}
	return columns
}
