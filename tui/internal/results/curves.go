package results

import (
	"slices"

	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// Curve is a run with the letter and the colour that it has everywhere.
type Curve struct {
	result.Run
	Letter string
	Color  int
}

// Style is its colour.
func (c Curve) Style() lipgloss.Style { return theme.Lane(c.Color) }

// Badge is its letter.
func (c Curve) Badge() string { return c.Style().Bold(true).Render(c.Letter) }

// Failure is the whole cause of its bad end.
func (c Curve) Failure(namesHost bool) string {
	ending := string(c.Status)
	if namesHost {
		ending += " on " + c.Name
	}
	return c.Badge() + theme.Bad.Bold(true).Render(" "+ending+": ") + theme.Prose(theme.Bad, *c.Error)
}

// Curves is runs overlaid in the charts of training.
type Curves struct {
	Runs []Curve
	// Front is the letter whose figures come first, where there is no room for all.
	Front   string
	LogLoss bool
	// Empty stands in a chart with nothing to draw.
	Empty string
	// LeastSeconds keeps the time axis of a young run from growing at every frame.
	LeastSeconds float64
}

// Unit is that of the front run, or else the first. Runs in another are not drawn, since they cannot share its axes.
func (v Curves) Unit() result.Unit {
	if len(v.Runs) == 0 {
		return result.Samples
	}
	return v.Runs[max(slices.IndexFunc(v.Runs, func(run Curve) bool { return run.Letter == v.Front }), 0)].Unit()
}

// Learns says whether there is a loss to draw, which generation lacks.
func (v Curves) Learns() bool { return v.Unit() != result.GeneratedTokens }

// drawn leaves out a letter's older repeats, to keep a chart quick to draw.
func (v Curves) drawn() (runs []Curve) {
	const mostRepeats = 6
	unit, repeats := v.Unit(), map[string]int{}
	for _, run := range slices.Backward(v.Runs) {
		if repeats[run.Letter]++; repeats[run.Letter] <= mostRepeats && run.Unit() == unit {
			runs = append(runs, run)
		}
	}
	slices.Reverse(runs)
	return runs
}

// Loss is plotted by samples or tokens, on an axis that fits it.
func (v Curves) Loss() chart.Plot {
	plot := v.bySamples("Loss", 1,
		func(p result.TrainingPoint) *float64 { return p.Loss }, func(p result.TestPoint) *float64 { return p.Loss }, text.Figure)
	if plot.Y = (chart.Axis{Fit: true, Log: v.LogLoss}); v.LogLoss {
		plot.Title += " (log)"
	}
	return plot
}

// Scored is false if there will be no accuracy to plot, as on random samples.
func (v Curves) Scored() bool {
	return len(v.Runs) == 0 || v.Learns() && slices.ContainsFunc(v.Runs, func(run Curve) bool { return !run.Data.ComputeOnly })
}

// Accuracy is plotted as Loss is.
func (v Curves) Accuracy() chart.Plot {
	plot := v.bySamples("Accuracy", 100,
		func(p result.TrainingPoint) *float64 { return p.Accuracy }, func(p result.TestPoint) *float64 { return p.Accuracy },
		func(share float64) string { return text.Percent(share, 1) })
	plot.Y = chart.Axis{Unit: chart.Percent, To: 100}
	return plot
}

// bySamples draws a figure of training as a line, and the same of the test set as markers.
func (v Curves) bySamples(title string, factor float64,
	trained func(result.TrainingPoint) *float64, tested func(result.TestPoint) *float64, spell func(float64) string,
) chart.Plot {
	plot := chart.Plot{Title: title, XName: v.Unit().Plural(), Empty: v.Empty}
	for _, run := range v.drawn() {
		markers := chart.Series{Shape: chart.Markers, Style: run.Style().Bold(true)}
		for _, p := range run.Series.Test {
			markers.Points = append(markers.Points, chart.Point{X: run.InUnits(float64(p.Samples)), Y: factor * number.Value(tested(p))})
		}
		plot.Series = append(plot.Series, markers, v.line(run, func(p result.TrainingPoint) chart.Point {
			work, _ := run.At(p)
			return chart.Point{X: work, Y: factor * number.Value(trained(p))}
		}))
		plot.Marks = append(plot.Marks, marks(run, func(s result.Segment) float64 { return run.InUnits(float64(s.StartSamples)) })...)
	}
	var scores []string
	for _, run := range v.latest() {
		if len(run.Series.Training) > 0 {
			plot.Readout = append(plot.Readout, reading(run, spell(number.Value(trained(pick.Last(run.Series.Training))))))
		}
		if len(run.Series.Test) > 0 {
			scores = append(scores, run.Style().Render("◆")+theme.Muted.Render(" test ")+theme.Plain.Render(spell(number.Value(tested(pick.Last(run.Series.Test))))))
		}
	}
	if len(scores) == 1 { // several could be told apart only by colour
		plot.Readout = append(plot.Readout, scores...)
	}
	return plot
}

// Throughput is plotted by training time.
func (v Curves) Throughput() chart.Plot {
	plot := chart.Plot{Title: "Throughput", X: chart.Axis{Unit: chart.Seconds, To: v.LeastSeconds}, XName: "training", Empty: v.Empty}
	if !v.Learns() {
		plot.XName = "generating"
	}
	for _, run := range v.drawn() {
		plot.Series = append(plot.Series, v.line(run, func(p result.TrainingPoint) chart.Point {
			_, speed := run.At(p)
			return chart.Point{X: p.TrainSeconds, Y: speed}
		}))
		plot.Marks = append(plot.Marks, marks(run, func(s result.Segment) float64 { return s.StartTrainSeconds })...)
	}
	begun, unit := slices.DeleteFunc(v.latest(), func(run Curve) bool { return len(run.Series.Training) == 0 }), "/s"
	if len(begun) == 1 {
		unit = " " + v.Unit().Rate()
	}
	for _, run := range begun {
		speed := run.Speed() // a watched program has no segments
		if len(run.Segments) > 0 {
			speed = run.SpeedIn(pick.Last(run.Segments))
		}
		plot.Readout = append(plot.Readout, reading(run, text.Figure(speed))+theme.Muted.Render(unit))
	}
	return plot
}

func (v Curves) line(run Curve, at func(result.TrainingPoint) chart.Point) chart.Series {
	series := chart.Series{Style: run.Style(), Pattern: run.Color, Points: make([]chart.Point, len(run.Series.Training))}
	if len(v.Runs) > 1 {
		series.Label = run.Letter
	}
	for i, point := range run.Series.Training {
		series.Points[i] = at(point)
	}
	return series
}

// latest returns each letter's last run. Of more than two, the front one comes first.
func (v Curves) latest() []Curve {
	var runs []Curve
	for _, run := range v.drawn() {
		if i := slices.IndexFunc(runs, func(c Curve) bool { return c.Letter == run.Letter }); i >= 0 {
			runs[i] = run
		} else {
			runs = append(runs, run)
		}
	}
	if i := slices.IndexFunc(runs, func(c Curve) bool { return c.Letter == v.Front }); i > 0 && len(runs) > 2 {
		runs = slices.Concat(runs[i:i+1], runs[:i], runs[i+1:])
	}
	return runs
}

func reading(run Curve, figure string) string {
	return run.Badge() + theme.Strong.Render(" "+figure)
}

func marks(run Curve, at func(result.Segment) float64) []chart.Mark {
	var all []chart.Mark
	for i := 1; i < len(run.Segments); i++ {
		all = append(all, chart.Mark{X: at(run.Segments[i]), Label: Difference(run.Segments[i], run.Segments[i-1])})
	}
	return all
}

// Difference names a segment by what sets it apart from another.
func Difference(s, other result.Segment) string {
	switch {
	case s.Device != other.Device && s.Precision != other.Precision && s.Device != words.CPU:
		return s.Device + " in " + s.Precision
	case s.Device != other.Device:
		return s.Device
	case s.Precision != other.Precision:
		return s.Precision
	case s.Threads != other.Threads:
		return text.Plural(s.Threads, "thread")
	case s.Augment != other.Augment:
		return Augmentation(s.Augment)
	}
	return s.Pipeline + " input"
}

// Augmentation names one in words.
func Augmentation(name string) string {
	if name == "none" {
		name = "no"
	}
	return name + " augmentation"
}

// LogScaleKey switches the axis of the loss.
func LogScaleKey(on *bool) keys.Binding {
	return keys.On("l", "", "Draw the loss on a logarithmic scale, or a linear one", keys.Toggle(on))
}

// ChartsKey switches between a report and its charts.
func ChartsKey(on *bool) keys.Binding {
	hint := "charts"
	if *on {
		hint = "result"
	}
	return keys.On("v", hint, "Show just the charts of a result, or its figures again", keys.Toggle(on))
}
