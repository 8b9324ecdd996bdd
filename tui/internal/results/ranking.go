package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/theme"
)

// FewLanes is the most that are all charted. More than that are ranked, and some of them chosen.
const FewLanes = 4

// Ranking lists lanes by speed, with a cursor and ticks that stay with their lanes as the order changes.
type Ranking struct {
	// Cursor is the index of a lane.
	Cursor int
	table  layout.Table
	// order holds the lanes' indexes, and the first so many are ranked.
	order  []int
	ranked int
	ticked []int
}

// Sort takes each lane's speed, or NaN if it has no rank. Those come last, in their own order.
func (r *Ranking) Sort(speeds []float64) {
	r.order, r.ranked = make([]int, len(speeds)), 0
	for lane, speed := range speeds {
		if r.order[lane] = lane; !math.IsNaN(speed) {
			r.ranked++
		}
	}
	slices.SortStableFunc(r.order, func(a, b int) int { return cmp.Compare(speeds[b], speeds[a]) })
}

// Leaders returns the first few lanes.
func (r *Ranking) Leaders() []int { return r.order[:min(len(r.order), FewLanes-1)] }

// Charts says whether a lane is charted: it is under the cursor, or ticked, or else suggested while none is ticked.
func (r *Ranking) Charts(lane int, suggested bool) bool {
	return len(r.order) <= FewLanes || lane == r.Cursor || slices.Contains(r.ticked, lane) || suggested && len(r.ticked) == 0
}

// Keys moves the cursor, and then calls a function; or ticks its lane.
func (r *Ranking) Keys(off bool, detail string, moved func()) keys.Table {
	off = off || len(r.order) <= FewLanes
	return keys.Table{
		keys.Vertical("lane", detail, func(by int) {
			r.Cursor = r.order[pick.Clamp(slices.Index(r.order, r.Cursor)+by, len(r.order)-1)]
			moved()
		}).Unless(off),
		keys.On("x", "chart", "Keep this lane in the charts, or take it out", keys.Call(func() { r.ticked = pick.Toggle(r.ticked, r.Cursor) })).Unless(off),
	}
}

// Show takes columns whose rows are lanes' indexes. It puts before them each lane's rank, and its letter, with a dot if it is charted.
func (r *Ranking) Show(curve func(lane int) Curve, charted func(lane int) bool, columns ...layout.Column) layout.View {
	rank := layout.Column{Title: "  #", Cell: func(lane int) string {
		cursor, place, dot := " ", "", " "
		if lane == r.Cursor {
			cursor = "▸"
		}
		if i := slices.Index(r.order, lane); i < r.ranked {
			place = strconv.Itoa(i + 1)
		}
		if slices.Contains(r.ticked, lane) {
			dot = "■"
		} else if charted(lane) {
			dot = "●"
		}
		return theme.Accent.Render(cursor) + theme.Muted.Render(fmt.Sprintf("%2s ", place)) + curve(lane).Style().Render(dot+" ") + curve(lane).Badge()
	}}
	columns = append([]layout.Column{rank}, columns...)
	for i, column := range columns {
		if column.Fill != nil {
			columns[i].Fill = func(row, width int) string { return column.Fill(r.order[row], width) }
		} else {
			columns[i].Cell = func(row int) string { return column.Cell(r.order[row]) }
		}
	}
	r.table.Cursor, r.table.Highlight = slices.Index(r.order, r.Cursor), true
	return r.table.Show(len(r.order), columns...)
}

// Part claims rows for the table, leaving some for charts. It has a frame where that costs the table no row.
func (r *Ranking) Part(height int, title string, table layout.View, readout ...string) layout.Part {
	const frame, dozen = 2, 12
	if rows := len(r.order) + 1 + frame; rows+3*chart.LeastHeight <= height {
		return layout.Fixed(rows, layout.Panel{Title: title, Readout: readout, Flush: true}.Around(table))
	}
	return layout.Fixed(min(len(r.order)+1, max(height-chart.LeastHeight, height/2), max(height*2/3, dozen+1)), table)
}
