package setup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// modelRows counts those of the model's panel that are not layers.
const modelRows = 5

// model is the panel of the model's layers, and of what it needs.
func (s *Screen) model(width, height int) string {
	d := s.plan.description
	if len(d.Layers) == 0 {
		return layout.Box("Model", layout.Text(""))(width, height)
	}
	parameters := theme.Strong.Render(text.Count(d.Config.Parameters))
	return layout.Box(d.Config.Preset, layout.Rows(layout.Share(1, s.layers), layout.Fixed(2, s.needs)),
		layout.Fit(width/2+4, "", parameters, theme.Muted.Render(" parameters")))(width, height)
}

func (s *Screen) needs(width, _ int) string {
	d := s.plan.description
	memory, style := "in RAM", theme.Plain
	if d.Config.Device != words.CPU {
		memory = "on " + d.Config.Device
	}
	if d.NeedBytes > d.FreeBytes {
		style = theme.Bad
	}
	memory = layout.Fit(width, " ", theme.Muted.Render("needs ")+style.Render(text.Bytes(float64(d.NeedBytes))),
		theme.Muted.Render("of "+text.Bytes(float64(d.FreeBytes))+" free"), theme.Muted.Render(memory))
	if s.values.remote() {
		memory = theme.Muted.Render("each host checks its own memory")
	}
	flops := float64(d.Config.FLOPsPerSample) / float64(max(d.Config.TokensPerSample, 1))
	return layout.Fit(width, ", ", text.FLOP(flops)+theme.Muted.Render(" a "+result.UnitOf(d.Config).Noun()),
		theme.Labelled("batch", text.Count(d.Config.Batch))) + "\n" + memory
}

// layers leaves out those that do little when there is no room for all.
func (s *Screen) layers(width, height int) string {
	all, more := s.plan.description.Layers, ""
	layers := slices.DeleteFunc(slices.Clone(all), func(l engine.Layer) bool { return len(all) >= height && l.FLOPs == 0 })
	if len(layers) >= height {
		layers = layers[:max(height-2, 0)]
		more = theme.Muted.Render(fmt.Sprintf("and %d more", len(all)-len(layers)))
	}
	column := func(title string, spell func(engine.Layer) string) layout.Column {
		return layout.Column{Title: title, Right: title != "layer", Cell: func(i int) string {
			if layers[i].Parameters == 0 {
				return theme.Muted.Render(spell(layers[i]))
			}
			return theme.Plain.Render(spell(layers[i]))
		}}
	}
	most := slices.MaxFunc(all, func(a, b engine.Layer) int { return cmp.Compare(a.FLOPs, b.FLOPs) }).FLOPs
	return layout.Join("\n", new(layout.Table).Show(len(layers),
		column("layer", func(l engine.Layer) string { return l.Name }),
		column("output", func(l engine.Layer) string {
			if l.Output[1]*l.Output[2] > 1 {
				return fmt.Sprintf("%d×%d×%d", l.Output[0], l.Output[1], l.Output[2])
			}
			return text.Count(l.Output[0])
		}),
		column("weights", func(l engine.Layer) string { return strings.TrimPrefix(text.Count(l.Parameters), "0") }),
		layout.Column{Title: "FLOP", Width: 6, Drop: 1, Fill: func(i, width int) string {
			if layers[i].FLOPs == 0 {
				return ""
			}
			return chart.Bar(float64(layers[i].FLOPs)/float64(most), width, theme.Lane(0))
		}},
	)(width, height), more)
}
