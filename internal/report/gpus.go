package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/verdict"
)

// oddMark goes before the number of the odd GPU, and each of the figures that make it so.
const oddMark = "!"

var gpuColumns = []struct {
	title string
	// odd lists the readings for which the cell is marked.
	odd  []verdict.Reading
	cell func(result.GPU) string
}{
	{"Util", []verdict.Reading{verdict.Utilization}, func(g result.GPU) string { return percentage(g.MeanUtilizationPercent) }},
	{"Memory", nil, func(g result.GPU) string { return text.Bytes(number.Value(g.PeakMemoryBytes)) }},
	{"Power", []verdict.Reading{verdict.Power, verdict.PowerLimit}, func(g result.GPU) string { return watts(number.Value(g.MeanPowerWatts)) }},
	{"Temp", []verdict.Reading{verdict.Temperature}, func(g result.GPU) string { return celsius(number.Value(g.PeakTemperatureCelsius)) }},
	{"Clock", []verdict.Reading{verdict.Clock}, func(g result.GPU) string { return megahertz(number.Value(g.MeanClockMegahertz)) }},
	{"SM", []verdict.Reading{verdict.SMActivity}, func(g result.GPU) string { return percentage(g.MeanSMActivityPercent) }},
	{"Tensor", nil, func(g result.GPU) string { return percentage(g.MeanTensorActivityPercent) }},
	{"Throttling", []verdict.Reading{verdict.Throttling, verdict.Lost}, throttling},
}

// GPUTable has a row for each GPU that a run used, and a column for each reading that any of them gave.
// Memory and temperature are peaks, and the others are means.
type GPUTable struct {
	Table
	// Odd is set for the cells that are marked, by row and column: the odd GPU's number, and its odd figures.
	Odd [][]bool
	// Remarks say in what each marked GPU is the odd one out.
	Remarks []Remark
}

// GPUs is a run's table of GPUs. The run may be under way. It has no rows if no GPU gave a reading.
func GPUs(run *result.Run) GPUTable {
	indexes := usedIndexes(run)
	t := GPUTable{Table: Table{Header: []string{"GPU"}}}
	oddIn := map[int][]verdict.Reading{}
	for _, odd := range verdict.OddGPUs(*run) {
		oddIn[odd.Index] = odd.In
		t.Remarks = append(t.Remarks, Remark{oddMark, text.Safe(fmt.Sprintf("GPU %d is the odd one out: %s.", odd.Index, odd.Why))})
	}
	for _, i := range indexes {
		t.Rows, t.Odd = append(t.Rows, []string{strconv.Itoa(i)}), append(t.Odd, []bool{oddIn[i] != nil})
	}
	for _, column := range gpuColumns {
		if !slices.ContainsFunc(indexes, func(i int) bool { return shows(column.cell(run.GPUs[i])) }) {
			continue
		}
		t.Header = append(t.Header, column.title)
		for row, i := range indexes {
			t.Rows[row] = append(t.Rows[row], text.Safe(column.cell(run.GPUs[i])))
			t.Odd[row] = append(t.Odd[row], slices.ContainsFunc(column.odd, func(r verdict.Reading) bool { return slices.Contains(oddIn[i], r) }))
		}
	}
	if len(t.Header) == 1 {
		return GPUTable{}
	}
	return t
}

// usedIndexes says where the run's UsedGPUs are among its GPUs.
func usedIndexes(run *result.Run) (indexes []int) {
	all := len(run.UsedGPUs()) == len(run.GPUs)
	for i, gpu := range run.GPUs {
		if gpu.Used || all {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// throttling names the reason that slowed a GPU or, if none did, the one that lasted longest.
func throttling(gpu result.GPU) string {
	held, slowed := verdict.Slowdown(gpu)
	switch {
	case gpu.Lost:
		return "lost"
	case gpu.Throttles == nil:
		return text.Missing
	case len(gpu.Throttles) == 0:
		return "none"
	case !slowed:
		held = slices.MaxFunc(gpu.Throttles, func(a, b result.Throttle) int { return cmp.Compare(a.TimePercent, b.TimePercent) })
	}
	return strings.Replace(held.Reason, "hardware-", "hw-", 1) + " " + text.Percentage(held.TimePercent)
}

func percentage(percent *float64) string { return text.Percentage(number.Value(percent)) }

func celsius(value float64) string   { return cmp.Or(phrase("%s C", count(value)), text.Missing) }
func megahertz(value float64) string { return text.Unit(value, "MHz") }

// marked returns the table with a mark on each odd cell.
func (t GPUTable) marked() Table {
	table := Table{Header: t.Header}
	for y, row := range t.Rows {
		table.Rows = append(table.Rows, slices.Clone(row))
		for x, cell := range row {
			if t.Odd[y][x] {
				table.Rows[y][x] = oddMark + " " + cell
			}
		}
	}
	return table
}

// laneGPUs is a lane's table of GPUs in a report.
type laneGPUs struct {
	GPUTable
	Title string
	// Open is unset for a table that a short report can do without.
	Open bool
}

// mostOpenGPUTables is the number of tables beyond which only the first to show each odd GPU stays open.
const mostOpenGPUTables = 3

// gpuTables has one for each lane with several GPUs, or for a report's only lane. A lone GPU's figures are in the table of lanes.
func gpuTables(c compare.Comparison) (tables []laneGPUs) {
	shown := map[string]bool{}
	for _, lane := range c.Lanes {
		run := telling(lane)
		t := laneGPUs{GPUTable: GPUs(run), Title: "Each GPU"}
		if len(t.Rows) == 0 || len(t.Rows) == 1 && len(c.Lanes) > 1 {
			continue
		}
		if len(c.Lanes) > 1 {
			t.Title += " of " + lane.Title()
		}
		if repeated(lane) {
			t.Title += phrase(", in run %s", run.ID)
		}
		for _, odd := range verdict.OddGPUs(*run) {
			key := fmt.Sprint(odd.Index, " ", run.Name)
			t.Open, shown[key] = t.Open || !shown[key], true
		}
		t.Title = text.Safe(t.Title)
		tables = append(tables, t)
	}
	for i, t := range tables {
		tables[i].Open = len(tables) <= mostOpenGPUTables || t.Open
	}
	return tables
}

// telling is the first of a lane's repeats that has an odd GPU, or else the first of all.
func telling(lane compare.Lane) *result.Run {
	return &lane.Runs[max(slices.IndexFunc(lane.Runs, func(run result.Run) bool { return verdict.OddGPUs(run) != nil }), 0)]
}

// hottestCelsius is the highest temperature of the used GPUs, and slowestMegahertz their lowest mean clock.
func hottestCelsius(run *result.Run) float64 {
	return worst(run.UsedGPUs(), slices.Max, func(g result.GPU) float64 { return number.Value(g.PeakTemperatureCelsius) })
}

func slowestMegahertz(run *result.Run) float64 {
	if run.Moved() {
		return math.NaN()
	}
	return worst(run.UsedGPUs(), slices.Min, func(g result.GPU) float64 { return number.Value(g.MeanClockMegahertz) })
}

// worst is missing unless every GPU has the figure.
func worst(gpus []result.GPU, pick func([]float64) float64, figure func(result.GPU) float64) float64 {
	if len(gpus) == 0 {
		return math.NaN()
	}
	values := make([]float64, len(gpus))
	for i, gpu := range gpus {
		values[i] = figure(gpu)
	}
	return pick(values)
}
