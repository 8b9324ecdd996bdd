package report

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/number"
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
	if len(c.Lanes) == 1 {
		lane, run := c.Lanes[0], c.Lanes[0].First()
		return text.Safe(join(compare.Separator, run.Config.Preset, run.Config.Mode, run.Name, string(lane.Outcome)))
	}
	return text.Safe(join(compare.Separator, append([]string{text.Plural(len(c.Lanes), "lane")}, c.Shared...)...))
}

// Summary is a lane's job and figures, a line for each subject.
func Summary(lane compare.Lane) []Remark {
	lines, run := remarks(job(lane.First())), lane.First()
	doing := "training"
	if run.Config.Mode == "predict" {
		doing = "predicting"
	}
	if repeated(lane) {
		lines.add("Repeats", fmt.Sprintf("%d; the figures are medians", len(lane.Runs)))
	}
	lines.add("Steps", count(lane.Median(steps)),
		phrase("%s samples", count(lane.Median(func(run *result.Run) float64 { return result.Stated(run.Samples) }))))
	lines.add("Time", join(": ", text.Seconds(lane.Seconds.Median), join(", ",
		phrase("setup %s", text.Seconds(lane.Median(setupSeconds))),
		phrase(doing+" %s", text.Seconds(lane.Median(trainSeconds))),
		phrase("evaluation %s", text.Seconds(lane.Median(evalSeconds))))))
	lines.add("Throughput", throughput(lane))
	lines.add("Input", phrase("waited for %s of the "+doing+" time", share(lane.Median(inputWaitShare))),
		phrase("ceiling %s samples/s", text.Figure(lane.Median(func(run *result.Run) float64 { return number.Value(run.CeilingSamplesPerSecond) }))))
	lines.add("Latency", phrase("median %s", text.Seconds(lane.Median(latencyMedian))), phrase("p99 %s per batch", text.Seconds(lane.Median(latencyP99))))
	lines.add("Test", phrase("accuracy %s", accuracy(lane.Median(testAccuracy))), phrase("loss %s", text.Figure(lane.Median(testLoss))))
	lines.add("Target", join(" ", text.Seconds(ofAll(secondsToAccuracy)(lane)), target(lane)))
	if run.GPUCount() > 0 {
		lines.add("GPU", "utilization "+percent(lane.Median((*result.Run).UtilizationPercent)),
			"peak memory "+text.Bytes(lane.Median((*result.Run).GPUMemoryBytes)),
			"power "+watts(lane.Median((*result.Run).PowerWatts)), "energy "+joules(lane.Median((*result.Run).EnergyJoules)))
	}
	lines.add("Host", phrase("CPU utilization %s", percent(lane.Median(cpuPercent))), phrase("peak RAM %s", text.Bytes(lane.Median(hostMemory))))
	lines.add("Cost", phrase("%s per run", text.Money(lane.Median(compare.CostPerRun))),
		phrase("%s per million samples", text.Money(lane.Median(compare.CostPerMillion))),
		phrase("%s to the target", text.Money(ofAll(compare.CostToAccuracy)(lane))),
		phrase("at %s per hour", text.Money(lane.Median(compare.PricePerHour))))
	lines.add("Id", ids(lane))
	return lines
}

// job is what a run did, and on what.
func job(run *result.Run) []Remark {
	var lines remarks
	config, data := run.Config, run.Data
	lines.add("Model", join(", ", plural(config.Parameters, "parameter"), phrase("batch %s", count(result.Stated(config.Batch)))), phrase("weights from %s", config.Load))
	var threads string
	if config.Device == "cpu" {
		threads = plural(config.Threads, "thread")
	}
	lines.add("Device", config.Device, hardware(run), threads, join(" ", phrase("%s kernels", config.Kernels), phrase("(%s)", config.Vector)), config.Precision)
	lines.add("Data", data.Source, phrase("%s training", count(result.Stated(data.TrainSamples))), phrase("%s test samples", count(result.Stated(data.TestSamples))),
		phrase("augment %s", config.Augment), phrase("pipeline %s", config.Pipeline))
	return lines
}

func plural(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return text.Plural(n, noun)
}

func throughput(lane compare.Lane) string {
	speed, run := text.Unit(lane.Speed.Median, "samples/s"), lane.First()
	switch {
	case run.Watched() || len(run.Segments) > 1:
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

// Conclusions is all that follows the figures: the winners, segments, errors, notes, findings and warnings.
func Conclusions(c compare.Comparison) []Remark { return append(winners(c), reservations(c)...) }

func winners(c compare.Comparison) []Remark {
	var lines remarks
	if c.Fastest != nil {
		lines.add("Fastest", c.Fastest.Text)
	}
	if c.Cheapest != nil {
		lines.add("Cheapest", c.Cheapest.Text)
	}
	return lines
}

func reservations(c compare.Comparison) []Remark {
	var lines remarks
	for _, note := range c.Notes {
		lines.add("Note", note.Text)
	}
	return append(lines, byLane(c, laneRemarks)...)
}

// byLane collects each lane's remarks under its letter. What several say word for word is said once.
func byLane(c compare.Comparison, remarksOn func(compare.Lane) []Remark) []Remark {
	var order []Remark
	letters := map[Remark][]string{}
	for _, lane := range c.Lanes {
		for _, remark := range remarksOn(lane) {
			if letters[remark] == nil {
				order = append(order, remark)
			}
			letters[remark] = append(letters[remark], lane.Letter)
		}
	}
	for i, remark := range order {
		if len(c.Lanes) > 1 {
			order[i].Text = strings.Join(letters[remark], ", ") + ": " + remark.Text
		}
	}
	return order
}

// laneRemarks gives each kind of finding or warning once, from the first repeat that has it.
func laneRemarks(lane compare.Lane) []Remark {
	var lines remarks
	run := lane.First()
	lines.add("Error", *cmp.Or(run.Error, new(string)))
	if len(run.Segments) > 1 {
		for i := range run.Segments {
			lines.add(fmt.Sprintf("Segment %d", i+1), segment(run.Segments, i))
		}
	}
	if skipped := run.Data.Skipped; len(skipped) > 0 {
		lines.add("Skipped", fmt.Sprintf("%s that could not be read, such as %s (%s). The result record lists them.",
			text.Plural(len(skipped), "file"), skipped[0].Path, skipped[0].Reason))
	}
	for _, note := range run.Data.Notes {
		lines.add("Data", note)
	}
	seen := map[string]bool{}
	addOnce := func(title string, findings []result.Finding) {
		for _, finding := range findings {
			if !seen[title+finding.Kind] {
				lines.add(title, join(" ", phrase("%s:", finding.Kind), sentence(finding.Why), phrase("Next: %s", sentence(finding.Next))))
			}
		}
		for _, finding := range findings {
			seen[title+finding.Kind] = true
		}
	}
	for _, repeat := range lane.Runs {
		addOnce("Finding", repeat.Findings)
		addOnce("Warning", repeat.Warnings)
	}
	return lines
}

func sentence(s string) string {
	if s == "" || strings.HasSuffix(s, ".") {
		return s
	}
	return s + "."
}

// segment spells a segment's speed with its ratio to the first, and what was changed for it.
func segment(segments []result.Segment, index int) string {
	s := segments[index]
	speed := number.Value(s.SamplesPerSecond)
	var threads, ratio string
	if s.Device == "cpu" {
		threads = plural(s.Threads, "thread")
	}
	if index > 0 {
		ratio = phrase(" (%s the first)", text.Ratio(speed/number.Value(segments[0].SamplesPerSecond)))
	}
	return text.Unit(speed, "samples/s") + ratio + ": " + join(", ", s.Device, threads, phrase("augment %s", s.Augment), phrase("pipeline %s", s.Pipeline))
}
