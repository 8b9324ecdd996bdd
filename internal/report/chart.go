package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"gpubench-tui/internal/text"
)

// Charts are laid out here and drawn by the page's template, as SVG that takes
// its colours from the style sheet, and so suits a light page and a dark one.
// A plotting library would fix the colours, and add megabytes of fonts to the program.

// The plot area, in a chart of 480 by 250.
const plotLeft, plotRight, plotTop, plotBottom = 52.0, 464.0, 10.0, 210.0

type point struct{ x, y float64 }

// curve is the points of one lane or GPU, of which those that are not finite are gaps.
type curve struct {
	lane          int
	points        []point
	dotted, heavy bool
}

type chart struct {
	Title, XTitle  string
	XTicks, YTicks []tick
	Lines          []line
	// OfEachGPU is set if the lines are one lane's GPUs.
	OfEachGPU bool
}

type tick struct {
	At, Label string
}

type line struct {
	Lane int
	// Path is the line, and Dots the points that are marked.
	Path, Dots    string
	Dotted, Heavy bool
}

// axis runs from one round number to another, and is drawn between the places from and to.
type axis struct{ step, bottom, top, from, to float64 }

func newAxis(least, largest, from, to float64) axis {
	const wantedSteps = 5
	if largest < 1e-9 {
		least, largest = 0, 1
	}
	step := math.Pow(10, math.Floor(math.Log10((largest-least)/wantedSteps)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor*wantedSteps >= largest-least {
			step *= factor
			break
		}
	}
	return axis{step: step, bottom: math.Floor(least/step+1e-9) * step, top: math.Ceil(largest/step-1e-9) * step, from: from, to: to}
}

func (a axis) place(value float64) string {
	return strconv.FormatFloat(a.from+(a.to-a.from)*(value-a.bottom)/(a.top-a.bottom), 'f', 1, 64)
}

func (a axis) ticks() []tick {
	var ticks []tick
	for i := range int(math.Round((a.top-a.bottom)/a.step)) + 1 {
		value := a.bottom + float64(i)*a.step
		label := fmt.Sprintf("%.4g", value)
		switch {
		case value >= 1e10:
		case a.top >= 1e6 && value > 0:
			label = fmt.Sprintf("%.4gM", value/1e6)
		case a.top >= 1e4 && value > 0:
			label = fmt.Sprintf("%.4gk", value/1e3)
		case value >= 1000:
			label = text.Figure(value)
		}
		ticks = append(ticks, tick{At: a.place(value), Label: label})
	}
	return ticks
}

// drawable leaves out what is missing, and what no true reading can be.
func (p point) drawable() bool { return p.x >= 0 && p.y >= 0 && p.x < 1e100 && p.y < 1e100 }

// A scale gives the range of a y axis, for data of some range.
type scale func(least, largest float64) (bottom, top float64)

func fromZero(_, largest float64) (bottom, top float64)  { return 0, largest }
func toHundred(_, largest float64) (bottom, top float64) { return 0, max(largest, 100) }

// fitted spans a tenth of the largest value at least, so that noise does not look like a trend.
func fitted(least, largest float64) (bottom, top float64) { return min(least, 0.9*largest), largest }

// newChart has no Lines if there is nothing to draw.
func newChart(title, xTitle string, yScale scale, curves []curve) chart {
	largest, least := point{}, math.Inf(1)
	for _, c := range curves {
		for _, p := range c.points {
			if p.drawable() {
				largest, least = point{max(largest.x, p.x), max(largest.y, p.y)}, min(least, p.y)
			}
		}
	}
	bottom, top := yScale(least, largest.y)
	x, y := newAxis(0, largest.x, plotLeft, plotRight), newAxis(bottom, top, plotBottom, plotTop)
	drawn := chart{Title: title, XTitle: xTitle, XTicks: x.ticks(), YTicks: y.ticks()}
	for _, c := range curves {
		if l := c.draw(x, y); l.Path != "" {
			drawn.Lines = append(drawn.Lines, l)
		}
	}
	return drawn
}

func (c curve) draw(x, y axis) line {
	const mostDots = 40
	var path, dots strings.Builder
	drawable := func(i int) bool { return i >= 0 && i < len(c.points) && c.points[i].drawable() }
	for i, p := range c.points {
		if !drawable(i) {
			continue
		}
		at, move := x.place(p.x)+" "+y.place(p.y), "M"
		if drawable(i - 1) {
			move = "L"
		}
		path.WriteString(move + at)
		if alone := !drawable(i-1) && !drawable(i+1); alone || c.dotted && len(c.points) <= mostDots {
			dots.WriteString("M" + at + "h0")
		}
	}
	return line{Lane: c.lane, Path: path.String(), Dots: dots.String(), Dotted: c.dotted, Heavy: c.heavy}
}
