package layout

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/tui/internal/theme"
)

// Height counts the rows of a block. An empty one has none.
func Height(block string) int { return min(len(block), lipgloss.Height(block)) }

// Clip gives a block exactly a size. Where text is cut off, it ends in an ellipsis.
func Clip(block string, width, height int) string {
	if width <= 0 || height <= 0 {
		return ""
	}
	lines := strings.Split(block, "\n")
	if len(lines) > height {
		lines[height-1] += theme.Muted.Render("…")
	}
	lines = append(lines, make([]string, height)...)[:height]
	for i, line := range lines {
		if spare := width - lineWidth(line); spare > 0 {
			lines[i] += strings.Repeat(" ", spare)
		} else if spare < 0 {
			lines[i] = Pad(ansi.Truncate(line, width, "…"), width)
		}
	}
	return strings.Join(lines, "\n")
}

// lineWidth is lipgloss.Width, with a short cut for a line of the console's own glyphs. Each level of a layout
// measures every line, and finding graphemes would take CPU time from the run that is being timed.
func lineWidth(line string) (width int) {
	inStyle := false
	for _, r := range line {
		switch {
		case inStyle || r == ansi.ESC:
			inStyle = r != 'm'
		case r <= '~', r >= '─' && r <= '◆', r >= '⠀' && r <= '⣿':
			width++
		default:
			return lipgloss.Width(line)
		}
	}
	return width
}

// Pad fills a line out to a width, on the right; with a negative width, on the left.
func Pad(line string, width int) string {
	spaces := strings.Repeat(" ", max(max(width, -width)-lineWidth(line), 0))
	if width < 0 {
		return spaces + line
	}
	return line + spaces
}

// Spread sets two texts at the ends of a line.
func Spread(width int, left, right string) string {
	return left + Pad(right, min(lipgloss.Width(left)-width, 0))
}

// Fit joins as many of the first items as have room in a width.
func Fit(width int, separator string, items ...string) (line string) {
	for _, item := range items {
		if lipgloss.Width(item) == 0 {
			continue
		}
		if line != "" {
			item = theme.Muted.Render(separator) + item
		}
		if width -= lipgloss.Width(item); width < 0 {
			break
		}
		line += item
	}
	return line
}

// Join joins the blocks that are not empty.
func Join(separator string, blocks ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(blocks), func(block string) bool { return block == "" }), separator)
}

// Wrap breaks paragraphs into lines of a width. It does not break at a hyphen, so that a flag stays whole.
func Wrap(width int, paragraphs ...string) string {
	const unbreakable = "\u2011"
	text := strings.ReplaceAll(Join("\n", paragraphs...), "-", unbreakable)
	return strings.ReplaceAll(lipgloss.Wrap(text, max(width, 2), ""), unbreakable, "-")
}

// Hang wraps text beside a title.
func Hang(width int, title, text string) string {
	return lipgloss.JoinHorizontal(lipgloss.Top, title, Wrap(width-lipgloss.Width(title), text))
}

// Highlight tints a whole line of styled text, where the terminal can.
func Highlight(width int, line string) string {
	tint := theme.Tint(theme.Accent)
	if tint == nil {
		return line
	}
	again := ansi.ResetStyle + ansi.Style{}.BackgroundColor(tint).String() // each style within ends by resetting all
	return lipgloss.NewStyle().Background(tint).Render(strings.ReplaceAll(Pad(line, width), ansi.ResetStyle, again))
}
