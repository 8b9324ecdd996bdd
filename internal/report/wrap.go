package report

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/compare"
)

// wrap breaks lines at spaces only, so that flags, paths and ids can be copied whole.
func wrap(s string, width int) []string { return fill(strings.Split(s, " "), width) }

// wrapList breaks lines after commas where it can.
func wrapList(s string, width int) []string { return wrapAfter(s, ",", width) }

// wrapSentences breaks lines between sentences where it can.
func wrapSentences(s string, width int) []string { return wrapAfter(s, ".", width) }

func wrapAfter(s, mark string, width int) []string {
	var pieces []string
	for item := range strings.SplitAfterSeq(s, mark+" ") {
		pieces = append(pieces, wrap(strings.TrimSuffix(item, " "), width)...)
	}
	return fill(pieces, width)
}

// splitAdvice parts a remark from its remedy, which is empty if it has none.
func splitAdvice(s string) (evidence, remedy string) {
	if evidence, remedy, found := strings.Cut(s, " "+nextStep); found {
		return evidence, nextStep + remedy
	}
	return s, ""
}

// WrapCell gives each part of a label that is too wide a line of its own, and breaks a list after its commas.
func WrapCell(s string, width int) []string {
	if ansi.StringWidth(s) <= width {
		return []string{s}
	}
	return wrapEach(labelParts(s), width, wrapList)
}

func labelParts(s string) []string { return strings.Split(s, compare.Separator) }

func wrapEach(parts []string, width int, wrap func(string, int) []string) []string {
	var lines []string
	for _, part := range parts {
		lines = append(lines, wrap(part, width)...)
	}
	return lines
}

// fill puts as many pieces in each line as fit, with a space between them.
func fill(pieces []string, width int) []string {
	var lines []string
	first, used := 0, -1
	for i, piece := range pieces {
		size := ansi.StringWidth(piece)
		if used += 1 + size; used > width && i > first {
			lines, first, used = append(lines, strings.Join(pieces[first:i], " ")), i, size
		}
	}
	return append(lines, strings.Join(pieces[first:], " "))
}
