package compare

import (
	"math"

	"gpubench-tui/engine"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
)

// Lane is one job on one machine, with its repeats.
type Lane struct {
	Letter string
	// Label is what sets it apart from the other lanes: "gpu-vm · augment full".
	Label   string
	Runs    []result.Run
	Outcome engine.Status

	// Speed is the steady speed in the lane's Unit, and Seconds the whole job's time.
	Speed, Seconds Estimate
	// CostPerMillion has as its median the cost at the median speed, so that the two agree.
	CostPerMillion Estimate
	// Projection is at the median speed too. Its size is 0 if the runs have none.
	Projection result.Projection
	// Steady and WholeRun are speed-ups over the baseline.
	Steady, WholeRun SpeedUp
	// Scaling is the speed per GPU as a share of that of the lane ScalingFrom, which has fewer.
	Scaling     float64
	ScalingFrom string

	ruling ruling
	// apart marks a speed in another unit than the baseline's.
	apart          bool
	scalingAssumed bool
	gpus           int
	model          string
	pricePerHour   float64
}

func newLane(letter string, runs []result.Run) Lane {
	none := SpeedUp{Ratio: math.NaN()}
	lane := Lane{
		Letter: letter, Runs: runs, Outcome: runs[0].Outcome(), ruling: judgeRepeats(runs),
		Speed: estimate(runs, (*result.Run).Speed), Seconds: estimate(runs, (*result.Run).TotalSeconds),
		Steady: none, WholeRun: none, Scaling: math.NaN(), CostPerMillion: estimate(runs, (*result.Run).CostPerMillion),
		gpus: runs[0].GPUCount(), model: runs[0].DeviceModel(), pricePerHour: estimate(runs, (*result.Run).PricePerHour).Median,
	}
	if lane.pricePerHour > 0 {
		lane.CostPerMillion.Median = result.PerMillion(lane.Speed.Median, lane.pricePerHour)
	}
	if projection := runs[0].Projection; projection != nil {
		lane.Projection = result.Project(projection.Size, lane.Speed.Median, lane.pricePerHour)
	}
	return lane
}

// First is the run that speaks for the lane's machine and configuration.
func (l Lane) First() *result.Run { return &l.Runs[0] }

// Title names the lane in a sentence.
func (l Lane) Title() string { return l.Letter + " (" + l.Label + ")" }

// Stands says whether the lane has at least a standing.
func (l Lane) Stands(least Standing) bool {
	return l.ruling.standing >= least && (!l.apart || least < SpeedCompared)
}

// timed says whether the lane's total time counts. That of a watched program does even where its speed stands apart.
func (l Lane) timed() bool {
	return l.Stands(RankedByTime) || l.First().Watched() && l.ruling.standing == RankedByTime
}

// Median is that of a figure, over the repeats that have it.
func (l Lane) Median(figure func(*result.Run) float64) float64 {
	return estimate(l.Runs, figure).Median
}

// CostPerRun is what a whole job cost.
func CostPerRun(run *result.Run) float64 { return number.Value(costOf(run).Run) }

// CostToAccuracy is what a job had cost when it reached its target accuracy.
func CostToAccuracy(run *result.Run) float64 { return number.Value(costOf(run).ToAccuracy) }

func costOf(run *result.Run) result.Cost {
	if run.Cost == nil {
		return result.Cost{}
	}
	return *run.Cost
}
