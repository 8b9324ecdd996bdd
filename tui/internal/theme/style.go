// Package theme names the console's colours by role, and says what each is on
// a given terminal.
package theme

// Ink is a colour: a role, or a pixel's red, green and blue.
type Ink uint32

const (
	plain Ink = iota
	muted
	frame
	accent
	good
	warning
	bad
	firstLane

	laneInks     = 6
	pixel    Ink = 1 << 24
)

// Style is how a cell looks. The zero value is the terminal's own text.
type Style struct {
	Ink, Paper           Ink
	Bold, Faint, Reverse bool
}

// The styles, by role.
var (
	Plain    = Style{}
	Strong   = Style{Bold: true}
	Muted    = Style{Ink: muted} // labels, units, and what cannot be chosen
	Frame    = Style{Ink: frame}
	Accent   = Style{Ink: accent, Bold: true} // keys, and what has the focus
	Selected = Style{Ink: accent, Bold: true, Reverse: true}
	Good     = Style{Ink: good}
	Warning  = Style{Ink: warning}
	Bad      = Style{Ink: bad}
)

// Lane is the style of the lane, or other series, with an index.
func Lane(index int) Style { return Style{Ink: firstLane + Ink(max(index, 0)%laneInks)} }

// Heat is the style of a share of something that can run out.
func Heat(share float64) Style {
	switch {
	case share >= 0.9:
		return Bad
	case share >= 0.7:
		return Warning
	}
	return Good
}

// Bolder is the same style in bold.
func (s Style) Bolder() Style {
	s.Bold = true
	return s
}

// Of puts text in the style.
func (s Style) Of(text string) Span { return Span{Text: text, Style: s} }

// Span is text in one style. It may come from anywhere: the canvas makes it safe.
type Span struct {
	Text  string
	Style Style
}

// Line is spans that belong together.
type Line []Span
