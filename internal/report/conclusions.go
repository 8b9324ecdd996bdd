package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// conclusions is all that follows the figures.
func conclusions(c compare.Comparison) []Remark { return append(Winners(c), Reservations(c)...) }

// Winners names the fastest lane and the cheapest, if there are any.
func Winners(c compare.Comparison) []Remark {
	var lines remarks
	if c.Fastest != nil {
		lines.add("Fastest", c.Fastest.Text)
	}
	if c.Cheapest != nil {
		lines.add("Cheapest", c.Cheapest.Text)
	}
	return lines
}

// Reservations is the notes, errors, segments, findings and warnings.
func Reservations(c compare.Comparison) []Remark {
	return slices.Concat(notesOf(c), byLane(c, laneRemarks), findings(c, "Finding", findingsOf), findings(c, "Warning", warningsOf))
}

func findingsOf(run result.Run) []result.Finding { return run.Findings }
func warningsOf(run result.Run) []result.Finding { return run.Warnings }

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

func laneRemarks(lane compare.Lane) []Remark {
	var lines remarks
	run := lane.First()
	lines.add("Error", *cmp.Or(run.Error, new(string)))
	if run.Checked() {
		lines.add("Check", CheckVerdict(run))
	}
	lines.add("Output", strings.Join(run.Notes, " "))
	if len(run.Segments) > 1 {
		for i := range run.Segments {
			lines.add(fmt.Sprintf("Segment %d", i+1), segment(run, i, lane.Stands(compare.SegmentsCompared)))
		}
	}
	if skipped := run.Data.Skipped; len(skipped) > 0 {
		lines.add("Skipped", fmt.Sprintf("%s that could not be read, such as %s (%s). The result record lists them.",
			text.Plural(len(skipped), "file"), skipped[0].Path, skipped[0].Reason))
	}
	if lane.Unit() != result.GeneratedTokens { // which takes only its vocabulary from the data
		if run.Data.Understood != "" && !slices.Contains(engine.Datasets(), run.Data.Source) {
			lines.add("Data", "read as "+run.Data.Understood)
		}
		for _, note := range run.Data.Notes {
			lines.add("Data", note)
		}
	}
	return lines
}

// nextStep comes before a remedy.
const nextStep = "Next: "

// findings gives each kind and remedy once, with each lane's evidence from the first repeat that has any.
func findings(c compare.Comparison, title string, of func(result.Run) []result.Finding) []Remark {
	var order []result.Finding
	evidence := map[result.Finding]map[string][]Remark{} // by the lane's letter
	for _, lane := range c.Lanes {
		foundIn := map[string]int{}
		for repeat, run := range lane.Runs {
			for _, finding := range of(run) {
				if first, found := foundIn[finding.Kind]; found && first != repeat {
					continue
				}
				foundIn[finding.Kind] = repeat
				why := Remark{Text: sentence(finding.Why) + inRepeats(lane, of, finding.Kind)}
				if finding.Why = ""; evidence[finding] == nil {
					order, evidence[finding] = append(order, finding), map[string][]Remark{}
				}
				evidence[finding][lane.Letter] = append(evidence[finding][lane.Letter], why)
			}
		}
	}
	var lines remarks
	for _, finding := range order {
		parts := []string{phrase("[%s]", finding.Kind)}
		for _, why := range byLane(c, func(lane compare.Lane) []Remark { return evidence[finding][lane.Letter] }) {
			parts = append(parts, why.Text)
		}
		lines.add(title, join(" ", append(parts, phrase(nextStep+"%s", sentence(finding.Next)))...))
	}
	return lines
}

// inRepeats says how many of a lane's repeats have a kind, unless all do. They may differ in their verdicts.
func inRepeats(lane compare.Lane, of func(result.Run) []result.Finding, kind string) string {
	count := 0
	for _, run := range lane.Runs {
		if slices.ContainsFunc(of(run), func(f result.Finding) bool { return f.Kind == kind }) {
			count++
		}
	}
	if count == len(lane.Runs) {
		return ""
	}
	return fmt.Sprintf(" (In %d of %d repeats.)", count, len(lane.Runs))
}

// segment spells a segment's speed, its ratio to the first if they may be compared, and what was changed for it.
func segment(run *result.Run, index int, compared bool) string {
	s := run.Segments[index]
	speed := run.SpeedIn(s)
	var ratio string
	if index > 0 && compared {
		ratio = phrase(" (%s the first)", text.Ratio(speed/run.SpeedIn(run.Segments[0])))
	}
	var skipped string
	if s.SkippedSteps != nil {
		skipped = text.Plural(*s.SkippedSteps, "step") + " skipped"
	}
	figures := join(", ", FLOPRate(s.Arithmetic), MFU(s.Arithmetic, s.Precision), Bandwidth(s.TokenRates), skipped)
	return run.Unit().Speed(speed) + ratio + phrase(" on %s", segmentSettings(run, s)) + phrase("; %s", figures)
}

func segmentSettings(run *result.Run, s result.Segment) string {
	precision := s.Precision
	if s.Device == "cpu" { // which has only one
		precision = ""
	}
	return join(", ", s.Device, threads(s.Device, s.Threads), precision, augment(run, s.Augment), phrase("pipeline %s", s.Pipeline))
}
