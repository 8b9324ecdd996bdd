package report

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// In the history, words come first and figures after, and one long name does not widen every line.
const (
	historyWordColumns = 6
	widestWords        = 36
)

const jobTitle, gpuTitle = "Job", "GPU"

var historyColumns = []struct {
	title string
	cell  func(*result.Run) string
}{
	{"Id", func(run *result.Run) string { return run.ID }},
	{"Name", func(run *result.Run) string { return run.Name }},
	{jobTitle, historyJob},
	{"Device", func(run *result.Run) string { return run.Config.Device }},
	{gpuTitle, historyGPU},
	{"Status", historyStatus},
	{rateTitle(result.Samples), historyIn(result.Samples, historySpeed)},
	{rateTitle(result.Tokens), historyIn(result.Tokens, historySpeed)},
	{rateTitle(result.Steps), historyIn(result.Steps, historySpeed)},
	{"MFU", func(run *result.Run) string { return mfu(mfuPercent(run)) }},
	{"Time", func(run *result.Run) string { return text.Seconds(run.TotalSeconds()) }},
	{"Accuracy", func(run *result.Run) string { return share(testAccuracy(run)) }},
	{"Loss", historyIn(result.Tokens, func(run *result.Run) string { return text.Figure(testLoss(run)) })},
	{"Util", func(run *result.Run) string { return text.Percentage(run.UtilizationPercent()) }},
	{"Energy", func(run *result.Run) string { return joules(run.EnergyJoules()) }},
	{"Cost", func(run *result.Run) string { return text.Cost(compare.CostPerRun(run), run.Currency()) }},
	{"Per million", historyIn(result.Tokens, func(run *result.Run) string { return text.Cost(run.CostPerMillion(), run.Currency()) })},
}

func historySpeed(run *result.Run) string { return text.Figure(run.Speed()) }

// historyIn leaves a cell empty for the runs that count something else.
func historyIn(unit result.Unit, cell func(*result.Run) string) func(*result.Run) string {
	return func(run *result.Run) string {
		if run.Unit().Noun() != unit.Noun() {
			return ""
		}
		return cell(run)
	}
}

// historyGPU leaves out the maker's name, which every GPU has.
func historyGPU(run *result.Run) string {
	if run.GPUCount() == 0 {
		return ""
	}
	return strings.ReplaceAll(hardware(run), "NVIDIA ", "")
}

func historyStatus(run *result.Run) string {
	if run.Checked() {
		return checkStatus(run)
	}
	if run.Probe && run.Outcome() == engine.Finished {
		return "probe"
	}
	return string(run.Outcome())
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

// laneSettings are those that list flags vary and that no column shows.
var laneSettings = []func(*result.Run) string{
	func(run *result.Run) string { return phrase("batch %s", count(result.Stated(run.Config.Batch))) },
	func(run *result.Run) string { return threads(run.Config.Device, run.Config.Threads) },
	func(run *result.Run) string { return phrase("workers %s", count(result.Stated(run.Config.Workers))) },
	func(run *result.Run) string { return run.Config.Pipeline },
	func(run *result.Run) string { return run.Config.Kernels },
	func(run *result.Run) string { return run.Config.Precision },
}

// laneDetails spells, for each run, the settings that set it apart from those that were started with it on its device.
func laneDetails(runs []result.Run) []string {
	type siblings struct{ group, device string }
	details := make([]string, len(runs))
	for _, setting := range laneSettings {
		first, varies := map[siblings]string{}, map[siblings]bool{}
		for i := range runs {
			key, value := siblings{runs[i].Group, runs[i].Config.Device}, setting(&runs[i])
			first[key] = cmp.Or(first[key], value)
			varies[key] = varies[key] || key.group != "" && value != first[key]
		}
		for i := range runs {
			if varies[siblings{runs[i].Group, runs[i].Config.Device}] {
				details[i] = join(" ", details[i], setting(&runs[i]))
			}
		}
	}
	return details
}

// History has a row for each run, and a column for each figure that any of them has.
func History(runs []result.Run) Table {
	table := Table{Rows: make([][]string, len(runs))}
	details := laneDetails(runs)
	for place, column := range historyColumns {
		cells := make([]string, len(runs))
		for i := range runs {
			cell := column.cell(&runs[i])
			if column.title == jobTitle {
				cell = join(" ", cell, details[i])
			}
			cells[i] = cmp.Or(text.Safe(cell), text.Missing)
		}
		if (place >= historyWordColumns || column.title == gpuTitle) && !slices.ContainsFunc(cells, shows) {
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
// It is not laid out by Columns, which would widen every line to the longest name.
func HistoryText(runs []result.Run) []byte {
	table := History(runs)
	rows := slices.Concat([][]string{table.Header}, table.Rows)
	widths := make([]int, len(table.Header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = min(max(widths[i], lipgloss.Width(cell)), widestWords)
		}
	}
	var out bytes.Buffer
	status := slices.Index(table.Header, "Status")
	for _, row := range rows {
		for i, cell := range row {
			alignment := lipgloss.Right
			if i <= status {
				alignment = lipgloss.Left
			}
			row[i] = lipgloss.PlaceHorizontal(widths[i], alignment, cell)
		}
		out.WriteString(strings.TrimRight(strings.Join(row, strings.Repeat(" ", gap)), " ") + "\n")
	}
	return out.Bytes()
}
