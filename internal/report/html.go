package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/text"
)

//go:embed page.html
var pageTemplate string

// laneColours is how many the style sheet has. Later lanes use them again, with dashes.
const laneColours = 8

type page struct {
	Heading, Shared                string
	Winners, Conclusions, Machines []Remark
	Summary                        []Remark
	Lanes, Grid                    Table
	Bars                           []bars
	Charts                         []chart
	Absent                         string
	Repeated                       bool
}

type bars struct {
	Title string
	Bars  []bar
}

type bar struct {
	Lane                 int
	Label, Figure, Width string
}

// asHTML is one page with plots, which needs no other file, script or network.
func asHTML(c compare.Comparison) []byte {
	p := page{Heading: Heading(c), Shared: shared(c), Lanes: Lanes(c), Grid: Grid(c), Machines: machines(c)}
	p.Winners, p.Conclusions = Winners(c), Reservations(c)
	p.Repeated = slices.ContainsFunc(c.Lanes, repeated)
	drawn, absent := charts(c)
	p.Charts, p.Absent = drawn, strings.Join(absent, "; ")
	if len(c.Lanes) == 1 {
		p.Summary = Summary(c.Lanes[0])
	}
	p.addBars(c, compare.RankedBySpeed, "Samples/s: more is better", func(l compare.Lane) float64 { return l.Speed.Median }, plainly(text.Figure))
	oneCurrency := len(c.Currencies()) < 2
	if oneCurrency {
		p.addBars(c, compare.RankedBySpeed, "Cost per million samples: less is better", costPerMillion, compare.Lane.Cost)
	}
	if len(p.Bars) == 0 {
		p.addBars(c, compare.RankedByTime, "Total time", func(l compare.Lane) float64 { return l.Seconds.Median }, plainly(text.Seconds))
		if oneCurrency {
			p.addBars(c, compare.RankedByTime, "Cost per run", median(compare.CostPerRun), compare.Lane.Cost)
		}
	}

	var out bytes.Buffer
	functions := template.FuncMap{"style": laneStyle, "isPart": isPart, "parts": labelParts, "advice": adviceParts}
	parsed := template.Must(template.New("page").Funcs(functions).Parse(pageTemplate))
	if err := parsed.Execute(&out, p); err != nil {
		panic(err) // the template and its fields are fixed
	}
	return out.Bytes()
}

func laneStyle(lane int) string {
	return fmt.Sprintf("colour%d dash%d", lane%laneColours, lane/laneColours%3)
}

// addBars sets the lanes of a standing side by side, if two have the figure.
func (p *page) addBars(c compare.Comparison, standing compare.Standing, title string, figure func(compare.Lane) float64, spell func(compare.Lane, float64) string) {
	var indexes []int
	var largest float64
	for i, lane := range c.Lanes {
		if value := figure(lane); lane.Stands(standing) && !math.IsNaN(value) {
			indexes, largest = append(indexes, i), max(largest, value)
		}
	}
	if len(indexes) < 2 || largest == 0 {
		return
	}
	group := bars{Title: title}
	for _, i := range indexes {
		value := figure(c.Lanes[i])
		group.Bars = append(group.Bars, bar{Lane: i, Label: p.Lanes.Header[1+i], Figure: spell(c.Lanes[i], value), Width: text.Percent(value/largest, 1)})
	}
	p.Bars = append(p.Bars, group)
}
