package series

import (
	"fmt"

	"gpubench-tui/engine/internal/rng"
)

const (
	generatedRows    = 50_000
	generatedColumns = 16
	highColumn       = 5 // counted from 0
	lowColumn        = 6
	valueColumn      = 7

	shortestPhase  = 40 // minutes
	longestPhase   = 120
	driftPerMinute = 12
	valueJitter    = 15
	gaugeJitter    = 20
)

// generate simulates a level that rises, rests and falls in phases, and noisy gauges of its drift. Some gauges
// run ahead of the level and some behind, so a window tells much, but not all, about the trend after it.
// Integer arithmetic makes the series the same on every machine.
func generate(seed uint64) *table {
	key := rng.New(seed, rng.Samples)
	drift := drifts(key.Sub(generatedColumns), generatedRows+2*generatedColumns)
	t := &table{source: "the generated series", rows: generatedRows}
	for c := range generatedColumns {
		t.inputs = append(t.inputs, input{name: fmt.Sprintf("gauge %d", c+1), values: make([]float64, generatedRows)})
	}
	t.inputs[highColumn].name, t.inputs[lowColumn].name, t.inputs[valueColumn].name = "high", "low", "value"

	level := 10_000
	for row := range generatedRows {
		draw := key.Sub(0).Sub(uint32(row))
		jitter := func(c, most int) int { return draw.Below(uint32(c), 2*most+1) - most }
		level += drift[row+generatedColumns] + jitter(valueColumn, valueJitter)
		for c, column := range t.inputs {
			reading := level
			switch c {
			case highColumn:
				reading += valueJitter + jitter(c, valueJitter)
			case lowColumn:
				reading -= valueJitter + jitter(c, valueJitter)
			case valueColumn:
			default:
				reading = 100*(c+1) + drift[row+generatedColumns/2+c] + jitter(c, gaugeJitter)
			}
			column.values[row] = float64(reading)
		}
	}
	return t
}

// drifts returns the level's drift in each minute. Every round has a rise, a rest and a fall of one length in a
// random order, which keeps the classes balanced and the level in range.
func drifts(key rng.Key, minutes int) []int {
	var drift []int
	for round := uint32(0); len(drift) < minutes; round++ {
		var order [3]int32
		key.Sub(round).Permute(order[:])
		length := shortestPhase + key.Sub(round).Below(uint32(len(order)), longestPhase-shortestPhase+1)
		for _, phase := range order {
			for range length {
				drift = append(drift, int(phase-1)*driftPerMinute)
			}
		}
	}
	return drift
}
