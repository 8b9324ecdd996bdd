package setup

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
	"gpubench-tui/tui/internal/entry"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// The ids of the rows that are not one field's.
const (
	lengthRow = "length"
	moreRow   = "more"
)

const modelsOwn = "the model's own"

// row is one line of the form, and what keys do there. Each function may be nil.
type row struct {
	id, label string
	value     string
	// extra follows the value, if there is room. help goes at the foot of the form.
	extra, help string

	step      func(by int)
	press     func() tea.Cmd
	pressHint string
	reset     func()
	// typed marks a row where a digit or a paste starts a new value.
	typed bool
}

func (s *Screen) rows() []row {
	rows := slices.Concat([]row{s.modelRow(), s.dataRow()}, s.kindRows(), s.deviceRows(), []row{s.precisionRow(), s.lengthRow(), s.hostRow(), s.priceRow()})
	more := s.moreFlags(rows)
	if rows = append(rows, s.moreRow(more)); s.more {
		for _, flag := range more {
			rows = append(rows, s.flagRow(flag))
		}
	}
	return rows
}

// stepper goes round some choices, and any other value that the field has had.
func (s *Screen) stepper(field string, choices []string) func(int) {
	return func(by int) {
		if value := s.values[field]; !slices.Contains(choices, value) {
			s.typedIn[field] = value
		}
		if own := s.typedIn[field]; own != "" {
			choices = append(slices.Clone(choices), own)
		}
		s.values[field] = pick.Cycle(choices, s.values[field], by)
	}
}

func (s *Screen) resetter(field string) func() {
	if s.values[field] == "" {
		return nil
	}
	return func() { s.values[field] = "" }
}

// browser opens the path picker, on folders too if no extension is wanted.
func (s *Screen) browser(field, extension string) func() tea.Cmd {
	return func() tea.Cmd {
		s.picker = entry.NewPicker(s.values[field], extension)
		return s.picker.Update(nil)
	}
}

// withPath lets a row browse for its file or folder. A path on other machines can only be typed.
func (s *Screen) withPath(r row, extension string) row {
	r.press, r.pressHint = s.browser(r.id, extension), "browse"
	if s.values.remote() {
		r.press, r.pressHint = s.typist(s.values[r.id]), "type"
	}
	return r
}

func (s *Screen) typist(value string) func() tea.Cmd {
	return func() tea.Cmd {
		s.editor = entry.NewText(value)
		return nil
	}
}

func (s *Screen) preset() presets.Preset {
	if len(s.plan.jobs) == 0 {
		return presets.Preset{}
	}
	return s.plan.jobs[0].Preset
}

// chosen shows a field's value or, dimmed, what stands in for it.
func (s *Screen) chosen(field, otherwise string) string {
	if value := s.values[field]; value != "" {
		return theme.Plain.Render(words.ShortPath(value))
	}
	return theme.Muted.Render(otherwise)
}

func (s *Screen) modelRow() row {
	return row{
		id: presetField, label: "Model", value: s.chosen(presetField, ""),
		help: cmp.Or(words.Sentence(s.preset().Description), "A built-in workload, or a .toml file of your own."),
		step: s.stepModel, press: s.browser(presetField, ".toml"), pressHint: "browse",
	}
}

// withOwn puts the empty choice, which is the preset's own, in the place of its name.
func withOwn(names []string, own string) []string {
	if i := slices.Index(names, own); i >= 0 {
		return slices.Replace(slices.Clone(names), i, i+1, "")
	}
	return append([]string{""}, names...)
}

func (s *Screen) dataRow() row {
	own := s.preset().Data.Source
	names, files, extensions := withOwn(s.datasets(), own), "a folder of images, one folder a class, or a CSV file.", ""
	if s.isTransformer() {
		files, extensions = "a .txt file, or a .bin of tokens as nanoGPT writes them.", ".txt .bin"
	}
	return s.withPath(row{
		id: dataField, label: "Dataset", value: theme.Plain.Render(words.ShortPath(cmp.Or(s.values[dataField], own, modelsOwn))),
		help: "A named dataset, or your own: " + files,
		step: s.stepper(dataField, names), reset: s.resetter(dataField),
	}, extensions)
}

func (s *Screen) augmentRow() row {
	own := s.preset().Data.Augment.Name()
	names := withOwn(presets.AugmentNames(), own)
	return row{
		id: augmentField, label: "Augmentation", value: theme.Plain.Render(cmp.Or(s.values[augmentField], own)),
		help: "Random changes to each image: flip mirrors it; full also turns, shifts, shears and zooms it.",
		step: s.stepper(augmentField, names), reset: s.resetter(augmentField),
	}
}

var lengths = []choices{
	{"duration": "10s"}, {"duration": "30s"}, {"duration": "60s"}, {"duration": "5m"},
	{"epochs": "1"}, {"epochs": "3"}, {"epochs": "10"}, {},
}

func (s *Screen) lengthRow() row {
	var names []string
	for _, length := range lengths {
		names = append(names, length.length())
	}
	value := theme.Plain.Render(s.values.length())
	if train := s.preset().Train; s.values.length() == "" {
		own := ""
		switch {
		case train.Epochs > 0:
			own = text.Plural(train.Epochs, "epoch")
		case train.Steps > 0:
			own = text.Plural(train.Steps, "step")
		case train.Duration > 0:
			own = text.Seconds(train.Duration.Seconds())
		}
		value = theme.Plain.Render(modelsOwn) + theme.Muted.Render(" "+own)
		if s.values[promptField] != "" {
			value = theme.Plain.Render("once")
		}
	}
	return row{
		id: lengthRow, label: "Length", value: value, typed: true,
		help: "When each lane stops. Type any time, such as 90s or 2h; steps and a target accuracy are under More.",
		step: func(by int) {
			s.values.setLength(lengths[slices.Index(names, pick.Cycle(names, s.values.length(), by))])
		},
		press: s.typist(s.values["duration"]), pressHint: "type",
	}
}

func (s *Screen) hostRow() row {
	return row{
		id: hostField, label: "Host", value: theme.Plain.Render(cmp.Or(s.values[hostField], "this machine")), typed: true,
		help:  "A rental site's ssh line, or a list of hosts to race, such as local,gpu-vm.",
		press: s.typist(s.values[hostField]), pressHint: "type", reset: s.resetter(hostField),
	}
}

func (s *Screen) priceRow() row {
	return row{
		id: priceField, label: "Price", value: theme.Plain.Render(cmp.Or(words.Price(s.values[priceField], s.values["currency"]), "none")), typed: true,
		help:  "By the hour, such as 2.49. With several hosts: local=0.20,gpu-vm=2.49.",
		press: s.typist(s.values[priceField]), pressHint: "type", reset: s.resetter(priceField),
	}
}
