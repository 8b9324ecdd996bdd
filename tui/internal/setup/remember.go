package setup

import (
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gpubench-tui/engine"
	"gpubench-tui/internal/home"
	"gpubench-tui/internal/outfile"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// forgotten are the fields that would do harm if they came back unasked.
var forgotten = append([]string{saveField, loadField}, resultFields...)

func choicesFile() string { return filepath.Join(home.Config(), "console.json") }

// recall returns the choices of the last run, or none if they cannot be read.
func recall() choices {
	var remembered choices
	contents, err := os.ReadFile(choicesFile())
	if err != nil || json.Unmarshal(contents, &remembered) != nil {
		return nil
	}
	return remembered
}

// remember makes paths absolute, so that they hold in any folder. It is a
// convenience, and so a home that cannot be written is no reason to complain.
func remember(values choices) {
	if values.remote() { // Enter alone must not start work on rented machines, and the paths are theirs
		return
	}
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(name, value string) bool { return value == "" || slices.Contains(forgotten, name) })
	for name, value := range values {
		isPath := name == presetField && strings.HasSuffix(value, ".toml") ||
			(name == dataField || name == "test-data") && !slices.Contains(engine.Datasets(), value)
		if absolute, err := filepath.Abs(value); isPath && err == nil {
			values[name] = absolute
		}
	}
	if os.MkdirAll(filepath.Dir(choicesFile()), 0o755) == nil {
		_ = outfile.Write(choicesFile(), func(to io.Writer) error { return json.NewEncoder(to).Encode(values) })
	}
}

// dropStale puts a remembered choice that has a fault back to its default, so that
// Enter alone still starts a run. If no one choice is to blame, they all go.
func (s *Screen) dropStale() bool {
	field := s.fieldFault().field
	if !s.recalled || field == "" {
		return false
	}
	if value := s.values[field]; value != "" && field != presetField {
		s.stale, s.values[field] = append(s.stale, "--"+field+" "+words.ShortPath(value)), ""
	} else {
		s.stale = []string{words.ShortPath(s.values[presetField]) + " as it was set up"}
		s.form = newForm(Options{Flags: s.flags}, nil)
	}
	s.notice = shell.NewNotice(theme.Warning, "Dropped from last time, as it no longer works: "+strings.Join(s.stale, ", "))
	s.stopInspecting()
	s.preview = preview{checking: s.checking}
	return true
}
