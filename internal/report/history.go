package report

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// In the history, words come first and figures after, and one long name does not widen every line.
const (
	historyWordColumns = 5
	widestWords        = 28
)

var historyColumns = []struct {
	title string
	cell  func(*result.Run) string
}{
	{"Id", func(run *result.Run) string { return run.ID }},
	{"Name", func(run *result.Run) string { return run.Name }},
	{"Job", historyJob},
	{"Device", func(run *result.Run) string { return run.Config.Device }},
	{"Status", func(run *result.Run) string { return string(run.Outcome()) }},
	{"Samples/s", func(run *result.Run) string { return text.Figure(run.Speed()) }},
	{"Time", func(run *result.Run) string { return text.Seconds(run.TotalSeconds()) }},
	{"Accuracy", func(run *result.Run) string { return share(testAccuracy(run)) }},
	{"GPU", func(run *result.Run) string { return percent(run.UtilizationPercent()) }},
	{"Energy", func(run *result.Run) string { return joules(run.EnergyJoules()) }},
	{"Cost", func(run *result.Run) string { return text.Money(compare.CostPerRun(run)) }},
}

func historyJob(run *result.Run) string {
	mode, augment := run.Config.Mode, run.Config.Augment
	if mode == "train" {
		mode = ""
	}
	if augment == "none" {
		augment = ""
	}
	if run.Watched() {
		return join(" ", mode, run.Config.Preset)
	}
	return join(" ", run.Config.Preset, mode, phrase("+%s", augment))
}

// History has a row for each run, and a column for each figure that any of them has.
func History(runs []result.Run) Table {
	table := Table{Rows: make([][]string, len(runs))}
	for place, column := range historyColumns {
		cells := make([]string, len(runs))
		for i := range runs {
			cells[i] = cmp.Or(text.Safe(column.cell(&runs[i])), text.Missing)
		}
		if place >= historyWordColumns && !slices.ContainsFunc(cells, shows) {
			continue
		}
		table.Header = append(table.Header, column.title)
		for i, cell := range cells {
			table.Rows[i] = append(table.Rows[i], cell)
		}
	}
	return table
}

// HistoryText is History for a terminal or for grep: one line for each run, however long.
func HistoryText(runs []result.Run) []byte {
	table := History(runs)
	rows := slices.Concat([][]string{table.Header}, table.Rows)
	widths := make([]int, len(table.Header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = min(max(widths[i], ansi.StringWidth(cell)), widestWords)
		}
	}
	var out bytes.Buffer
	for _, row := range rows {
		for i, cell := range row {
			if i < historyWordColumns {
				row[i] = cell + padding(cell, widths[i])
			} else {
				row[i] = padding(cell, widths[i]) + cell
			}
		}
		out.WriteString(strings.TrimRight(strings.Join(row, strings.Repeat(" ", gap)), " ") + "\n")
	}
	return out.Bytes()
}
