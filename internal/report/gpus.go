package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/internal/verdict"
)

// oddMark follows the number of the odd GPU, and each of the figures that make it so.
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
	{"Temp", []verdict.Reading{verdict.Temperature}, func(g result.GPU) string { return whole(g.PeakTemperatureCelsius, "C") }},
	{"Clock", []verdict.Reading{verdict.Clock}, func(g result.GPU) string { return whole(g.MeanClockMegahertz, "MHz") }},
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
	var indexes []int
	for i, gpu := range run.GPUs {
		if gpu.Used || len(run.UsedGPUs()) == len(run.GPUs) {
			indexes = append(indexes, i)
		}
	}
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
	return held.Reason + " " + text.Percentage(held.TimePercent)
}

func percentage(percent *float64) string { return text.Percentage(number.Value(percent)) }

func whole(figure *float64, unit string) string {
	if figure == nil || math.Abs(*figure) > 1e9 {
		return text.Unit(number.Value(figure), unit)
	}
	return count(*figure) + " " + unit
}
