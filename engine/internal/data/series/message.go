package series

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"gpubench-tui/internal/text"
)

// printable escapes control characters and bytes that are not UTF-8, and shortens long text.
func printable(cell string) string {
	const longest = 80
	if utf8.RuneCountInString(cell) > longest {
		cell = string([]rune(cell)[:longest]) + "…"
	}
	quoted := strconv.QuoteToGraphic(norm.NFC.String(cell))
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(quoted[1 : len(quoted)-1])
}

// quote shows a cell in a message.
func quote(cell string) string { return `"` + printable(cell) + `"` }

// list joins printable names for a message.
func list(names []string) string {
	const most = 40
	return text.List(names, most)
}
