// Package meter turns timings into a throughput with the warm-up left out,
// and into latency percentiles, in memory that stays small however long the run.
package meter

import (
	"math"
	"time"
)

// Mark is the totals of a run at a moment when its device had no work left.
type Mark struct {
	Time           time.Duration // on the training clock
	Steps, Samples int64
	// Busy is the device's working time, and InputWait its idle time for want of a batch.
	Busy, InputWait time.Duration
}

// Since returns what happened between two marks.
func (m Mark) Since(earlier Mark) Mark {
	return Mark{
		Time: m.Time - earlier.Time, Steps: m.Steps - earlier.Steps, Samples: m.Samples - earlier.Samples,
		Busy: m.Busy - earlier.Busy, InputWait: m.InputWait - earlier.InputWait,
	}
}

// Rate is samples a second. It is NaN if there were no samples.
func (m Mark) Rate() float64 {
	if m.Samples == 0 {
		return math.NaN()
	}
	return float64(m.Samples) / m.Time.Seconds()
}

const (
	// A mark stalls a GPU for a moment, so each comes this much later than the last.
	markGrowth  = math.Sqrt2
	shortestGap = 25 * time.Millisecond
	// Warm-up is over at the first stretch this close to the speed of the run's later half.
	settledWithin = 0.1
)

// Meter measures one stretch of a run in which nothing is changed.
type Meter struct{ marks []Mark }

// New starts a meter at a mark.
func New(start Mark) *Meter { return &Meter{marks: append(make([]Mark, 0, 64), start)} }

// Due says whether a mark is wanted after a step that was submitted at this time.
func (m *Meter) Due(now time.Duration) bool {
	if len(m.marks) == 1 {
		return true
	}
	start, last := m.marks[0].Time, m.marks[len(m.marks)-1].Time
	return now-last >= shortestGap && float64(now-start) >= markGrowth*float64(last-start)
}

// Add records a mark.
func (m *Meter) Add(mark Mark) { m.marks = append(m.marks, mark) }

// Reading is a run split into its warm-up and the rest.
type Reading struct {
	WarmUp, Steady Mark
	// Drift is how much faster the later part of Steady is than the earlier:
	// -0.1 is 10% slower. It is NaN if Steady is too short to split.
	Drift float64
}

// Read splits the run up to end. The first step is always warm-up, unless it
// is the only one. Beyond that, warm-up takes at most a tenth of the run, or a
// quarter of a short one: a change that lasts longer is drift.
func (m *Meter) Read(end Mark) Reading {
	marks := m.marks
	for len(marks) > 1 && marks[len(marks)-1].Steps >= end.Steps {
		marks = marks[:len(marks)-1]
	}
	start, first := marks[0], min(1, len(marks)-1)
	length := end.Time - start.Time
	longest := max(length/10, min(length/4, 2*time.Second))
	later := end.Since(middle(marks, end)).Rate()
	for first+1 < len(marks) && marks[first+1].Time-start.Time <= longest &&
		math.Abs(marks[first+1].Since(marks[first]).Rate()/later-1) > settledWithin {
		first++
	}
	half := middle(marks[first:], end)
	return Reading{
		WarmUp: marks[first].Since(start), Steady: end.Since(marks[first]),
		Drift: end.Since(half).Rate()/half.Since(marks[first]).Rate() - 1,
	}
}

// middle returns the mark that is nearest to half way from the first to end.
func middle(marks []Mark, end Mark) Mark {
	best, target := marks[0], (marks[0].Time+end.Time)/2
	for _, mark := range marks {
		if (mark.Time - target).Abs() < (best.Time - target).Abs() {
			best = mark
		}
	}
	return best
}
