package report

import (
	"slices"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
)

const (
	gibibyte = 1 << 30
	jobClock = "seconds of the job"
)

// charts returns the plots of each lane's first run, and the titles of those for which no lane has a reading.
func charts(c compare.Comparison) (drawn []chart, absent []string) {
	cpu := readings(func(p result.ReadingPoint) float64 { return number.Value(p.CPUPercent) })
	ram := readings(func(p result.ReadingPoint) float64 { return number.Value(p.MemoryBytes) / gibibyte })

	for _, candidate := range slices.Concat(workCharts(c), gpuCharts(c), []chart{
		newChart("CPU utilization, %", jobClock, toHundred, curves(c.Lanes, false, cpu)),
		newChart("RAM, GiB", jobClock, fromZero, curves(c.Lanes, false, ram)),
	}) {
		if len(candidate.Lines) > 0 {
			drawn = append(drawn, candidate)
		} else {
			absent = append(absent, candidate.Title)
		}
	}
	return drawn, absent
}

// workCharts has the plots of learning and of speed. Lanes of different units do not share an axis.
func workCharts(c compare.Comparison) (all []chart) {
	for _, unit := range c.Units() {
		each := func(dotted bool, points func(*result.Run) []point) []curve {
			return slices.DeleteFunc(curves(c.Lanes, dotted, points), func(own curve) bool { return c.Lanes[own.lane].Unit() != unit })
		}
		if unit != result.GeneratedTokens {
			scoredLoss := scores(func(p result.TestPoint) float64 { return number.Value(p.Loss) })
			scoredAccuracy := scores(func(p result.TestPoint) float64 { return 100 * number.Value(p.Accuracy) })
			all = append(all,
				newChart("Training loss, and test loss (dotted)", unit.String(), fitted, append(each(false, trainingLoss), each(true, scoredLoss)...)),
				newChart("Test accuracy, %", unit.String(), toHundred, each(true, scoredAccuracy)))
		}
		all = append(all, newChart("Throughput, "+unit.String()+"/s", "seconds of steps", fromZero, each(false, speeds)))
	}
	return all
}

func curves(lanes []compare.Lane, dotted bool, points func(*result.Run) []point) []curve {
	all := make([]curve, len(lanes))
	for i, lane := range lanes {
		all[i] = curve{lane: i, points: points(lane.First()), dotted: dotted}
	}
	return all
}

func pointsOf[T any](series []T, pick func(T) point) []point {
	points := make([]point, len(series))
	for i, entry := range series {
		points[i] = pick(entry)
	}
	return points
}

func trainingLoss(run *result.Run) []point {
	return pointsOf(run.Series.Training, func(p result.TrainingPoint) point {
		work, _ := run.At(p)
		return point{work, number.Value(p.Loss)}
	})
}

func speeds(run *result.Run) []point {
	return pointsOf(run.Series.Training, func(p result.TrainingPoint) point {
		_, speed := run.At(p)
		return point{p.TrainSeconds, speed}
	})
}

func scores(pick func(result.TestPoint) float64) func(*result.Run) []point {
	return func(run *result.Run) []point {
		return pointsOf(run.Series.Test, func(p result.TestPoint) point { return point{run.InUnits(float64(p.Samples)), pick(p)} })
	}
}

func readings(pick func(result.ReadingPoint) float64) func(*result.Run) []point {
	return func(run *result.Run) []point {
		return pointsOf(run.Series.Readings, func(p result.ReadingPoint) point { return point{p.Seconds, pick(p)} })
	}
}
