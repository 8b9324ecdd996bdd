package tui

import (
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/theme"
)

func labelled(label, figure string) theme.Line {
	return theme.Line{theme.Muted.Of(label + " "), theme.Plain.Of(figure)}
}

// sentence makes one of an error's message.
func sentence(message string) string {
	if message == "" {
		return ""
	}
	_, size := utf8.DecodeRuneInString(message)
	return strings.ToUpper(message[:size]) + strings.TrimSuffix(message[size:], ".") + "."
}

var aside = regexp.MustCompile(` \([^()]*: [^()]*\)`)

// brief leaves out the system's own words, which a message quotes in brackets.
func brief(message string) string { return aside.ReplaceAllString(message, "") }

// paragraphs keeps the line breaks of a message that has its own.
func paragraphs(style theme.Style, message string) []theme.Line {
	var lines []theme.Line
	for line := range strings.SplitSeq(message, "\n") {
		lines = append(lines, theme.Line{style.Of(line)})
	}
	return lines
}

// wrapAll wraps each line to a width. An empty one stays.
func wrapAll(width int, lines []theme.Line) []theme.Line {
	var wrapped []theme.Line
	for _, line := range lines {
		if len(line) == 0 {
			wrapped = append(wrapped, nil)
		}
		wrapped = append(wrapped, canvas.Wrap(width, line...)...)
	}
	return wrapped
}

// shortPath keeps the end of a long path, which says the most.
func shortPath(path string) string {
	if len(path) > 24 && strings.Count(path, "/") > 1 {
		return "…/" + filepath.Base(path)
	}
	return path
}

func shortModel(gpu string) string {
	return strings.TrimPrefix(strings.TrimPrefix(gpu, "NVIDIA "), "GeForce ")
}

// pad fills text out to a width, on the right; with a negative width, on the left.
func pad(s string, width int) string {
	spaces := strings.Repeat(" ", max(max(width, -width)-canvas.TextWidth(s), 0))
	if width < 0 {
		return spaces + s
	}
	return s + spaces
}
