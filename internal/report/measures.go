package report

import (
	"cmp"
	"math"

	"gpubench-tui/engine"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// A measure is one figure of a lane, in every format.
type measure struct {
	// key is its name in CSV and JSON. Without a title, it is only there.
	key, title string
	value      func(compare.Lane) float64
	spell      func(compare.Lane, float64) string
	// remark, unless nil, goes under the figure.
	remark func(compare.Lane) string
}

// stepsTitle stands for the title of the time spent on steps, which depends on the lanes' modes.
const stepsTitle = "  steps"

var measures = []measure{
	speedIn(result.Samples),
	speedIn(result.Tokens),
	{"steps_per_second", rateTitle(result.Steps), median(stepsPerSecond), plainly(text.Figure), speedIn(result.Steps).remark},
	{key: "samples_per_second_low", value: in(result.Samples, func(l compare.Lane) float64 { return l.Speed.Low })},
	{key: "samples_per_second_high", value: in(result.Samples, func(l compare.Lane) float64 { return l.Speed.High })},
	{key: "tokens_per_second_low", value: in(result.Tokens, func(l compare.Lane) float64 { return l.Speed.Low })},
	{key: "tokens_per_second_high", value: in(result.Tokens, func(l compare.Lane) float64 { return l.Speed.High })},
	{key: "confidence", value: func(l compare.Lane) float64 { return l.Speed.Confidence }},
	{
		"steady_speed_up", "Steady speed-up", func(l compare.Lane) float64 { return l.Steady.Ratio }, plainly(text.Ratio),
		func(l compare.Lane) string { return string(l.Steady.Doubt) },
	},
	{
		"whole_run_speed_up", "Whole-run speed-up", func(l compare.Lane) float64 { return l.WholeRun.Ratio }, plainly(text.Ratio),
		func(l compare.Lane) string { return string(l.WholeRun.Doubt) },
	},
	{
		"scaling_efficiency", "Scaling efficiency", func(l compare.Lane) float64 { return l.Scaling }, plainly(share),
		func(l compare.Lane) string { return phrase("against %s", l.ScalingFrom) },
	},
	{"flops_per_second", "Arithmetic", median(flopsPerSecond), func(_ compare.Lane, v float64) string { return cmp.Or(flopRate(v), text.Missing) }, nil},
	{"mfu_percent", "MFU", median(mfuPercent), plainly(mfu), func(l compare.Lane) string { return ofPeak(arithmetic(l), l.First().Config.Precision) }},
	{"bandwidth_percent", "Bandwidth used", median(bandwidthPercent), plainly(mfu), nil},
	{"first_token_seconds", "First token", median(firstToken), plainly(text.Seconds), nil},
	{"latency_median_seconds", "Latency, median", median(latencyMedian), plainly(text.Seconds), nil},
	{"latency_p99_seconds", "Latency, p99", median(latencyP99), plainly(text.Seconds), nil},
	{"steps", "Steps", median(steps), plainly(count), nil},
	{"skipped_steps", "  skipped in fp16", median(skippedSteps), plainly(count), nil},
	{"total_seconds", "Total time", func(l compare.Lane) float64 { return l.Seconds.Median }, plainly(text.Seconds), nil},
	{"setup_seconds", "  setup", median(setupSeconds), plainly(text.Seconds), nil},
	{"train_seconds", stepsTitle, median(trainSeconds), plainly(text.Seconds), nil},
	{"eval_seconds", "  evaluation", median(evalSeconds), plainly(text.Seconds), nil},
	{"input_wait_share", "Waiting for input", median(inputWaitShare), plainly(share), nil},
	{"communication_share", "Summing gradients", median(communicationShare), plainly(share), nil},
	{"last_loss", "Last loss", median(lastLoss), plainly(asPrinted), nil},
	{"test_accuracy", "Test accuracy", median(testAccuracy), plainly(accuracy), nil},
	{"test_loss", "Test loss", median(testLoss), plainly(text.Figure), nil},
	{"seconds_to_accuracy", "Time to accuracy", ofAll(secondsToAccuracy), plainly(text.Seconds), target},
	{"gpu_utilization_percent", "GPU utilization", median((*result.Run).UtilizationPercent), plainly(text.Percentage), nil},
	{"gpu_peak_memory_bytes", "GPU memory, peak", median((*result.Run).GPUMemoryBytes), plainly(text.Bytes), nil},
	{"gpu_power_watts", "GPU power", median((*result.Run).PowerWatts), plainly(watts), nil},
	{"gpu_energy_joules", "GPU energy", median((*result.Run).EnergyJoules), plainly(joules), nil},
	{"gpu_hottest_celsius", "GPU temperature", median(hottestCelsius), plainly(celsius), ifSeveralGPUs("the hottest", hottestCelsius)},
	{"gpu_slowest_megahertz", "GPU clock", median(slowestMegahertz), plainly(megahertz), ifSeveralGPUs("the slowest", slowestMegahertz)},
	{"cpu_percent", "CPU utilization", median(cpuPercent), plainly(text.Percentage), nil},
	{"peak_memory_bytes", "RAM, peak", median(hostMemory), plainly(text.Bytes), nil},
	{"price_per_hour", "Price per hour", median((*result.Run).PricePerHour), compare.Lane.Cost, nil},
	{"cost_per_run", "Cost per run", median(compare.CostPerRun), compare.Lane.Cost, nil},
	{"cost_per_million_samples", "Cost per million", in(result.Samples, costPerMillion), compare.Lane.Cost, nil},
	{"cost_per_million_tokens", "Cost per million tokens", in(result.Tokens, costPerMillion), compare.Lane.Cost, nil},
	{"cost_per_million_steps", "Cost per million steps", in(result.Steps, costPerMillion), compare.Lane.Cost, nil},
	{"cost_to_accuracy", "Cost to accuracy", ofAll(compare.CostToAccuracy), compare.Lane.Cost, nil},
	{key: "projection_size", value: jobSize},
	{"projection_seconds", "Projected time", projectedSeconds, plainly(longTime), func(l compare.Lane) string { return forSize(l.Projection, l.Unit()) }},
	{"projection_cost", "Projected cost", projectedCost, compare.Lane.Cost, nil},
}

// in is for a figure in a lane's own unit. It is missing for the lanes that count something else, so that no row or column mixes units.
func in(unit result.Unit, figure func(compare.Lane) float64) func(compare.Lane) float64 {
	return func(lane compare.Lane) float64 {
		if lane.Unit().Noun() != unit.Noun() {
			return math.NaN()
		}
		return figure(lane)
	}
}

func speedIn(unit result.Unit) measure {
	speed := in(unit, func(l compare.Lane) float64 { return l.Speed.Median })
	return measure{unit.Plural() + "_per_second", rateTitle(unit), speed, plainly(text.Figure), func(l compare.Lane) string {
		if math.IsNaN(speed(l)) {
			return ""
		}
		return speedInterval(l)
	}}
}

// plainly is for a figure that is spelled alike in every lane.
func plainly(spell func(float64) string) func(compare.Lane, float64) string {
	return func(_ compare.Lane, value float64) string { return spell(value) }
}

func costPerMillion(lane compare.Lane) float64 { return lane.CostPerMillion.Median }

func median(figure func(*result.Run) float64) func(compare.Lane) float64 {
	return func(lane compare.Lane) float64 { return lane.Median(figure) }
}

// ofAll is the median only if every repeat has the figure: one over those that reached a target would flatter.
func ofAll(figure func(*result.Run) float64) func(compare.Lane) float64 {
	return func(lane compare.Lane) float64 {
		for i := range lane.Runs {
			if math.IsNaN(figure(&lane.Runs[i])) {
				return math.NaN()
			}
		}
		return lane.Median(figure)
	}
}

func steps(run *result.Run) float64             { return result.Stated(run.Steps) }
func amount(run *result.Run) float64            { return run.InUnits(result.Stated(run.Samples)) }
func ceiling(run *result.Run) float64           { return run.InUnits(number.Value(run.CeilingSamplesPerSecond)) }
func testAccuracy(run *result.Run) float64      { return number.Value(run.TestAccuracy) }
func testLoss(run *result.Run) float64          { return number.Value(run.TestLoss) }
func secondsToAccuracy(run *result.Run) float64 { return number.Value(run.SecondsToAccuracy) }
func cpuPercent(run *result.Run) float64        { return number.Value(run.Host.MeanCPUPercent) }
func hostMemory(run *result.Run) float64        { return number.Value(run.Host.PeakMemoryBytes) }
func latencyMedian(run *result.Run) float64     { return number.Value(latency(run).MedianSeconds) }
func latencyP99(run *result.Run) float64        { return number.Value(latency(run).P99Seconds) }
func firstToken(run *result.Run) float64        { return number.Value(latency(run).FirstTokenSeconds) }
func setupSeconds(run *result.Run) float64      { return timePart(run, run.Seconds.Setup) }
func trainSeconds(run *result.Run) float64      { return timePart(run, run.Seconds.Train) }
func evalSeconds(run *result.Run) float64       { return timePart(run, run.Seconds.Eval) }

func latency(run *result.Run) engine.Latency {
	if run.Latency == nil {
		return engine.Latency{}
	}
	return *run.Latency
}

// timePart is missing for a part that did not happen, and for a watched program, whose parts are not known.
func timePart(run *result.Run, seconds float64) float64 {
	if run.Watched() {
		return math.NaN()
	}
	return result.Stated(seconds)
}

// communicationShare is missing unless several GPUs trained together.
func communicationShare(run *result.Run) float64 {
	return result.Stated(run.Seconds.Communication) / trainSeconds(run)
}

// inputWaitShare believes a wait of 0 only in a record that has segments, as all that the engine makes do. Generation has no input.
func inputWaitShare(run *result.Run) float64 {
	if run.Seconds.InputWait == 0 && (len(run.Segments) == 0 || run.Unit() == result.GeneratedTokens) {
		return math.NaN()
	}
	return run.Seconds.InputWait / trainSeconds(run)
}

func share(value float64) string    { return text.Percent(value, 1) }
func accuracy(value float64) string { return text.Percent(value, 2) }
func watts(value float64) string    { return text.Unit(value, "W") }

func joules(value float64) string {
	if value >= 1e4 {
		return text.Unit(value/1000, "kJ")
	}
	return text.Unit(value, "J")
}

// ifSeveralGPUs says which of a lane's GPUs a figure is of.
func ifSeveralGPUs(which string, figure func(*result.Run) float64) func(compare.Lane) string {
	return func(lane compare.Lane) string {
		if lane.First().GPUCount() < 2 || math.IsNaN(lane.Median(figure)) {
			return ""
		}
		return which
	}
}

func speedInterval(lane compare.Lane) string {
	if math.IsNaN(lane.Speed.Low) {
		return ""
	}
	return text.Figure(lane.Speed.Low) + " to " + text.Figure(lane.Speed.High)
}

func target(lane compare.Lane) string {
	goal := accuracy(number.Value(lane.First().TargetAccuracy))
	if math.IsNaN(ofAll(secondsToAccuracy)(lane)) {
		return phrase("%s not reached", goal)
	}
	return phrase("to %s", goal)
}
