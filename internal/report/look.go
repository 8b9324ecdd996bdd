package report

import (
	"strings"

	"charm.land/lipgloss/v2"
)

// Look is how text is styled.
type Look struct {
	strong, title, odd, good, doubtful lipgloss.Style
	// code is nil if backticks stay as they are.
	code *lipgloss.Style
}

var (
	// Plain has no escape sequences, for files and pipes.
	Plain Look
	// Styled is for a terminal. Its colours are the terminal's own, so they suit a light one and a dark one.
	Styled = Look{
		strong:   lipgloss.NewStyle().Bold(true),
		title:    lipgloss.NewStyle().Faint(true),
		odd:      lipgloss.NewStyle().Bold(true).Foreground(lipgloss.Red),
		good:     lipgloss.NewStyle().Foreground(lipgloss.Green),
		doubtful: lipgloss.NewStyle().Bold(true).Foreground(lipgloss.Yellow),
		code:     new(lipgloss.NewStyle().Bold(true).Foreground(lipgloss.Cyan)),
	}
)

// Code styles what advice has in backticks, in their place. It goes word by word, so that a line can break anywhere between them.
func (l Look) Code(advice string) string {
	if l.code == nil {
		return advice
	}
	var out strings.Builder
	for _, span := range codeSpans(advice) {
		if !span.Code {
			out.WriteString(span.Text)
			continue
		}
		words := strings.Split(span.Text, " ")
		for i, word := range words {
			words[i] = l.code.Render(word)
		}
		out.WriteString(strings.Join(words, " "))
	}
	return out.String()
}

// styled joins lines, each styled by itself so that none is padded.
func styled(style lipgloss.Style, lines []string) string {
	rendered := make([]string, len(lines))
	for i, line := range lines {
		if line != "" {
			rendered[i] = style.Render(line)
		}
	}
	return strings.Join(rendered, "\n")
}

// span is a stretch of advice. Only advice is read for backticks: in a name or a path they are text.
type span struct {
	Text string
	Code bool
}

// codeSpans splits advice at its backticks, unless one of them lacks its pair.
func codeSpans(advice string) []span {
	parts := strings.Split(advice, "`")
	if len(parts)%2 == 0 {
		return []span{{Text: advice}}
	}
	spans := make([]span, len(parts))
	for i, part := range parts {
		spans[i] = span{Text: part, Code: i%2 == 1}
	}
	return spans
}
