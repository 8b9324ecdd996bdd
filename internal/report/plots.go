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
	each := func(dotted bool, points func(*result.Run) []point) []curve {
		curves := make([]curve, len(c.Lanes))
		for i, lane := range c.Lanes {
			curves[i] = curve{lane: i, points: points(lane.First()), dotted: dotted}
		}
		return curves
	}
	trainingLoss := training(func(p result.TrainingPoint) point { return point{float64(p.Samples), number.Value(p.Loss)} })
	speed := training(func(p result.TrainingPoint) point { return point{p.TrainSeconds, number.Value(p.SamplesPerSecond)} })
	scoredLoss := scores(func(p result.TestPoint) float64 { return number.Value(p.Loss) })
	scoredAccuracy := scores(func(p result.TestPoint) float64 { return 100 * number.Value(p.Accuracy) })
	cpu := readings(func(p result.ReadingPoint) float64 { return number.Value(p.CPUPercent) })
	ram := readings(func(p result.ReadingPoint) float64 { return number.Value(p.MemoryBytes) / gibibyte })

	for _, candidate := range slices.Concat([]chart{
		newChart("Training loss, and test loss (dotted)", "samples", fitted, append(each(false, trainingLoss), each(true, scoredLoss)...)),
		newChart("Test accuracy, %", "samples", toHundred, each(true, scoredAccuracy)),
		newChart("Throughput, samples/s", "seconds of training or predicting", fromZero, each(false, speed)),
	}, gpuCharts(c), []chart{
		newChart("CPU utilization, %", jobClock, toHundred, each(false, cpu)),
		newChart("RAM, GiB", jobClock, fromZero, each(false, ram)),
	}) {
		if len(candidate.Lines) > 0 {
			drawn = append(drawn, candidate)
		} else {
			absent = append(absent, candidate.Title)
		}
	}
	return drawn, absent
}

func pointsOf[T any](series []T, pick func(T) point) []point {
	points := make([]point, len(series))
	for i, entry := range series {
		points[i] = pick(entry)
	}
	return points
}

func training(pick func(result.TrainingPoint) point) func(*result.Run) []point {
	return func(run *result.Run) []point { return pointsOf(run.Series.Training, pick) }
}

func scores(pick func(result.TestPoint) float64) func(*result.Run) []point {
	return func(run *result.Run) []point {
		return pointsOf(run.Series.Test, func(p result.TestPoint) point { return point{float64(p.Samples), pick(p)} })
	}
}

func readings(pick func(result.ReadingPoint) float64) func(*result.Run) []point {
	return func(run *result.Run) []point {
		return pointsOf(run.Series.Readings, func(p result.ReadingPoint) point { return point{p.Seconds, pick(p)} })
	}
}
