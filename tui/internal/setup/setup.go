// Package setup is the Setup screen: a form that is a run command in the making, beside a preview of what it would run.
package setup

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/internal/text"
	"gpubench-tui/presets"
	"gpubench-tui/tui/internal/entry"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
)

// Screen is the form.
type Screen struct {
	form
	ctx     context.Context
	runs    *Launcher
	name    string // of the machine
	presets []string
	// transformers says of the presets that have been read which are one, and savedWeights is the last run's --save.
	transformers map[string]bool
	savedWeights string
	// typedIn holds each field's last value that the arrow keys do not offer.
	typedIn choices
	// devices is nil until the driver has answered.
	devices []engine.Device
	// gpuOnOffer is the index of the one that has a row, where they are too many for all to.
	gpuOnOffer int
	// stale names the remembered choices that were dropped.
	stale []string

	begun, shown, more bool
	// focus is the id of a row. At most one of editor and picker is open, on that row.
	focus  string
	editor *entry.Text
	picker *entry.Picker
	scroll layout.Scroller
	// opening is set until More, just opened, has been scrolled to.
	opening bool
	gallery gallery

	preview
	startNow, starting bool
	session            *bench.Session
	notice             shell.Notice
}

type (
	// Devices lists this machine's.
	Devices []engine.Device
	// Started has a session, or why there is none.
	Started struct {
		Session *bench.Session
		err     error
		// Notice is the form's, which the user may have had no time to read.
		Notice shell.Notice
	}
)

// New reads two small files, before there is a screen to keep waiting.
func New(ctx context.Context, options Options, runs *Launcher) *Screen {
	var remembered choices
	if !options.Start {
		remembered = recall()
	}
	return &Screen{
		form: newForm(options, remembered), ctx: ctx, runs: runs,
		presets: presets.Names(), transformers: map[string]bool{}, typedIn: choices{}, focus: presetField, startNow: options.Start,
	}
}

// Title is part of shell.Screen.
func (*Screen) Title() string { return "Setup" }

// Caption names the machines that Enter would start work on.
func (s *Screen) Caption() []string {
	if !s.values.remote() {
		return []string{theme.Muted.Render(s.name)}
	}
	hosts := s.values.list(hostField)
	return []string{theme.Warning.Render(text.Plural(len(hosts), "host")), theme.Muted.Render(strings.Join(hosts, ", "))}
}

// Update is part of shell.Screen.
func (s *Screen) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case shell.Shown:
		s.shown = msg.Screen == s
		if !s.begun {
			return s.begin()
		}
		if s.shown && s.session != nil { // the run may have lost a GPU
			return tea.Batch(s.check(), listDevices)
		}
	case Devices:
		s.takeDevices(msg)
	case checkedMsg:
		inspect := s.takeCheck(msg)
		s.dropStale()
		return tea.Batch(inspect, s.check())
	case inspectedMsg:
		s.takeInspection(msg)
		s.dropStale()
	case Started:
		if busy, is := errors.AsType[busyError](msg.err); is {
			s.starting, s.checked, s.notice = false, "", shell.NewNotice(theme.Warning, busy.Error())
			break
		}
		s.starting, s.fault, s.checked = false, s.blame(msg.err, presetField), s.commandLine()
		if msg.Session != nil {
			s.session, s.shown, s.checked, s.recalled = msg.Session, false, "", false
			s.notice, s.stale, s.savedWeights = shell.Notice{}, nil, s.values[saveField]
		} else if s.dropStale() {
			return s.start()
		}
	}
	if s.picker != nil {
		return s.picker.Update(msg)
	}
	return s.check()
}

func (s *Screen) begin() tea.Cmd {
	s.begun = true
	first := s.check
	if s.startNow {
		first = s.start
	}
	return tea.Batch(first(), listDevices)
}

func listDevices() tea.Msg { return Devices(engine.Devices()) }

func (s *Screen) start() tea.Cmd {
	if s.starting || s.values[deviceField] == noDevice {
		return nil
	}
	s.starting = true
	s.stopInspecting()
	commands, values := s.commands(), maps.Clone(s.values)
	var unread shell.Notice
	if s.stale != nil {
		unread = s.notice
	}
	return func() tea.Msg {
		session, err := s.runs.start(s.ctx, commands)
		if err == nil {
			remember(values)
		}
		return Started{session, err, unread}
	}
}

// Keys is part of shell.Screen.
func (s *Screen) Keys() keys.Table {
	switch {
	case s.picker != nil:
		return s.picker.Keys(s.accept, s.cancel)
	case s.editor != nil:
		return s.editor.Keys(s.accept, s.cancel)
	}
	table := s.formKeys()
	for i, binding := range table {
		table[i].Do = func(key keys.Input) tea.Cmd {
			before := s.commandLine()
			done := binding.Do(key)
			s.recalled = s.recalled && s.commandLine() == before
			return tea.Batch(done, s.check())
		}
	}
	return table
}

func (s *Screen) formKeys() keys.Table {
	rows := s.rows()
	at := s.focused(rows)
	row := rows[at]
	return keys.Table{
		keys.On("enter", "open", "", keys.Run(row.press)).Unless(row.id != moreRow || s.more),
		keys.On("enter", "start", "Start the run", keys.Run(s.start)).Unless(row.id == moreRow && !s.more),
		keys.Vertical("field", "Choose a field", func(by int) { s.focus = rows[pick.Clamp(at+by, len(rows)-1)].id }),
		keys.Horizontal("change", "Change it", row.step).Unless(row.step == nil),
		keys.On("space", row.pressHint, "Tick a device, type a value, or browse for a file or folder", keys.Run(row.press)).Unless(row.press == nil),
		entry.Begin(&s.editor).Unless(!row.typed),
		keys.On("backspace delete", "reset", "Put the field back to its default", keys.Call(row.reset)).As("del").Unless(row.reset == nil),
	}
}

func (s *Screen) focused(rows []row) int {
	return max(slices.IndexFunc(rows, func(r row) bool { return r.id == s.focus }), 0)
}

func (s *Screen) accept(value string) tea.Cmd {
	if s.focus == lengthRow {
		s.values.setLength(choices{"duration": value})
	} else if value != "" || s.focus != presetField {
		s.values[s.focus] = value
	}
	if s.focus == promptField && value != "" { // which is then answered once
		s.values.setLength(nil)
	}
	s.recalled = false
	s.cancel()
	return nil
}

func (s *Screen) cancel() { s.editor, s.picker = nil, nil }

func (s *Screen) fieldFault() fault {
	if s.values[deviceField] == noDevice {
		return fault{deviceField, "tick at least one device"}
	}
	if d := s.plan.description; s.fault == (fault{}) && d.NeedBytes > d.FreeBytes && !s.values.remote() {
		if d.Config.Batch == 1 {
			return fault{presetField, "this does not fit in memory, even at a batch of 1; choose a smaller model or another device"}
		}
		return fault{"batch", "this does not fit in memory; choose a smaller batch"}
	}
	return cmp.Or(s.fault, s.dataFault)
}
