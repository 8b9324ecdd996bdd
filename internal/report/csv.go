package report

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/text"
)

// lastColumns come after all the others, which scripts may read by their places.
var lastColumns = []string{
	"flops_per_second", "mfu_percent", "peak_derived", "skipped_steps", "cudnn", "cublaslt",
	"projection_size", "projection_seconds", "projection_cost", "gpu_hottest_celsius", "gpu_slowest_megahertz",
	"tokens_per_second", "tokens_per_second_low", "tokens_per_second_high", "cost_per_million_tokens", "first_token_seconds", "bandwidth_percent", "prompt", "text",
	"steps_per_second", "last_loss", "cost_per_million_steps",
}

// asCSV has a row for each lane, with figures unrounded, and empty where they are missing.
func asCSV(c compare.Comparison) []byte {
	if c.OfChecks() {
		return checksAsCSV(c)
	}
	var kinds []string
	for _, note := range c.Notes {
		kinds = append(kinds, note.Kind)
	}
	notes := field{"notes", strings.Join(slices.Compact(kinds), " ")}

	var rows [][]string
	for i := range c.Lanes {
		var header, row []string
		columns := append(fields(c, i), notes)
		slices.SortStableFunc(columns, func(a, b field) int { return slices.Index(lastColumns, a.key) - slices.Index(lastColumns, b.key) })
		for _, f := range columns {
			header, row = append(header, f.key), append(row, csvCell(f.value))
		}
		if i == 0 {
			rows = append(rows, header)
		}
		rows = append(rows, row)
	}
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll(rows) // a Buffer takes everything
	return out.Bytes()
}

// formula finds where a spreadsheet would begin one, even if it splits cells at semicolons, or rows at a cell's line breaks.
var formula = regexp.MustCompile(`(?m)(^|;)([\pZ"]*[-=+@＝＋－＠])`)

func csvCell(value any) string {
	switch value := value.(type) {
	case string:
		return formula.ReplaceAllString(text.Safe(value), "$1'$2")
	case lines:
		return formula.ReplaceAllString(text.SafeLines(string(value)), "$1'$2")
	case bool:
		return strconv.FormatBool(value)
	case *float64:
		if value != nil {
			return strconv.FormatFloat(*value, 'f', -1, 64)
		}
	}
	return ""
}
