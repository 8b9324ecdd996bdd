package compare

import (
	"slices"

	"gpubench-tui/internal/result"
)

// Grid lays lanes out by machine and configuration.
type Grid struct {
	Machines, Configurations []string
	// Lanes has a row for each machine, of indexes; -1 where there is no ranked lane.
	Lanes [][]int
}

// newGrid counts the device as part of the machine or, if that forms no grid, of the
// configuration. The cached and device pipelines share a column unless one machine ran both.
func newGrid(lanes []Lane) *Grid {
	if distinct(lanes, heldPipeline) < distinct(lanes, pipeline) {
		if grid := gridBy(lanes, []facet{machineName, deviceName}, settingsWith(heldPipeline)); grid != nil {
			return grid
		}
	}
	if grid := gridBy(lanes, []facet{machineName, deviceName}, settings); grid != nil {
		return grid
	}
	return gridBy(lanes, []facet{machineName}, append([]facet{deviceName}, settings...))
}

// heldPipeline gives one column to what "auto" becomes on a CPU and on a GPU.
func heldPipeline(run *result.Run) string {
	if run.Config.Pipeline == "cached" || run.Config.Pipeline == "device" {
		return "pipeline cached or device"
	}
	return pipeline(run)
}

// fillsCell leaves out a probe, which nobody set up as part of a grid.
func (l Lane) fillsCell() bool { return l.Stands(RankedBySpeed) && !l.First().Probe }

// gridBy needs one ranked lane at most in a cell, and half of the cells filled,
// with some in one row and some in one column.
func gridBy(lanes []Lane, ofMachine, ofConfiguration []facet) *Grid {
	ranked := slices.DeleteFunc(slices.Clone(lanes), func(l Lane) bool { return !l.fillsCell() })
	machine := telling(ranked, nil, ofMachine)
	configuration := telling(ranked, machine, ofConfiguration)
	rows, columns := distinct(ranked, machine...), distinct(ranked, configuration...)
	if len(ranked) <= max(rows, columns) || 2*len(ranked) < rows*columns || distinct(ranked, slices.Concat(machine, configuration)...) < len(ranked) {
		return nil
	}
	grid := &Grid{Lanes: make([][]int, rows)}
	for row := range grid.Lanes {
		grid.Lanes[row] = slices.Repeat([]int{-1}, columns)
	}
	for i, lane := range lanes {
		if lane.fillsCell() {
			row, column := place(&grid.Machines, spell(lane.First(), machine)), place(&grid.Configurations, spell(lane.First(), configuration))
			grid.Lanes[row][column] = i
		}
	}
	return grid
}

// place returns the index of a name in a list, to which it adds a new one.
func place(names *[]string, name string) int {
	if i := slices.Index(*names, name); i >= 0 {
		return i
	}
	*names = append(*names, name)
	return len(*names) - 1
}
