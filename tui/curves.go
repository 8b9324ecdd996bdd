package tui

import (
	"slices"

	"gpubench-tui/internal/number"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// curve is a run with the letter and the colour that it has everywhere.
type curve struct {
	result.Run
	letter string
	color  int
}

func (c curve) style() theme.Style { return theme.Lane(c.color) }

func (c curve) badge() theme.Span { return c.style().Bolder().Of(c.letter) }

// speed is that of the latest segment.
func (c curve) speed() float64 { return number.Value(last(c.Segments).SamplesPerSecond) }

// last returns the zero value if there is none.
func last[T any](values []T) (value T) {
	if len(values) > 0 {
		value = values[len(values)-1]
	}
	return value
}

// curves is runs overlaid in the charts of training.
type curves struct {
	runs []curve
	// front is the letter whose figures come first, where there is no room for all.
	front   string
	logLoss bool
	// empty stands in a chart with nothing to draw.
	empty string
	// leastSeconds keeps the time axis of a young run from growing at every frame.
	leastSeconds float64
}

// maxCurves keeps a chart quick to draw.
const maxCurves = 26

// drawn returns the latest runs, among which is always one of the front letter.
func (v curves) drawn() []curve {
	cut := max(len(v.runs)-maxCurves, 0)
	for i, run := range slices.Backward(v.runs) {
		if run.letter == v.front {
			if i < cut {
				return append([]curve{run}, v.runs[cut+1:]...)
			}
			break
		}
	}
	return v.runs[cut:]
}

func logScaleKey(on *bool) keys.Binding {
	return keys.Binding{Keys: "l", Help: "Draw the loss on a logarithmic scale, or a linear one", Do: keys.Call(func() { *on = !*on })}
}

func chartsKey(on *bool) keys.Binding {
	hint := "charts"
	if *on {
		hint = "result"
	}
	return keys.Binding{Keys: "v", Hint: hint, Help: "Show just the charts of a result, or its figures again", Do: keys.Call(func() { *on = !*on })}
}

func (v curves) loss() chart.Plot {
	plot := v.bySamples("Loss", 1,
		func(p result.TrainingPoint) *float64 { return p.Loss }, func(p result.TestPoint) *float64 { return p.Loss }, text.Figure)
	if plot.Y.Log = v.logLoss; v.logLoss {
		plot.Title += " (log)"
	}
	return plot
}

func (v curves) accuracy() chart.Plot {
	plot := v.bySamples("Accuracy", 100,
		func(p result.TrainingPoint) *float64 { return p.Accuracy }, func(p result.TestPoint) *float64 { return p.Accuracy },
		func(share float64) string { return text.Percent(share, 1) })
	plot.Y = chart.Axis{Unit: chart.Percent, To: 100}
	return plot
}

// bySamples draws a figure of training as a line, and the same of the test set as markers.
func (v curves) bySamples(title string, factor float64,
	trained func(result.TrainingPoint) *float64, tested func(result.TestPoint) *float64, spell func(float64) string,
) chart.Plot {
	plot := chart.Plot{Title: title, XName: "samples", Empty: v.empty}
	for _, run := range v.drawn() {
		markers := chart.Series{Shape: chart.Markers, Style: run.style().Bolder()}
		for _, p := range run.Series.Test {
			markers.Points = append(markers.Points, chart.Point{X: float64(p.Samples), Y: factor * number.Value(tested(p))})
		}
		plot.Series = append(plot.Series, markers, v.line(run, func(p result.TrainingPoint) chart.Point {
			return chart.Point{X: float64(p.Samples), Y: factor * number.Value(trained(p))}
		}))
		plot.Marks = append(plot.Marks, marks(run, func(s result.Segment) float64 { return float64(s.StartSamples) })...)
	}
	var scores []theme.Line
	for _, run := range v.latest() {
		if len(run.Series.Training) > 0 {
			plot.Readout = append(plot.Readout, reading(run, spell(number.Value(trained(last(run.Series.Training))))))
		}
		if len(run.Series.Test) > 0 {
			scores = append(scores, theme.Line{
				run.style().Of("◆"), theme.Muted.Of(" test "), theme.Plain.Of(spell(number.Value(tested(last(run.Series.Test))))),
			})
		}
	}
	if plot.Readout = append(plot.Readout, scores...); len(scores) > 1 {
		plot.Readout = plot.Readout[:len(plot.Readout)-len(scores)] // they could be told apart only by colour
	}
	return plot
}

func (v curves) throughput() chart.Plot {
	plot := chart.Plot{Title: "Throughput", X: chart.Axis{Unit: chart.Seconds, To: v.leastSeconds}, XName: "training", Empty: v.empty}
	for _, run := range v.drawn() {
		plot.Series = append(plot.Series, v.line(run, func(p result.TrainingPoint) chart.Point {
			return chart.Point{X: p.TrainSeconds, Y: number.Value(p.SamplesPerSecond)}
		}))
		plot.Marks = append(plot.Marks, marks(run, func(s result.Segment) float64 { return s.StartTrainSeconds })...)
	}
	for _, run := range v.latest() {
		if len(run.Series.Training) > 0 {
			plot.Readout = append(plot.Readout, reading(run, text.Figure(run.speed())))
		}
	}
	if n := len(plot.Readout); n > 0 {
		unit := "/s"
		if n == 1 {
			unit = " samples/s"
		}
		for i := range plot.Readout {
			plot.Readout[i] = append(plot.Readout[i], theme.Muted.Of(unit))
		}
	}
	return plot
}

func (v curves) line(run curve, at func(result.TrainingPoint) chart.Point) chart.Series {
	series := chart.Series{Style: run.style(), Pattern: run.color, Points: make([]chart.Point, len(run.Series.Training))}
	if len(v.runs) > 1 {
		series.Label = run.letter
	}
	for i, point := range run.Series.Training {
		series.Points[i] = at(point)
	}
	return series
}

// latest returns each letter's last run. Of more than two, the front one comes first.
func (v curves) latest() []curve {
	var runs []curve
	for _, run := range v.drawn() {
		if i := slices.IndexFunc(runs, func(c curve) bool { return c.letter == run.letter }); i >= 0 {
			runs[i] = run
		} else {
			runs = append(runs, run)
		}
	}
	if i := slices.IndexFunc(runs, func(c curve) bool { return c.letter == v.front }); i > 1 {
		runs = slices.Concat(runs[i:i+1], runs[:i], runs[i+1:])
	}
	return runs
}

func reading(run curve, figure string) theme.Line {
	return theme.Line{run.badge(), theme.Strong.Of(" " + figure)}
}

func marks(run curve, at func(result.Segment) float64) []chart.Mark {
	var all []chart.Mark
	for i := 1; i < len(run.Segments); i++ {
		all = append(all, chart.Mark{X: at(run.Segments[i]), Label: difference(run.Segments[i], run.Segments[i-1])})
	}
	return all
}

// difference names a segment by what sets it apart from another.
func difference(s, other result.Segment) string {
	switch {
	case s.Device != other.Device && s.Precision != other.Precision && s.Device != cpuName:
		return s.Device + " in " + s.Precision
	case s.Device != other.Device:
		return s.Device
	case s.Precision != other.Precision:
		return s.Precision
	case s.Threads != other.Threads:
		return text.Plural(s.Threads, "thread")
	case s.Augment != other.Augment:
		return augmentation(s.Augment)
	}
	return s.Pipeline + " input"
}

func augmentation(name string) string {
	if name == "none" {
		name = "no"
	}
	return name + " augmentation"
}
