package tui

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
	"gpubench-tui/tui/internal/entry"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

// setup is the screen of the form, beside a preview of what it would run.
type setup struct {
	form
	ctx     context.Context
	runs    *launcher
	name    string // of the machine
	presets []string
	// typedIn holds each field's last value that the arrow keys do not offer.
	typedIn choices
	// devices is nil until the driver has answered.
	devices []engine.Device
	// stale names the remembered choices that were dropped.
	stale []string

	begun, shown, more bool
	// focus is the id of a row. At most one of editor and picker is open, on that row.
	focus  string
	editor *entry.Text
	picker *entry.Picker
	scroll scroller

	preview
	startNow, starting bool
	session            *bench.Session
	notice             notice
}

type (
	devicesMsg []engine.Device
	// showSetupMsg asks for the form.
	showSetupMsg struct{}
	// startedMsg has a session, or why there is none.
	startedMsg struct {
		session *bench.Session
		err     error
		// notice is the form's, which the user may have had no time to read.
		notice notice
	}
)

func showSetup() tea.Cmd { return func() tea.Msg { return showSetupMsg{} } }

// newSetup reads two small files, before there is a screen to keep waiting.
func newSetup(ctx context.Context, options Options, runs *launcher) *setup {
	var remembered choices
	if !options.Start {
		remembered = recall()
	}
	return &setup{
		form: newForm(options, remembered), ctx: ctx, runs: runs,
		presets: presets.Names(), typedIn: choices{}, focus: presetField, startNow: options.Start,
	}
}

func (*setup) title() string { return "Setup" }

// caption names the machines that Enter would start work on.
func (s *setup) caption() []theme.Line {
	if !s.values.remote() {
		return []theme.Line{{theme.Muted.Of(s.name)}}
	}
	hosts := s.values.list(hostField)
	return []theme.Line{{theme.Warning.Of(text.Plural(len(hosts), "host"))}, {theme.Muted.Of(strings.Join(hosts, ", "))}}
}

func (s *setup) update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case shownMsg:
		s.shown = msg.screen == s
		if !s.begun {
			return s.begin()
		}
		if s.shown && s.session != nil { // the run may have lost a GPU
			return tea.Batch(s.check(), listDevices)
		}
	case showSetupMsg:
		return show(s)
	case tickMsg:
		s.notice.age()
	case devicesMsg:
		s.takeDevices(msg)
	case checkedMsg:
		inspect := s.takeCheck(msg)
		s.dropStale()
		return tea.Batch(inspect, s.check())
	case inspectedMsg:
		s.takeInspection(msg)
		s.dropStale()
	case startedMsg:
		s.starting, s.fault, s.checked = false, s.blame(msg.err, presetField), s.commandLine()
		if msg.session != nil {
			s.session, s.shown, s.checked, s.recalled = msg.session, false, "", false
			s.notice, s.stale = notice{}, nil
		} else if s.dropStale() {
			return s.start()
		}
	case tea.PasteMsg:
		if s.editor != nil {
			s.editor.Insert(msg.Content)
		}
	}
	if s.picker != nil {
		return s.picker.Update(msg)
	}
	return s.check()
}

func (s *setup) begin() tea.Cmd {
	s.begun = true
	first := s.check
	if s.startNow {
		first = s.start
	}
	return tea.Batch(first(), listDevices)
}

func listDevices() tea.Msg { return devicesMsg(engine.Devices()) }

func (s *setup) start() tea.Cmd {
	switch {
	case s.starting:
		return nil
	case s.session != nil && s.session.Snapshot().Busy:
		s.notice = newNotice(theme.Warning, "A run is under way. To stop it, press s in Live.")
		return nil
	case s.values[deviceField] == noDevice:
		return nil
	}
	s.starting = true
	s.stopInspecting()
	commands, values := s.commands(), maps.Clone(s.values)
	var unread notice
	if s.stale != nil {
		unread = s.notice
	}
	return func() tea.Msg {
		p, err := s.runs.check(commands, math.MaxInt)
		if err != nil {
			return startedMsg{err: err}
		}
		remember(values)
		session, err := s.runs.start(s.ctx, p)
		return startedMsg{session, err, unread}
	}
}

func (s *setup) keys() keys.Table {
	switch {
	case s.picker != nil:
		return s.picker.Keys(s.accept, s.cancel)
	case s.editor != nil:
		return s.editor.Keys(s.accept, s.cancel)
	}
	table := s.formKeys()
	for i, binding := range table {
		table[i].Do = func(key tea.KeyPressMsg) tea.Cmd {
			before := s.commandLine()
			done := binding.Do(key)
			s.recalled = s.recalled && s.commandLine() == before
			return tea.Batch(done, s.check())
		}
	}
	return table
}

func (s *setup) formKeys() keys.Table {
	rows := s.rows()
	at := s.focused(rows)
	row := rows[at]
	enter := keys.Binding{Keys: "enter", Hint: "start", Help: "Start the run", Do: keys.Run(s.start)}
	if row.id == moreRow && !s.more {
		enter.Hint, enter.Do = "open", keys.Run(row.press)
	}
	return keys.Table{
		enter,
		keys.Vertical("field", "Choose a field", func(by int) { s.focus = rows[clamp(at+by, len(rows)-1)].id }),
		keys.Horizontal("change", "Change it", row.step).Unless(row.step == nil),
		{
			Keys: "space", Hint: row.pressHint, Off: row.press == nil, Do: keys.Run(row.press),
			Help: "Tick a device, type a value, or browse for a file or folder",
		},
		{Keys: "0 1 2 3 4 5 6 7 8 9", Off: !row.typed, Do: func(key tea.KeyPressMsg) tea.Cmd {
			s.editor = entry.NewText(key.String())
			return nil
		}},
		{
			Keys: "backspace delete", Label: "del", Hint: "reset", Help: "Put the field back to its default",
			Off: row.reset == nil, Do: keys.Call(row.reset),
		},
	}
}

func (s *setup) focused(rows []row) int {
	return max(slices.IndexFunc(rows, func(r row) bool { return r.id == s.focus }), 0)
}

func (s *setup) accept(value string) tea.Cmd {
	if s.focus == lengthRow {
		s.values.setLength(choices{"duration": value})
	} else if value != "" || s.focus != presetField {
		s.values[s.focus] = value
	}
	s.recalled = false
	s.cancel()
	return nil
}

func (s *setup) cancel() { s.editor, s.picker = nil, nil }

// takeDevices spells out "auto" and "cuda", unless each host is to resolve them.
func (s *setup) takeDevices(devices []engine.Device) {
	if s.devices = devices; s.values.remote() {
		return
	}
	ticked, first := s.values.list(deviceField), s.autoDevice()
	for i, name := range ticked {
		if name == "auto" || name == "cuda" && first != cpuName {
			ticked[i] = first
		}
	}
	s.setDevices(ticked)
}

func (s *setup) autoDevice() string {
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

func (s *setup) fieldFault() fault {
	if s.values[deviceField] == noDevice {
		return fault{deviceField, "tick at least one device"}
	}
	if d := s.plan.description; s.fault == (fault{}) && d.NeedBytes > d.FreeBytes && !s.values.remote() {
		return fault{"batch", "this does not fit in memory; choose a smaller batch"}
	}
	return cmp.Or(s.fault, s.dataFault)
}
