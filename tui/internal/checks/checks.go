// Package checks is the Check screen: a form that is a check command in the making, and then that check's progress and result.
package checks

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/bench"
	"gpubench-tui/tui/internal/entry"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/results"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
)

// Screen shows its form until a check has started.
type Screen struct {
	// start takes the arguments of a check command, and may block.
	start  func(arguments []string) (*bench.Checks, error)
	values map[string]string
	focus  int
	// editor is nil unless a value is being typed.
	editor   *entry.Text
	fault    error
	starting bool

	checks *bench.Checks
	// state has no machines while the form is shown.
	state  bench.CheckSnapshot
	report results.Report
}

type startedMsg struct {
	checks *bench.Checks
	err    error
}

// New takes from the flags that the console was given those that a check has too.
func New(given map[string]string, start func(arguments []string) (*bench.Checks, error)) *Screen {
	s := &Screen{start: start, values: map[string]string{}}
	for _, name := range sharedFlags {
		s.values[name] = given[name]
	}
	return s
}

// Title is part of shell.Screen.
func (*Screen) Title() string { return "Check" }

// Caption is part of shell.Screen.
func (s *Screen) Caption() []string {
	if s.state.Busy {
		return []string{shell.Spinner() + theme.Muted.Render("checking")}
	}
	return nil
}

// Update is part of shell.Screen.
func (s *Screen) Update(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case startedMsg:
		if s.starting, s.checks, s.fault = false, msg.checks, msg.err; msg.err == nil {
			s.report = results.Report{}
			s.take(s.checks.Snapshot())
		}
	case shell.Tick:
		if s.state.Busy {
			s.take(s.checks.Snapshot())
		}
	}
	s.report.Update(msg)
	return nil
}

// take goes back to the form if no machine would have the request.
func (s *Screen) take(state bench.CheckSnapshot) {
	s.state = state
	if runs := state.Runs(); len(runs) > 0 {
		s.report.Follow(runs, state.Busy)
	} else {
		s.state, s.fault = bench.CheckSnapshot{}, refusals(state)
	}
}

func (s *Screen) begin() tea.Cmd {
	s.starting, s.fault = true, nil
	arguments := s.arguments()
	return func() tea.Msg {
		checks, err := s.start(arguments)
		return startedMsg{checks, err}
	}
}

// Keys is part of shell.Screen.
func (s *Screen) Keys() keys.Table {
	switch {
	case s.editor != nil:
		return s.editor.Keys(func(value string) tea.Cmd {
			s.set(value)
			return nil
		}, func() { s.editor = nil })
	case len(s.state.Machines) == 0:
		return s.formKeys()
	}
	return s.report.Keys(true, keys.Table{
		keys.On("s", "stop", "Stop, and keep what has been measured", keys.Call(func() { s.checks.Stop() })).Unless(!s.state.Busy),
		keys.On("enter esc", "new check", "Back to the form", keys.Call(func() { s.state = bench.CheckSnapshot{} })).Unless(s.state.Busy),
	})
}

func (s *Screen) set(value string) {
	s.values[fields[s.focus].flag], s.editor, s.fault = value, nil, nil
}

func (s *Screen) formKeys() keys.Table {
	focused := fields[s.focus]
	value := s.values[focused.flag]
	step := func(by int) {
		choices := focused.choices
		if !slices.Contains(choices, value) {
			choices = append(slices.Clone(choices), value)
		}
		s.set(pick.Cycle(choices, value, by))
	}
	return keys.Table{
		keys.On("enter", "start", "Start the check", keys.Run(s.begin)).Unless(s.starting),
		keys.Vertical("field", "Choose a field", func(by int) { s.focus = pick.Clamp(s.focus+by, len(fields)-1) }),
		keys.Horizontal("change", "Change it", step).Unless(focused.choices == nil),
		keys.On("space", "type", "Type a value", keys.Call(func() { s.editor = entry.NewText(value) })),
		entry.Begin(&s.editor),
		keys.On("backspace delete", "reset", "Put the field back to its default", keys.Call(func() { s.set("") })).As("del").Unless(value == ""),
	}
}
