package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/theme"
)

// preview is what is known of the form's job. The last good one stays in view while the next is worked out.
type preview struct {
	// checked is the command line that plan and fault are for, or will be.
	checked  string
	checking bool
	plan     plan
	fault    fault

	// inspected is the work that data and dataFault are for, or will be.
	inspected     string
	cancelInspect context.CancelFunc
	data          *engine.Inspection
	dataFault     fault
}

type (
	checkedMsg struct {
		plan plan
		err  error
	}
	inspectedMsg struct {
		work string
		data engine.Inspection
		err  error
	}
)

const (
	previewedJobs = 4
	examples      = 24
)

// check works on one command at a time, however fast the keys come.
func (s *setup) check() tea.Cmd {
	if !s.shown || s.starting || s.checking || s.values[deviceField] == noDevice || s.checked == s.commandLine() {
		return nil
	}
	s.checked, s.checking = s.commandLine(), true
	commands, work, data := s.commands(), s.inspected, s.data
	if s.cancelInspect != nil {
		data = nil
	}
	return func() tea.Msg {
		p, err := s.runs.check(commands, previewedJobs)
		if err == nil && data != nil && !data.NotFetched && workOf(p.jobs[0]) == work {
			job := p.jobs[0] // the data settles the model's input and outputs, and so its size
			job.Preset.Model.Input, job.Preset.Data.Classes = data.Sample, len(data.Classes)
			p.description, err = p.options.Describe(job)
		}
		return checkedMsg{p, err}
	}
}

// workOf is all of a job that its samples depend on.
func workOf(job engine.Job) string {
	return fmt.Sprintf("%#v", []any{job.Preset.TOML, job.Data, job.TestData, job.LabelColumn, job.Augment, job.Mode, job.Seed})
}

func (s *setup) takeCheck(msg checkedMsg) tea.Cmd {
	s.checking = false
	if s.checked != s.commandLine() || s.starting || !s.shown {
		s.checked = ""
		return nil
	}
	if s.fault = s.blame(msg.err, presetField); msg.err != nil {
		return nil
	}
	s.plan, s.name = msg.plan, msg.plan.options.Name
	job := s.plan.jobs[0]
	work := workOf(job)
	if work == s.inspected && !s.onHostsOnly(job) {
		return nil
	}
	s.stopInspecting()
	if s.onHostsOnly(job) {
		s.inspected, s.data, s.dataFault = "", nil, fault{}
		return nil
	}
	ctx, cancel := context.WithCancel(s.ctx)
	s.inspected, s.cancelInspect, s.dataFault = work, cancel, fault{}
	return func() tea.Msg {
		defer cancel()
		data, err := engine.Inspect(ctx, job, engine.Survey{Examples: examples})
		if ctx.Err() != nil {
			return nil
		}
		return inspectedMsg{work, data, err}
	}
}

// onHostsOnly says whether a job's data is at a path, which each host has for itself.
func (s *setup) onHostsOnly(job engine.Job) bool {
	return s.values.remote() && (job.TestData != "" || !slices.Contains(engine.Datasets(), cmp.Or(job.Data, job.Preset.Data.Source)))
}

// stopInspecting leaves the preview to be worked out again when it is next seen.
func (s *setup) stopInspecting() {
	if s.cancelInspect != nil {
		s.cancelInspect()
		s.cancelInspect, s.inspected = nil, ""
	}
}

func (s *setup) takeInspection(msg inspectedMsg) {
	if msg.work != s.inspected {
		return
	}
	s.cancelInspect, s.data, s.dataFault = nil, &msg.data, s.blame(msg.err, dataField)
	if s.checked = ""; msg.err != nil {
		s.data = nil
	}
}

// layers leaves out those that do little when there is no room for all.
func (s *setup) layers(room int) []engine.Layer {
	layers := s.plan.description.Layers
	if len(layers) <= room {
		return layers
	}
	return slices.DeleteFunc(slices.Clone(layers), func(l engine.Layer) bool { return l.FLOPs == 0 })
}

// modelRows counts those of the model's panel that are not layers.
const modelRows = 5

func (s *setup) drawModel(c canvas.Canvas) {
	d := s.plan.description
	if len(d.Layers) == 0 {
		c.Panel("Model")
		return
	}
	c = c.Panel(d.Config.Preset,
		theme.Line{theme.Strong.Of(text.Count(d.Config.Parameters)), theme.Muted.Of(" parameters")}).Inset(1, 0)

	share := float64(d.NeedBytes) / float64(d.FreeBytes)
	memory, style := "in RAM", theme.Plain
	if d.Config.Device != cpuName {
		memory = "on " + d.Config.Device
	}
	if share > 1 {
		style = theme.Bad
	}
	foot := c.CutBottom(2)
	foot.Put(0, 0, canvas.Fit(foot.Width, ", ",
		theme.Line{theme.Plain.Of(text.FLOP(float64(d.Config.FLOPsPerSample))), theme.Muted.Of(" a sample")},
		labelled("batch", text.Count(d.Config.Batch)))...)
	if s.values.remote() {
		foot.Put(0, 1, theme.Muted.Of("each host checks its own memory"))
	} else {
		foot.Put(0, 1, canvas.Fit(foot.Width, " ",
			theme.Line{theme.Muted.Of("needs "), style.Of(text.Bytes(float64(d.NeedBytes)))},
			theme.Line{theme.Muted.Of("of " + text.Bytes(float64(d.FreeBytes)) + " free")}, theme.Line{theme.Muted.Of(memory)})...)
	}

	layers := s.layers(c.Height - 1)
	if len(layers) < c.Height {
		drawLayerRow(c.CutTop(1), theme.Muted, "layer", "output", "weights").Put(0, 0, theme.Muted.Of("FLOP"))
	}
	if len(layers) > c.Height {
		c.CutBottom(1).Put(0, 0, theme.Muted.Of(fmt.Sprintf("and %d more", len(d.Layers)-c.Height)))
	}
	most := slices.MaxFunc(d.Layers, func(a, b engine.Layer) int { return int(a.FLOPs - b.FLOPs) }).FLOPs
	for y, layer := range layers[:min(len(layers), c.Height)] {
		output, weights, style := text.Count(layer.Output[0]), "", theme.Muted
		if layer.Output[1]*layer.Output[2] > 1 {
			output = fmt.Sprintf("%d×%d×%d", layer.Output[0], layer.Output[1], layer.Output[2])
		}
		if layer.Parameters > 0 {
			weights, style = text.Count(layer.Parameters), theme.Plain
		}
		bar := drawLayerRow(c.Row(y), style, layer.Name, output, weights)
		if layer.FLOPs > 0 {
			bar.Put(0, 0, chart.Bar(float64(layer.FLOPs)/float64(most), bar.Width, theme.Lane(0))...)
		}
	}
}

// drawLayerRow returns the room that is left for a bar.
func drawLayerRow(c canvas.Canvas, style theme.Style, name, output, weights string) canvas.Canvas {
	const figuresWidth, leastBar = 23, 8
	var bar canvas.Canvas
	if spare := c.Width - figuresWidth - 16; spare >= leastBar {
		bar = c.CutRight(spare)
		bar.CutLeft(2)
	}
	c.CutRight(figuresWidth).PutRight(0, style.Of(output+pad(weights, -11)))
	c.Put(0, 0, style.Of(name))
	return bar
}

func (s *setup) drawData(c canvas.Canvas) {
	data := s.data
	switch {
	case data == nil && s.cancelInspect != nil:
		c.Panel("Samples").Notice(theme.Muted.Of("reading…"))
		return
	case data == nil && len(s.plan.jobs) > 0 && s.onHostsOnly(s.plan.jobs[0]):
		c.Panel("Samples").Inset(1, 0).Notice(theme.Muted.Of("Each host reads its own copy of the data, at this path."))
		return
	case data == nil:
		c.Panel("Samples").Notice(theme.Muted.Of("none to show"))
		return
	case data.NotFetched:
		c.Panel("Samples").Inset(1, 0).Notice(theme.Muted.Of(data.Source + " will be downloaded when the run starts, and kept for next time."))
		return
	}
	readout := []theme.Line{
		{theme.Strong.Of(text.Count(data.TrainSamples)), theme.Muted.Of(" training")},
		{theme.Strong.Of(text.Count(data.TestSamples)), theme.Muted.Of(" test")},
		{theme.Strong.Of(text.Count(len(data.Classes))), theme.Muted.Of(" classes")},
	}
	if s.cancelInspect != nil {
		readout = []theme.Line{{theme.Muted.Of("reading…")}}
	}
	c = c.Panel("Samples of "+shortPath(data.Source), readout...).Inset(1, 0)

	notes := slices.Clone(data.Notes)
	if data.ComputeOnly {
		notes = append(notes, "Random samples: they measure compute alone, and accuracy means nothing.")
	}
	if len(notes) > 0 {
		lines := wrapAll(c.Width, paragraphs(theme.Muted, strings.Join(notes, "\n")))
		if len(lines) > c.Height/2 {
			c.Lines(lines)
			return
		}
		c.CutBottom(len(lines)).Lines(lines)
	}
	drawExamples(c, data.Examples)
}

// drawExamples draws as many as fit, each above its class and at no more than a pixel to half a cell.
func drawExamples(c canvas.Canvas, examples []engine.Example) {
	const gap, leastRows, mostRows = 1, 3, 18
	if len(examples) == 0 || c.Height <= leastRows {
		return
	}
	size := examples[0].Image.Bounds().Size()
	rows := min(c.Height-1, (size.Y+1)/2, mostRows)
	if half := c.Height/2 - 1; half < rows && 2*half >= size.Y*3/5 { // two rows of them, a little smaller
		rows = half
	}
	width := min(max(2*rows*size.X/size.Y, min(size.X, 8)), c.Width)
	across := max((c.Width+gap)/(width+gap), 1)
	down := min(c.Height/(rows+1), (len(examples)+across-1)/across)
	c = c.Center(min(across, len(examples))*(width+gap)-gap, down*(rows+1))
	for i, example := range examples[:min(len(examples), across*down)] {
		cell := c.Part(i%across*(width+gap), i/across*(rows+1), width, rows+1)
		cell.CutBottom(1).Center(min(canvas.TextWidth(example.Class), width), 1).Put(0, 0, theme.Muted.Of(example.Class))
		chart.Picture(cell, example.Image)
	}
}
