package meter

import (
	"math"
	"slices"
	"time"
)

const latencyCapacity = 1 << 15

// Latencies keeps the times of a run's steps: all of them, or past its
// capacity an evenly spaced selection.
type Latencies struct {
	kept       []latency
	seen, skip int64 // one step in skip+1 is kept
}

type latency struct {
	step int64
	took time.Duration
}

// Add records the time of a step.
func (l *Latencies) Add(step int64, took time.Duration) {
	if len(l.kept) == latencyCapacity {
		for i := range latencyCapacity / 2 {
			l.kept[i] = l.kept[2*i]
		}
		l.kept, l.skip = l.kept[:latencyCapacity/2], 2*l.skip+1
	}
	if l.seen&l.skip == 0 {
		l.kept = append(l.kept, latency{step, took})
	}
	l.seen++
}

// Seconds returns, by nearest rank, the time that this share of the steps from
// firstStep on did not exceed. It is NaN if there were none.
func (l *Latencies) Seconds(share float64, firstStep int64) float64 {
	var times []time.Duration
	for _, kept := range l.kept {
		if kept.step >= firstStep {
			times = append(times, kept.took)
		}
	}
	if len(times) == 0 {
		return math.NaN()
	}
	slices.Sort(times)
	return times[int(math.Ceil(share*float64(len(times))))-1].Seconds()
}
