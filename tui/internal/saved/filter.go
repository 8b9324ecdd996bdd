package saved

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/history"
	"gpubench-tui/tui/internal/entry"
	"gpubench-tui/tui/internal/keys"
)

const filterHint = "any word, or preset=mnist name=HOST since=7d"

// filter is the history command's, with plain words besides, which any cell of a row may hold.
type filter struct {
	text string
	// input is nil unless the text is being typed.
	input *entry.Text
	err   error
}

func (f *filter) edit() { f.input = entry.NewText(f.text) }

// keys calls a function after each, so that the list follows the typing.
func (f *filter) keys(changed func()) keys.Table {
	table := f.input.Keys(func(string) tea.Cmd {
		f.input = nil
		return nil
	}, func() { *f = filter{} })
	for i, binding := range table {
		table[i].Do = func(pressed keys.Input) tea.Cmd {
			defer changed()
			return binding.Do(pressed)
		}
	}
	return table
}

// apply returns the indexes of the runs that pass.
func (f *filter) apply(all *listedMsg) (passed []int) {
	if f.err = nil; f.input != nil {
		f.text = strings.TrimSpace(f.input.Value())
	}
	var exact history.Filter
	var plain []string
	for word := range strings.FieldsSeq(strings.ToLower(f.text)) {
		switch name, value, named := strings.Cut(word, "="); {
		case named && name == "preset":
			exact.Preset = value
		case named && name == "name":
			exact.Name = value
		case named && name == "since":
			exact.Since, f.err = history.ParseSince(value, time.Now())
		default:
			plain = append(plain, word)
		}
	}
	for i := range all.runs {
		row := strings.ToLower(all.runs[i].Name + " " + strings.Join(all.cells.Rows[i], " "))
		lacks := func(word string) bool { return !strings.Contains(row, word) }
		if len(exact.Apply(all.runs[i:i+1])) > 0 && !slices.ContainsFunc(plain, lacks) {
			passed = append(passed, i)
		}
	}
	return passed
}
