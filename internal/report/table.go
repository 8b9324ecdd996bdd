package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// Table is spelled cells that are safe to print. Its first column holds the rows' titles.
type Table struct {
	Header []string
	Rows   [][]string
}

// isPart says whether a row belongs to the one above.
func isPart(title string) bool { return title == "" || title[0] == ' ' }

// showing returns the rows that have something to show in some columns. A row stays
// with its parts, which would otherwise seem to be those of the row before.
func (t Table) showing(from, to int) (rows [][]string) {
	partShows := false
	for _, row := range slices.Backward(t.Rows) {
		own := slices.ContainsFunc(row[from:to], shows)
		if own || partShows && !isPart(row[0]) {
			rows = append(rows, row)
		}
		partShows = isPart(row[0]) && (own || partShows)
	}
	slices.Reverse(rows)
	return rows
}

func (t Table) withoutEmptyRows() Table { return Table{t.Header, t.showing(1, len(t.Header))} }

func (t *Table) add(title string, lanes []compare.Lane, cell func(compare.Lane) string) {
	row := []string{title}
	for _, lane := range lanes {
		row = append(row, text.Safe(cell(lane)))
	}
	t.Rows = append(t.Rows, row)
}

// Lanes is the result table, with a column for each lane.
func Lanes(c compare.Comparison) Table {
	table := Table{Header: []string{""}}
	for _, lane := range c.Lanes {
		table.Header = append(table.Header, text.Safe(lane.Letter+compare.Separator+lane.Label))
	}
	table.add("Hardware", c.Lanes, func(l compare.Lane) string { return cmp.Or(hardware(l.First()), text.Missing) })
	if slices.ContainsFunc(c.Lanes, func(l compare.Lane) bool { return l.Outcome != engine.Finished }) {
		table.add("Status", c.Lanes, func(l compare.Lane) string { return string(l.Outcome) })
	}
	if slices.ContainsFunc(c.Lanes, repeated) {
		table.add("Median of", c.Lanes, func(l compare.Lane) string { return text.Plural(len(l.Runs), "run") })
	}
	for _, m := range measures {
		if m.title == "" {
			continue
		}
		if m.title == stepsTitle {
			m.title = "  " + doing(c.Lanes...)
		}
		table.add(m.title, c.Lanes, func(l compare.Lane) string { return m.spell(l, m.value(l)) })
		if m.remark != nil {
			table.add("", c.Lanes, m.remark)
		}
	}
	return table.withoutEmptyRows()
}

// doing names what the lanes' steps do.
func doing(lanes ...compare.Lane) string {
	first := "training"
	for i, lane := range lanes {
		own := Doing(lane.First().Config.Mode)
		if i > 0 && own != first {
			return "steps"
		}
		first = own
	}
	return first
}

// Doing names what the steps of a mode do.
func Doing(mode string) string {
	return cmp.Or(map[string]string{"predict": "predicting", "generate": "generating"}[mode], "training")
}

func repeated(lane compare.Lane) bool { return len(lane.Runs) > 1 }

func hardware(run *result.Run) string {
	model := run.DeviceModel()
	if n := run.GPUCount(); n > 1 && !run.Moved() && !strings.Contains(model, result.MixedModels) {
		return fmt.Sprintf("%d x %s", n, cmp.Or(model, "GPU"))
	}
	return model
}

// Grid is the machine-by-configuration table of speeds, times and costs. It has no rows if the lanes form none.
func Grid(c compare.Comparison) Table {
	if c.Grid == nil {
		return Table{}
	}
	table := Table{Header: []string{rateTitle(c.Unit())}}
	for _, configuration := range c.Grid.Configurations {
		table.Header = append(table.Header, text.Safe(configuration))
	}
	for i, machine := range c.Grid.Machines {
		speeds, costs := []string{text.Safe(machine)}, []string{"  cost per million"}
		for _, index := range c.Grid.Lanes[i] {
			speed, cost := text.Missing, text.Missing
			if index >= 0 {
				speed, cost = gridCell(c.Lanes[index]), c.Lanes[index].Cost(c.Lanes[index].CostPerMillion.Median)
			}
			speeds, costs = append(speeds, speed), append(costs, cost)
		}
		table.Rows = append(table.Rows, speeds, costs)
	}
	return table.withoutEmptyRows()
}

func gridCell(lane compare.Lane) string {
	var speed, seconds string
	if lane.Speed.Known() {
		speed = text.Figure(lane.Speed.Median) + "/s"
	}
	if lane.Stands(compare.RankedByTime) {
		seconds = text.Seconds(lane.Seconds.Median)
	}
	return cmp.Or(join(", ", speed, seconds), text.Missing)
}
