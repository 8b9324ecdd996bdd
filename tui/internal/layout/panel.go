package layout

import (
	"cmp"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/tui/internal/theme"
)

// Panel is a frame with a title.
type Panel struct {
	Title string
	// Readout goes at the top right, most important first. What has no room is left
	// out, though for the first a long title gives way, down to half of the width.
	Readout []string
	// Frame, if set, makes the panel stand out.
	Frame *lipgloss.Style
	// Flush leaves no margin beside the body. Foot, if set, is the bottom edge between the corners.
	Flush bool
	Foot  string
}

// Box is a plain Panel around a body.
func Box(title string, body View, readout ...string) View {
	return Panel{Title: title, Readout: readout}.Around(body)
}

// Around frames a body.
func (p Panel) Around(body View) View {
	frame, border, margin := cmp.Or(p.Frame, &theme.Frame).UnsetBold(), lipgloss.RoundedBorder(), " "
	if p.Flush {
		margin = ""
	}
	return func(width, height int) string {
		if width < 6 || height < 2 {
			return ""
		}
		inside, edge := "", width-2
		if room := edge - 2*len(margin); height > 2 {
			// A style with this border has no place for a title, and would measure each line three times more.
			left, right := frame.Render(border.Left)+margin, margin+frame.Render(border.Right)
			inside = left + strings.ReplaceAll(Clip(body(room, height-2), room, height-2), "\n", right+"\n"+left) + right
		}
		title, readout := p.heading(edge)
		rule := strings.Repeat(border.Top, max(edge-lineWidth(title+readout), 0))
		return Join("\n", frame.Render(border.TopLeft)+title+frame.Render(rule)+readout+frame.Render(border.TopRight), inside,
			frame.Render(border.BottomLeft)+cmp.Or(p.Foot, frame.Render(strings.Repeat(border.Bottom, edge)))+frame.Render(border.BottomRight))
	}
}

func (p Panel) heading(width int) (title, readout string) {
	const margins = 3
	title = " " + theme.Strong.Render(p.Title) + " "
	readout = Fit(width-lipgloss.Width(title)-margins, "  ", p.Readout...)
	if readout == "" && len(p.Readout) > 0 {
		readout = Fit(width-min(lipgloss.Width(title), width/2)-margins, "", p.Readout[0])
	}
	if readout != "" {
		readout = " " + readout + " "
		width -= lipgloss.Width(readout) + 1
	}
	return ansi.Truncate(title, width, "…"), readout
}
