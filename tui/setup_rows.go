package tui

import (
	"cmp"
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
	"gpubench-tui/tui/internal/entry"
	"gpubench-tui/tui/internal/theme"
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
	value     theme.Line
	// extra follows the value, if there is room. help goes at the foot of the form.
	extra, help string

	step      func(by int)
	press     func() tea.Cmd
	pressHint string
	reset     func()
	// typed marks a row where a digit starts a new value.
	typed bool
}

func (s *setup) rows() []row {
	rows := slices.Concat([]row{s.modelRow(), s.dataRow(), s.augmentRow()}, s.deviceRows(), []row{s.precisionRow(), s.lengthRow(), s.moreRow()})
	if s.more {
		for _, flag := range s.moreFlags() {
			rows = append(rows, s.flagRow(flag))
		}
	}
	return rows
}

// stepper goes round some choices, and any other value that the field has had.
func (s *setup) stepper(field string, choices []string) func(int) {
	return func(by int) {
		if value := s.values[field]; !slices.Contains(choices, value) {
			s.typedIn[field] = value
		}
		if own := s.typedIn[field]; own != "" {
			choices = append(slices.Clone(choices), own)
		}
		s.values[field] = cycle(choices, s.values[field], by)
	}
}

func (s *setup) resetter(field string) func() {
	if s.values[field] == "" {
		return nil
	}
	return func() { s.values[field] = "" }
}

// browser opens the path picker, on folders too if no extension is wanted.
func (s *setup) browser(field, extension string) func() tea.Cmd {
	return func() tea.Cmd {
		s.picker = entry.NewPicker(s.values[field], extension)
		return s.picker.Update(nil)
	}
}

// withPath lets a row browse for its file or folder. A path on other machines can only be typed.
func (s *setup) withPath(r row, extension string) row {
	r.press, r.pressHint = s.browser(r.id, extension), "browse"
	if s.values.remote() {
		r.press, r.pressHint = s.typist(s.values[r.id]), "type"
	}
	return r
}

func (s *setup) typist(value string) func() tea.Cmd {
	return func() tea.Cmd {
		s.editor = entry.NewText(value)
		return nil
	}
}

func (s *setup) preset() presets.Preset {
	if len(s.plan.jobs) == 0 {
		return presets.Preset{}
	}
	return s.plan.jobs[0].Preset
}

// chosen shows a field's value or, dimmed, what stands in for it.
func (s *setup) chosen(field, otherwise string) theme.Line {
	if value := s.values[field]; value != "" {
		return theme.Line{theme.Plain.Of(shortPath(value))}
	}
	return theme.Line{theme.Muted.Of(otherwise)}
}

func (s *setup) modelRow() row {
	return row{
		id: presetField, label: "Model", value: s.chosen(presetField, ""),
		help: cmp.Or(sentence(s.preset().Description), "A built-in workload, or a .toml file of your own."),
		step: s.stepper(presetField, s.presets), press: s.browser(presetField, ".toml"), pressHint: "browse",
	}
}

// withOwn puts the empty choice, which is the preset's own, in the place of its name.
func withOwn(names []string, own string) []string {
	if i := slices.Index(names, own); i >= 0 {
		return slices.Replace(slices.Clone(names), i, i+1, "")
	}
	return append([]string{""}, names...)
}

func (s *setup) dataRow() row {
	own := s.preset().Data.Source
	names := withOwn(engine.Datasets(), own)
	return s.withPath(row{
		id: dataField, label: "Dataset", value: theme.Line{theme.Plain.Of(shortPath(cmp.Or(s.values[dataField], own, modelsOwn)))},
		help: "A named dataset, or your own: a folder of images, one folder a class, or a CSV file.",
		step: s.stepper(dataField, names), reset: s.resetter(dataField),
	}, "")
}

func (s *setup) augmentRow() row {
	own := s.preset().Data.Augment.Name()
	names := withOwn(presets.AugmentNames(), own)
	return row{
		id: augmentField, label: "Augmentation", value: theme.Line{theme.Plain.Of(cmp.Or(s.values[augmentField], own))},
		help: "Random changes to each image: flip mirrors it; full also turns, shifts, shears and zooms it.",
		step: s.stepper(augmentField, names), reset: s.resetter(augmentField),
	}
}

func (s *setup) ticked() []string {
	switch s.values[deviceField] {
	case "":
		return []string{s.autoDevice()}
	case noDevice:
		return nil
	}
	return s.values.list(deviceField)
}

func (s *setup) setDevices(names []string) { s.values[deviceField] = strings.Join(names, ",") }

// tick puts the CPU first, so that the others' ratios are to it.
func (s *setup) tick(name string) tea.Cmd {
	ticked := s.ticked()
	if i := slices.Index(ticked, name); i >= 0 {
		ticked = slices.Delete(ticked, i, i+1)
	} else {
		ticked = append(ticked, name)
	}
	slices.Sort(ticked)
	s.setDevices(ticked)
	s.values[deviceField] = cmp.Or(s.values[deviceField], noDevice)
	return nil
}

// anyHostsDevices are the names that each host resolves for itself.
var anyHostsDevices = []engine.Device{
	{Name: "auto", Model: "GPU or CPU"}, {Name: "cuda", Model: "first GPU"}, {Name: allGPUs, Model: "all GPUs"}, {Name: cpuName},
}

// offered lists the devices and, before the CPU, all the GPUs together if several can be used.
func (s *setup) offered() []engine.Device {
	if s.values.remote() {
		return slices.Clone(anyHostsDevices)
	}
	devices, gpus := slices.Clone(s.devices), 0
	for _, device := range devices {
		if device.Name != cpuName && device.Unusable == "" {
			gpus++
		}
	}
	if gpus < 2 {
		return devices
	}
	return slices.Insert(devices, len(devices)-1, engine.Device{Name: allGPUs, Model: text.Plural(gpus, "GPU")})
}

func (s *setup) deviceRows() []row {
	if s.devices == nil && !s.values.remote() {
		return []row{{id: deviceField, label: "Device", value: theme.Line{theme.Muted.Of("looking for GPUs…")}}}
	}
	devices, ticked := s.offered(), s.ticked()
	if s.threads > 1 && !s.values.remote() {
		devices = append(devices, engine.Device{Name: oneThread})
	}
	for _, name := range ticked {
		if !slices.ContainsFunc(devices, func(d engine.Device) bool { return d.Name == name }) {
			devices = append(devices, engine.Device{Name: name})
		}
	}
	rows, nameWidth := make([]row, len(devices)), len(devices[0].Name)
	if s.values.remote() {
		nameWidth = len(allGPUs)
	}
	for i, device := range devices {
		rows[i] = s.deviceRow(device, slices.Contains(ticked, device.Name), nameWidth)
	}
	rows[0].label = "Device"
	return rows
}

func (s *setup) deviceRow(device engine.Device, ticked bool, nameWidth int) row {
	r := row{id: deviceField + " " + device.Name, help: "Each ticked device runs the whole job in turn, as a lane of its own."}
	name, detail := device.Name, shortModel(device.Model)
	switch {
	case name == oneThread:
		name, detail = cpuName, "1 thread"
	case name == cpuName && s.values[threadsField] != "":
		detail = "threads: " + s.values[threadsField]
	case name == cpuName && s.values.remote():
		detail = "all cores"
	case name == cpuName:
		detail = text.Plural(s.threads, "thread")
	case name == allGPUs:
		r.extra = " together"
	case device.MemoryBytes > 0 && device.Unusable == "":
		r.extra = ", " + text.Bytes(float64(device.MemoryBytes))
	}
	box, style := theme.Muted.Of("[ ] "), theme.Plain
	if ticked {
		box = theme.Accent.Of("[x] ")
	}
	if device.Unusable != "" {
		style, r.help = theme.Muted, sentence(device.Unusable)
		detail, _, _ = strings.Cut(brief(device.Unusable), "; ")
	}
	if device.Unusable == "" || ticked {
		r.press, r.pressHint = func() tea.Cmd { return s.tick(device.Name) }, "tick"
	}
	r.value = theme.Line{box, style.Of(pad(name, nameWidth) + " "), theme.Muted.Of(detail)}
	return r
}

var lengths = []choices{
	{"duration": "10s"}, {"duration": "30s"}, {"duration": "60s"}, {"duration": "5m"},
	{"epochs": "1"}, {"epochs": "3"}, {"epochs": "10"}, {},
}

func (s *setup) lengthRow() row {
	var names []string
	for _, length := range lengths {
		names = append(names, length.length())
	}
	value := theme.Line{theme.Plain.Of(s.values.length())}
	if train := s.preset().Train; s.values.length() == "" {
		own := ""
		if train.Epochs > 0 {
			own = text.Plural(train.Epochs, "epoch")
		} else if train.Duration > 0 {
			own = text.Seconds(train.Duration.Seconds())
		}
		value = theme.Line{theme.Plain.Of(modelsOwn), theme.Muted.Of(" " + own)}
	}
	return row{
		id: lengthRow, label: "Length", value: value, typed: true,
		help:  "When each lane stops. Type any time, such as 90s or 2h; steps and a target accuracy are under More.",
		step:  func(by int) { s.values.setLength(lengths[slices.Index(names, cycle(names, s.values.length(), by))]) },
		press: s.typist(s.values["duration"]), pressHint: "type",
	}
}

func (s *setup) moreFlags() []Flag {
	return slices.DeleteFunc(slices.Clone(s.flags), func(f Flag) bool {
		return f.Name == dataField || f.Name == augmentField || f.Name == deviceField || f.Name == precisionField
	})
}

// moreRow names the hidden fields that are set, so that none is a surprise.
func (s *setup) moreRow() row {
	var set []string
	for _, flag := range s.moreFlags() {
		switch value := s.values[flag.Name]; {
		case value == "" || slices.Contains(lengthFields, flag.Name):
		case flag.Switch:
			set = append(set, flag.Name)
		default:
			set = append(set, flag.Name+" "+value)
		}
	}
	r := row{
		id: moreRow, label: "More ▸", value: theme.Line{theme.Muted.Of("batch, host, price…")},
		help: "Every other flag of the run command.", pressHint: "open",
		press: func() tea.Cmd {
			if s.more = !s.more; s.more {
				s.scroll.top = math.MaxInt // as far as keeps this row in view
			}
			return nil
		},
	}
	if s.more {
		r.label, r.value, r.pressHint = "More ▾", nil, "close"
	} else if len(set) > 0 {
		r.value = theme.Line{theme.Warning.Of(strings.Join(set, ", "))}
	}
	return r
}

// suggestions are what the arrow keys go through. Any other value can be typed.
var suggestions = map[string]string{
	"mode": "predict train,predict", "batch": "8 16 32 64 128 256 512 1024", "pipeline": "stream cached device",
	"kernels": "builtin cudnn builtin,cudnn", "job-size": "1M 100M 10B",
	"threads": "1 2 4 8 16", "workers": "1 2 4 8 16", "epochs": "1 2 3 5 10", "steps": "10 100 1000",
	"duration": "10s 30s 60s 5m", "target-accuracy": "90% 95% 98% 99%", "repeat": "3 5 10", "seed": "2 3 4",
}

func (s *setup) flagRow(flag Flag) row {
	name := flag.Name
	r := row{
		id: name, label: " " + name, value: s.chosen(name, "default"), help: flag.Help, reset: s.resetter(name),
		press: s.typist(s.values[name]), pressHint: "type", typed: !flag.Switch,
	}
	switch {
	case flag.Switch:
		r.value, r.pressHint = theme.Line{theme.Muted.Of("[ ]")}, "tick"
		if s.values[name] != "" {
			r.value = theme.Line{theme.Accent.Of("[x]")}
		}
		r.press = func() tea.Cmd {
			s.values[name] = cycle([]string{"", "true"}, s.values[name], 1)
			return nil
		}
	case name == "test-data":
		return s.withPath(r, "")
	case name == "load":
		return s.withPath(r, ".safetensors")
	case suggestions[name] != "":
		r.step = s.stepper(name, append([]string{""}, strings.Fields(suggestions[name])...))
	}
	return r
}
