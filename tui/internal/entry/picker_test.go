package entry

import (
	"errors"
	"os"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/tui/internal/screentest"
)

func folderOf(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.MkdirAll("models/old", 0o700), os.Mkdir(".hidden", 0o700), os.Symlink("\x1b[8m\n\x1b[2J", "link"))
	for _, name := range []string{"models/a.toml", "models/b.toml", "notes.txt", "\x1b[2J.toml"} {
		err = errors.Join(err, os.WriteFile(name, nil, 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// pickBy presses keys, and returns what was picked and what is then in view.
func pickBy(extension, pressed string) (picked, view string) {
	p := NewPicker("", extension)
	settle := func(command tea.Cmd) {
		for command != nil {
			command = p.Update(command())
		}
		view = p.View(60, 12)
	}
	settle(p.Update(nil))
	for key := range strings.FieldsSeq(pressed) {
		settle(p.Keys(func(path string) tea.Cmd { picked = path; return nil }, nil).Press(screentest.Key(key)))
	}
	return picked, view
}

func TestPicking(t *testing.T) {
	folderOf(t)
	for _, test := range []struct{ extension, keys, want string }{
		{".toml", "m right b enter", "./models/b.toml"},
		{".toml", "enter down enter", "./models/a.toml"},
		{".toml", "m right o right left a enter", "./models/a.toml"},
		{".toml", "n enter", ""},
		{"", "m right enter", "./models"},
		{"", ".h enter", "./.hidden"},
		{"", "nowhere enter", "./nowhere"},
	} {
		if got, view := pickBy(test.extension, test.keys); got != test.want {
			t.Errorf("%+v picked %q from:\n%s", test, got, view)
		}
	}
}

func TestNamesAndLinksStayText(t *testing.T) {
	folderOf(t)
	for _, keys := range []string{"", "l", "down down"} {
		if _, view := pickBy("", keys); strings.Contains(view, "\x1b[2J") || strings.Contains(view, "\x1b[8m") || !strings.Contains(view, `\x1b[2J.toml`) {
			t.Errorf("after %q: %q", keys, view)
		}
	}
	if _, view := pickBy("", "gone/"); !strings.Contains(view, "no such file") {
		t.Error(view)
	}
}
