package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// Remark is a title with a sentence or a few, safe to print.
type Remark struct{ Title, Text string }

type remarks []Remark

func (r *remarks) add(title string, parts ...string) {
	if line := join(", ", parts...); line != "" {
		*r = append(*r, Remark{text.Safe(title), text.Safe(line)})
	}
}

// Heading says what was run, and is safe to print.
func Heading(c compare.Comparison) string {
	last := text.Plural(len(c.Lanes), "lane")
	if len(c.Lanes) == 1 {
		last = string(c.Lanes[0].Outcome)
	}
	return text.Safe(strings.Join(append(slices.Clip(c.Subject), last), compare.Separator))
}

// shared says what else the lanes have in common, if anything, and is safe to print.
func shared(c compare.Comparison) string {
	return text.Safe(phrase("With %s", strings.Join(c.Shared, ", ")))
}

// Summary is a lane's job and figures, a line for each subject.
func Summary(lane compare.Lane) []Remark {
	lines, run := job(lane.First()), lane.First()
	if repeated(lane) {
		lines.add("Repeats", fmt.Sprintf("%d; the figures are medians", len(lane.Runs)))
	}
	lines.add("Steps", join(" ", count(lane.Median(steps)), phrase("(%s "+lane.Unit().Plural()+")", count(lane.Median(amount)))),
		phrase("%s skipped in fp16", count(lane.Median(skippedSteps))))
	lines.add("Time", join(": ", text.Seconds(lane.Seconds.Median), join(", ",
		phrase("setup %s", text.Seconds(lane.Median(setupSeconds))),
		phrase(doing(lane)+" %s", text.Seconds(lane.Median(trainSeconds))),
		phrase("evaluation %s", text.Seconds(lane.Median(evalSeconds))))))
	lines.add("Throughput", throughput(lane), stepRate(lane))
	lines = append(lines, script(lane)...)
	lines.add("Arithmetic", FLOPRate(arithmetic(lane)), MFU(arithmetic(lane), run.Config.Precision))
	lines.add("Bandwidth", phrase("%s of the GPU memory's peak", mfu(lane.Median(bandwidthPercent))))
	lines.add("Input", phrase("waited for %s of the "+doing(lane)+" time", share(lane.Median(inputWaitShare))),
		phrase("ceiling %s", lane.Unit().Speed(lane.Median(ceiling))))
	lines.add("Gradients", phrase("summed across GPUs for %s of the training time", share(lane.Median(communicationShare))))
	lines.add("Latency", latencies(lane)...)
	lines.add("Test", phrase("accuracy %s", accuracy(lane.Median(testAccuracy))), phrase("loss %s", text.Figure(lane.Median(testLoss))))
	lines.add("Target", join(" ", text.Seconds(ofAll(secondsToAccuracy)(lane)), target(lane)))
	if run.GPUCount() > 0 {
		lines.add("GPU", "utilization "+text.Percentage(lane.Median((*result.Run).UtilizationPercent)),
			"peak memory "+text.Bytes(lane.Median((*result.Run).GPUMemoryBytes)),
			"power "+watts(lane.Median((*result.Run).PowerWatts)), "energy "+joules(lane.Median((*result.Run).EnergyJoules)))
	}
	lines.add("Host", phrase("CPU utilization %s", text.Percentage(lane.Median(cpuPercent))),
		phrase("peak RAM %s", text.Bytes(lane.Median(hostMemory))))
	lines = append(lines, Processes(run.Processes)...)
	lines.add("Cost", phrase("%s per run", lane.Cost(lane.Median(compare.CostPerRun))),
		perMillion(lane),
		phrase("%s to the target", lane.Cost(ofAll(compare.CostToAccuracy)(lane))),
		phrase("at %s per hour", lane.Cost(lane.Median((*result.Run).PricePerHour))))
	lines.add("Projected", Projected(lane.Projection, run))
	lines.add("Id", ids(lane))
	return lines
}

// job is what a run did, and on what.
func job(run *result.Run) remarks {
	var lines remarks
	config, data := run.Config, run.Data
	var context, vocabulary string
	if run.Unit() == result.Tokens {
		context = phrase("context %s", count(result.Stated(config.TokensPerSample)))
	}
	if vocabulary = phrase("a vocabulary of %s", count(result.Stated(data.Vocabulary))); data.Characters {
		vocabulary = phrase("%s characters", vocabulary)
	}
	lines.add("Model", phrase("%s parameters", count(result.Stated(config.Parameters))),
		phrase("batch %s", count(result.Stated(config.Batch))), context, phrase("weights from %s", config.Load))
	if config.NewTokens > 0 {
		lines.add("Streams", "a prompt of "+text.Plural(config.PromptTokens, "token"), text.Plural(config.NewTokens, "new token"),
			compare.Temperature(run))
	}
	kernels := join(", ", config.Vector, phrase("cuDNN %s", config.CuDNN), phrase("cuBLASLt %s", config.CuBLASLt))
	lines.add("Device", config.Device, hardware(run), threads(config.Device, config.Threads),
		join(" ", phrase("%s kernels", config.Kernels), phrase("(%s)", kernels)), config.Precision)
	if run.Unit() != result.Samples { // a note counts the tokens
		lines.add("Data", data.Source, vocabulary)
		return lines
	}
	sizes := join(" and ", phrase("%s training", count(result.Stated(data.TrainSamples))), phrase("%s test", count(result.Stated(data.TestSamples))))
	lines.add("Data", data.Source, phrase("%s samples", sizes), phrase("augment %s", config.Augment), phrase("pipeline %s", config.Pipeline))
	return lines
}

func latencies(lane compare.Lane) []string {
	each := "batch"
	if lane.Unit() == result.GeneratedTokens {
		each = "token"
	}
	return []string{
		phrase("%s to the first token", text.Seconds(lane.Median(firstToken))),
		phrase("median %s", text.Seconds(lane.Median(latencyMedian))), phrase("p99 %s per "+each, text.Seconds(lane.Median(latencyP99))),
	}
}

func throughput(lane compare.Lane) string {
	speed, run := lane.Unit().Speed(lane.Speed.Median), lane.First()
	switch {
	case run.Watched() && !lane.Speed.Known() || len(run.Segments) > 1:
		return ""
	case !lane.Speed.Known():
		return text.Missing + " (not measured)"
	case !math.IsNaN(lane.Speed.Low):
		return fmt.Sprintf("%s (%s, %s confidence)", speed, speedInterval(lane), text.Percent(lane.Speed.Confidence, 0))
	case len(run.Segments) == 1:
		return join(", ", speed, phrase("after %s of warm-up", text.Seconds(result.Stated(run.Segments[0].WarmUpSeconds))))
	}
	return speed
}

func ids(lane compare.Lane) string {
	var ids []string
	for _, run := range lane.Runs {
		ids = append(ids, run.ID)
	}
	return join(" ", ids...)
}
