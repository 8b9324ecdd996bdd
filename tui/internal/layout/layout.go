// Package layout arranges styled text with Lip Gloss: in rows and columns, panels, tables and scrolling views.
// Each part is cut to the size that it was given, so none can overlap or overflow.
package layout

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
)

// View renders something for a size. It may return more or less than that.
type View = func(width, height int) string

// Part is a view with its claim on a row or a column.
type Part struct {
	size, weight int
	view         View
}

// Fixed claims so many cells. Fixed parts are served first, in their order.
func Fixed(size int, view View) Part { return Part{size: size, view: view} }

// Share claims, by weight, what the fixed parts leave.
func Share(weight int, view View) Part { return Part{weight: weight, view: view} }

// Lines claims the rows of some text, up to a limit, and sets it in by a column. Empty text claims none.
func Lines(block string, most int) Part {
	return Fixed(min(Height(block), most), func(width, height int) string {
		return lipgloss.NewStyle().PaddingLeft(1).Render(Clip(block, width-2, height))
	})
}

// Rows sets parts above each other.
func Rows(parts ...Part) View {
	return func(width, height int) string {
		return strings.Join(render(height, parts, func(v View, size int) string { return Clip(v(width, size), width, size) }), "\n")
	}
}

// Columns sets parts beside each other.
func Columns(parts ...Part) View {
	return func(width, height int) string {
		return lipgloss.JoinHorizontal(lipgloss.Top, render(width, parts, func(v View, size int) string { return Clip(v(size, height), size, height) })...)
	}
}

func render(length int, parts []Part, draw func(View, int) string) (blocks []string) {
	for i, size := range sizes(length, parts) {
		if size > 0 {
			blocks = append(blocks, draw(parts[i].view, size))
		}
	}
	return blocks
}

func sizes(length int, parts []Part) []int {
	all, weights := make([]int, len(parts)), 0
	for i, part := range parts {
		all[i] = max(min(part.size, length), 0)
		length, weights = length-all[i], weights+part.weight
	}
	for i, part := range parts {
		if part.weight > 0 {
			all[i] = (length*part.weight + weights - 1) / weights
			length, weights = length-all[i], weights-part.weight
		}
	}
	return all
}

// Stack is Rows of as many of the first shares as can each have so many rows, and of at least one.
func Stack(least int, shares ...Part) View {
	return func(width, height int) string {
		kept := slices.Clone(shares[:min(len(shares), max(height/least, 1))])
		if slices.Min(sizes(height, kept)) < least {
			for i := range kept {
				kept[i].weight = 1
			}
		}
		return Rows(kept...)(width, height)
	}
}

// Center shows a view in the middle, at no more than a size.
func Center(mostWidth, mostHeight int, view View) View {
	return func(width, height int) string {
		return lipgloss.Place(width, height, lipgloss.Center, lipgloss.Center, view(min(width, mostWidth), min(height, mostHeight)))
	}
}

// Text shows a block of text as it is.
func Text(block string) View { return func(int, int) string { return block } }

// Message shows a sentence or two in the middle of an empty space.
func Message(message string) View {
	return func(width, height int) string {
		return lipgloss.Place(width, height, lipgloss.Center, lipgloss.Center, lipgloss.NewStyle().Align(lipgloss.Center).Render(Wrap(width, message)))
	}
}
