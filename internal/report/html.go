package report

import (
	"bytes"
	"cmp"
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
	Checked               []checked
	Heading, Shared       string
	Outcome, Next         string
	Conclusions, Machines []Remark
	GPUs                  []laneGPUs
	// GPULegend names the curves of the only lane's GPUs, if it has several.
	GPULegend      []string
	Summary        []Remark
	Passages       []Passage
	Lanes, Grid    Table
	Blocks         []block
	Bars           []bars
	Charts         []chart
	Absent         string
	Many, Repeated bool
}

// block is the part of the table of lanes that fits across the page.
type block struct {
	Table
	// Lanes has the index of each column's lane.
	Lanes []int
}

// pageBlocks splits a table of lanes into equal parts, so that no lane is hidden beyond the page's edge.
func pageBlocks(table Table) (blocks []block) {
	const mostColumns = 6
	lanes := len(table.Header) - 1
	count := (lanes + mostColumns - 1) / mostColumns
	for i := range count {
		from, to := 1+i*lanes/count, 1+(i+1)*lanes/count
		b := block{Table: Table{Header: table.Header[from:to]}}
		for _, row := range table.showing(from, to) {
			b.Rows = append(b.Rows, slices.Concat(row[:1], row[from:to]))
		}
		for column := from; column < to; column++ {
			b.Lanes = append(b.Lanes, column-1)
		}
		blocks = append(blocks, b)
	}
	return blocks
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
	p := page{Heading: Heading(c), Shared: shared(c), Lanes: Lanes(c), Grid: Grid(c), Machines: machines(c), Passages: Passages(c)}
	p.Outcome, p.Next, p.Conclusions, p.GPUs, p.GPULegend = outcome(c), thingToTry(c), conclusions(c), gpuTables(c), gpuLegend(c)
	p.Blocks, p.Many = pageBlocks(p.Lanes), len(c.Lanes) > mostLanesAbreast
	p.Repeated = slices.ContainsFunc(c.Lanes, repeated)
	drawn, absent := charts(c)
	p.Charts, p.Absent = drawn, strings.Join(absent, "; ")
	if len(c.Lanes) == 1 {
		p.Summary = Summary(c.Lanes[0])
	}
	p.addBars(c, compare.RankedBySpeed, rateTitle(c.Unit())+": more is better", more, func(l compare.Lane) float64 { return l.Speed.Median }, plainly(text.Figure))
	oneCurrency := len(c.Currencies()) < 2
	if oneCurrency {
		p.addBars(c, compare.RankedBySpeed, "Cost per million "+c.Unit().Plural()+": less is better", less, costPerMillion, compare.Lane.Cost)
	}
	if len(p.Bars) == 0 {
		p.addBars(c, compare.RankedByTime, "Total time", less, func(l compare.Lane) float64 { return l.Seconds.Median }, plainly(text.Seconds))
		if oneCurrency {
			p.addBars(c, compare.RankedByTime, "Cost per run", less, median(compare.CostPerRun), compare.Lane.Cost)
		}
	}

	if c.OfChecks() {
		p.Heading, p.Shared, p.Absent, p.Summary, p.Blocks = "Machine check", "", "", nil, nil
		p.Checked, p.Conclusions = checkedMachines(c, false), notesOf(c)
		if len(c.Lanes) > 1 {
			p.Blocks = pageBlocks(CheckTable(c))
		}
	}

	var out bytes.Buffer
	functions := template.FuncMap{
		"style": laneStyle, "isPart": isPart, "parts": labelParts, "code": codeSpans,
		"evidence": func(s string) string { evidence, _ := splitAdvice(s); return evidence },
		"remedy":   func(s string) string { _, remedy := splitAdvice(s); return remedy },
	}
	parsed := template.Must(template.New("page").Funcs(functions).Parse(pageTemplate))
	if err := parsed.Execute(&out, p); err != nil {
		panic(err) // the template and its fields are fixed
	}
	return out.Bytes()
}

func laneStyle(lane int) string {
	return fmt.Sprintf("colour%d dash%d", lane%laneColours, lane/laneColours%3)
}

// Which is better, of a figure.
const more, less = 1, -1

// addBars sets the lanes of a standing side by side, the best first, if two have the figure.
func (p *page) addBars(c compare.Comparison, standing compare.Standing, title string, better int, figure func(compare.Lane) float64, spell func(compare.Lane, float64) string) {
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
	slices.SortStableFunc(indexes, func(a, b int) int { return better * cmp.Compare(figure(c.Lanes[b]), figure(c.Lanes[a])) })
	group := bars{Title: title}
	for _, i := range indexes {
		value := figure(c.Lanes[i])
		group.Bars = append(group.Bars, bar{Lane: i, Label: p.Lanes.Header[1+i], Figure: spell(c.Lanes[i], value), Width: text.Percent(value/largest, 1)})
	}
	p.Bars = append(p.Bars, group)
}
