package theme

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/text"
)

// Safe spells out control characters. It also drops joiners, variation selectors
// and skin tones, since terminals disagree on the width of what they make.
func Safe(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return s
	}
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Variation_Selector) || r >= 0x1f3fb && r <= 0x1f3ff {
			return -1
		}
		return r
	}, text.Safe(s))
}

// Labelled is a figure after its name.
func Labelled(label, figure string) string { return Muted.Render(label+" ") + Plain.Render(figure) }

// Lines renders text that keeps its line breaks.
func Lines(style lipgloss.Style, s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = style.Render(line)
		}
	}
	return strings.Join(lines, "\n")
}

var quotedCode = regexp.MustCompile("`([^`\n]+)`")

// Prose renders a message with its own line breaks, and what it has in backticks as code.
func Prose(style lipgloss.Style, message string) string {
	prose, code := "", quotedCode.FindAllStringSubmatch(message, -1)
	for i, part := range quotedCode.Split(message, -1) {
		if prose += Lines(style, part); i < len(code) {
			prose += Accent.Render(code[i][1])
		}
	}
	return prose
}

// Each of the console's own glyphs stands above its ASCII twin.
var (
	ownGlyphs = []rune("╭╮╰╯─│┤┊━█░■◆●·…°×↑↓←→‹›▸▾▁▂▃▄▅▆▇")
	twins     = []byte("++++-||:=#:#@*-~ x^v<><>>v_.:-=+*")
)

// ToASCII redraws a frame in ASCII, column for column.
func ToASCII(frame string) string {
	var out strings.Builder
	for _, r := range frame {
		if r <= unicode.MaxASCII {
			out.WriteRune(r)
		} else if i := slices.Index(ownGlyphs, r); i >= 0 {
			out.WriteByte(twins[i])
		} else {
			out.WriteString(strings.Repeat("?", lipgloss.Width(string(r))))
		}
	}
	return out.String()
}
