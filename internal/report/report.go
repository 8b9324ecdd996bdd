// Package report writes a comparison out. Each format is one function from a
// comparison to bytes, and in each, users' text stays text.
package report

import (
	"path/filepath"
	"slices"
	"strings"

	"gpubench-tui/internal/compare"
)

// Formats are the ways to write a comparison, by name.
var Formats = map[string]func(compare.Comparison) []byte{
	"text": Text, "markdown": asMarkdown, "csv": asCSV, "json": asJSON, "html": asHTML,
}

var formatByEnding = map[string]string{
	".txt": "text", ".md": "markdown", ".csv": "csv", ".json": "json", ".html": "html", ".htm": "html",
}

// FormatOf names the format that a file's ending asks for. It is empty for any other ending.
func FormatOf(path string) string { return formatByEnding[strings.ToLower(filepath.Ext(path))] }

// otherEndings are those of formats that a report might be wanted in, and under which text would be a broken file.
var otherEndings = strings.Fields(`.pdf .ps .eps .doc .docx .odt .rtf .tex .ppt .pptx .odp .xls .xlsx .ods .tsv .parquet .xml .yaml .yml .toml .ipynb
	.png .jpg .jpeg .gif .webp .svg .bmp .tif .tiff .zip .gz`)

// AsksForOtherFormat says whether a file's ending names a format that is not among the Formats.
func AsksForOtherFormat(path string) bool {
	return slices.Contains(otherEndings, strings.ToLower(filepath.Ext(path)))
}
