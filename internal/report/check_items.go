package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/monitor"
)

// This file lays out the items of a machine's check, for every format and for the console. All that it returns is safe to print.

// checkValue spells an item's value or its expected one.
func checkValue(figure *float64, unit string) string {
	value := number.Value(figure)
	switch {
	case figure == nil:
		return ""
	case unit == "bytes":
		return text.Bytes(value)
	case unit == "%":
		return text.Percentage(value)
	case unit == "images/s":
		return text.Figure(value) + "/s"
	case unit == "lanes":
		return "x" + count(value)
	case unit == "errors" || unit == "processes" || unit == "GPUs":
		return count(value)
	}
	return text.Safe(text.Unit(value, unit))
}

// CheckSection is the items of the host, of all the GPUs together, or of some GPUs.
type CheckSection struct {
	Title string
	Rows  []CheckRow
}

// Troubled says whether an item fails or warns.
func (s CheckSection) Troubled() bool {
	return slices.ContainsFunc(s.Rows, func(row CheckRow) bool { return row.Status == result.Fail || row.Status == result.Warn })
}

// CheckRow is an item, spelled. Basis is short, and Source is the rest of it.
type CheckRow struct {
	Status                                       result.CheckStatus
	Item, Measured, Expected, Basis, Source, Why string
	// Pending is set for an item that the check has not got to.
	Pending bool
}

func checkRow(item result.Check) CheckRow {
	basis, source, _ := strings.Cut(text.Safe(item.Basis), ": ")
	return CheckRow{
		Status: result.CheckStatus(text.Safe(string(item.Status))), Item: text.Safe(item.Name), Basis: basis, Source: source, Why: advice(item),
		Measured: checkValue(item.Value, item.Unit), Expected: checkValue(item.Expected, item.Unit), Pending: item.Why == result.NotReached,
	}
}

// CheckSections lists a check's items. With fold, GPUs of one model whose statuses are all the same share a section, of their lowest figures.
func CheckSections(run *result.Run, fold bool) (sections []CheckSection) {
	var together, host []CheckRow
	var indexes []int
	byGPU := map[int][]result.Check{}
	for _, item := range run.Checks {
		switch {
		case item.Name == "spread" || item.Name == "all-reduce":
			together = append(together, checkRow(item))
		case item.GPU == nil:
			host = append(host, checkRow(item))
		default:
			if byGPU[*item.GPU] == nil {
				indexes = append(indexes, *item.GPU)
			}
			byGPU[*item.GPU] = append(byGPU[*item.GPU], item)
		}
	}
	var alike text.Groups
	for _, index := range indexes {
		key := gpuAt(run, index).Name
		for _, item := range byGPU[index] {
			key += " " + item.Name + string(item.Status)
		}
		if !fold || slices.ContainsFunc(run.Problems(), func(c result.Check) bool { return c.Name == "spread" && c.GPU != nil && *c.GPU == index }) {
			key = strconv.Itoa(index)
		}
		alike.Add(key, strconv.Itoa(index))
	}
	for _, group := range alike {
		sections = append(sections, gpuSection(run, group.Members, byGPU, fold))
	}
	return slices.DeleteFunc(append(sections, CheckSection{"All GPUs", together}, CheckSection{"Host", host}),
		func(s CheckSection) bool { return len(s.Rows) == 0 })
}

func gpuAt(run *result.Run, index int) monitor.GPUDevice {
	if index < 0 || index >= len(run.Machine.GPUs) {
		return monitor.GPUDevice{}
	}
	return run.Machine.GPUs[index]
}

func gpuSection(run *result.Run, members []string, byGPU map[int][]result.Check, brief bool) CheckSection {
	first, _ := strconv.Atoi(members[0])
	gpu, lowest := gpuAt(run, first), slices.Clone(byGPU[first])
	for _, member := range members[1:] {
		index, _ := strconv.Atoi(member)
		for i, item := range byGPU[index] {
			if number.Value(item.Value) < number.Value(lowest[i].Value) {
				lowest[i] = item
			}
		}
	}
	s := CheckSection{Title: join(": ", "GPU "+members[0], gpu.Name)}
	if len(members) > 1 {
		s.Title = join(": ", "GPUs "+strings.Join(members, ", "), gpu.Name) + " (the lowest of each)"
	} else if !brief {
		s.Title = join(", ", s.Title, gpu.UUID)
	}
	s.Title = text.Safe(s.Title)
	for _, item := range lowest {
		s.Rows = append(s.Rows, checkRow(item))
	}
	return s
}

var statusOrder = []result.CheckStatus{result.Fail, result.Warn, result.Skipped, result.Measured, result.OK}

// CheckTable has a column for each machine. A cell is the worst of its GPUs' items, with its status unless that is ok or measured.
func CheckTable(c compare.Comparison) Table {
	table := Table{Header: []string{""}}
	var names []string
	for _, lane := range c.Lanes {
		table.Header = append(table.Header, text.Safe(lane.Letter+compare.Separator+lane.Label))
		place := 0
		for _, item := range lane.First().Checks {
			if at := slices.Index(names, item.Name); at >= 0 {
				place = at + 1
			} else {
				names, place = slices.Insert(names, place, item.Name), place+1
			}
		}
	}
	table.add("Hardware", c.Lanes, func(l compare.Lane) string { return cmp.Or(hardware(l.First()), text.Missing) })
	table.add("Verdict", c.Lanes, func(l compare.Lane) string { return checkStatus(l.First()) })
	table.add("In all", c.Lanes, func(l compare.Lane) string {
		teraFLOPs, _ := l.First().TeraFLOPs()
		return text.Unit(teraFLOPs, "TFLOP/s")
	})
	table.add("Measured by", c.Lanes, func(l compare.Lane) string {
		_, method := l.First().TeraFLOPs()
		return cmp.Or(text.Safe(method), text.Missing)
	})
	table.add("Per TFLOP/s-hour", c.Lanes, func(l compare.Lane) string { return costPerTeraFLOPs(l.First()) })
	for _, name := range names {
		table.add(text.Safe(name), c.Lanes, func(l compare.Lane) string { return worstItem(l.First(), name) })
	}
	return table.withoutEmptyRows()
}

func worstItem(run *result.Run, name string) string {
	items := slices.DeleteFunc(slices.Clone(run.Checks), func(c result.Check) bool { return c.Name != name || c.Why == result.NotReached })
	if len(items) == 0 {
		return text.Missing
	}
	worst := slices.MinFunc(items, func(a, b result.Check) int {
		return cmp.Or(slices.Index(statusOrder, a.Status)-slices.Index(statusOrder, b.Status), cmp.Compare(number.Value(a.Value), number.Value(b.Value)))
	})
	value := checkValue(worst.Value, worst.Unit)
	if worst.Status == result.OK || worst.Status == result.Measured {
		return cmp.Or(value, string(worst.Status))
	}
	return join(" ", string(worst.Status), value)
}
