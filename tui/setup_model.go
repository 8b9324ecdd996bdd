package tui

import (
	"cmp"
	"fmt"
	"slices"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/theme"
)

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
	most := slices.MaxFunc(d.Layers, func(a, b engine.Layer) int { return cmp.Compare(a.FLOPs, b.FLOPs) }).FLOPs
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
