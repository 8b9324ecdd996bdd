package setup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

func (s *Screen) ticked() []string {
	switch s.values[deviceField] {
	case "":
		return []string{s.autoDevice()}
	case noDevice:
		return nil
	}
	return s.values.list(deviceField)
}

func (s *Screen) setDevices(names []string) { s.values[deviceField] = strings.Join(names, ",") }

// tick puts the CPU first, so that the others' ratios are to it.
func (s *Screen) tick(name string) tea.Cmd {
	ticked := pick.Toggle(s.ticked(), name)
	slices.Sort(ticked)
	s.setDevices(ticked)
	s.values[deviceField] = cmp.Or(s.values[deviceField], noDevice)
	return nil
}

// anyHostsDevices are the names that each host resolves for itself.
var anyHostsDevices = []engine.Device{
	{Name: "auto", Model: "GPU or CPU"}, {Name: "cuda", Model: "first GPU"}, {Name: allGPUs, Model: "all GPUs"}, {Name: words.CPU},
}

// offered lists the devices and, before the CPU, all the GPUs together if several can be used.
func (s *Screen) offered() []engine.Device {
	if s.values.remote() {
		return slices.Clone(anyHostsDevices)
	}
	devices, gpus := slices.Clone(s.devices), 0
	for _, device := range devices {
		if device.Name != words.CPU && device.Unusable == "" {
			gpus++
		}
	}
	if gpus < 2 {
		return devices
	}
	return slices.Insert(devices, len(devices)-1, engine.Device{Name: allGPUs, Model: text.Plural(gpus, "GPU")})
}

func (s *Screen) deviceRows() []row {
	if s.devices == nil && !s.values.remote() {
		return []row{{id: deviceField, label: "Device", value: theme.Muted.Render("looking for GPUs…")}}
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
	rows = s.foldGPUs(rows, ticked)
	rows[0].label = "Device"
	return rows
}

// foldGPUs keeps the form short. Of many GPUs it leaves the ticked ones, and one that the arrows change.
func (s *Screen) foldGPUs(rows []row, ticked []string) (kept []row) {
	gpus := len(s.devices) - 1 // which come first
	if gpus <= 4 || s.values.remote() {
		return rows
	}
	for i, r := range rows {
		if i < gpus {
			r.help = fmt.Sprintf("← → go through the %d GPUs. ", gpus) + r.help
			r.step = func(by int) {
				s.gpuOnOffer = (i + by + gpus) % gpus
				s.focus = rows[s.gpuOnOffer].id
			}
		}
		if i >= gpus || i == s.gpuOnOffer || r.id == s.focus || slices.Contains(ticked, s.devices[i].Name) {
			kept = append(kept, r)
		}
	}
	return kept
}

func (s *Screen) deviceRow(device engine.Device, ticked bool, nameWidth int) row {
	r := row{id: deviceField + " " + device.Name, help: "Each ticked device runs the whole job in turn, as a lane of its own."}
	name, detail := device.Name, words.ShortModel(device.Model)
	switch {
	case name == oneThread:
		name, detail = words.CPU, "1 thread"
	case name == words.CPU && s.values[threadsField] != "":
		detail = "threads: " + s.values[threadsField]
	case name == words.CPU && s.values.remote():
		detail = "all cores"
	case name == words.CPU:
		detail = text.Plural(s.threads, "thread")
	case name == allGPUs:
		r.extra = " together"
	case device.MemoryBytes > 0 && device.Unusable == "":
		r.extra = ", " + text.Bytes(float64(device.MemoryBytes))
	}
	box, style := theme.Muted.Render("[ ] "), theme.Plain
	if ticked {
		box = theme.Accent.Render("[x] ")
	}
	if device.Unusable != "" {
		style, r.help = theme.Muted, words.Sentence(device.Unusable)
		detail, _, _ = strings.Cut(words.Brief(device.Unusable), "; ")
	}
	if device.Unusable == "" || ticked {
		r.press, r.pressHint = func() tea.Cmd { return s.tick(device.Name) }, "tick"
	}
	r.value = box + style.Render(layout.Pad(name, nameWidth)+" ") + theme.Muted.Render(detail)
	return r
}

// takeDevices spells out "auto" and "cuda", unless each host is to resolve them.
func (s *Screen) takeDevices(devices []engine.Device) {
	if s.devices = devices; s.values.remote() {
		return
	}
	ticked, first := s.values.list(deviceField), s.autoDevice()
	for i, name := range ticked {
		if name == "auto" || name == "cuda" && first != words.CPU {
			ticked[i] = first
		}
	}
	s.setDevices(ticked)
}

func (s *Screen) autoDevice() string {
	if s.values.remote() {
		return "auto"
	}
	for _, device := range s.devices {
		if device.Unusable == "" {
			return device.Name
		}
	}
	return ""
}
