package setup

import (
	"context"
	"errors"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"pgregory.net/rapid"

	"gpubench-tui/engine"
	"gpubench-tui/tui/internal/screentest"
	"gpubench-tui/tui/internal/shell"
)

func TestTheFormIsACommand(t *testing.T) {
	lastTime := choices{presetField: "sensor", "batch": "8", "epochs": "2"}
	for want, test := range map[string]struct{ given, remembered choices }{
		"mnist --duration 60s":                                                     {},
		"sensor --batch 8 --epochs 2":                                              {nil, lastTime},
		"mnist --batch 16 --steps 5":                                               {choices{"batch": "16", "steps": "5"}, lastTime},
		"sensor --batch 8 --epochs 2 --price 3":                                    {choices{"price": "3"}, lastTime},
		"mnist --threads 2 --duration 60s":                                         {choices{"threads": "2"}, choices{"device": "cpu:1"}},
		"resnet-50 --duration 60s":                                                 {choices{presetField: "resnet-50"}, lastTime},
		`mnist --data 'it'\''s $HOME' --duration 60s --no-eval`:                    {choices{"data": "it's $HOME", "no-eval": "true"}, nil},
		"./-x.toml --steps=-1":                                                     {choices{presetField: "-x.toml", "steps": "-1"}, nil},
		"mnist --device cpu --threads 1":                                           {nil, choices{"device": "cpu:1"}},
		"mnist --device cpu --threads 8,1":                                         {nil, choices{"device": "cpu,cpu:1"}},
		"mnist --device cpu,cuda:0 --batch 8,16 --duration 60s":                    {choices{"device": "cpu,cuda:0", "batch": "8,16"}, nil},
		"mnist --device cuda:0 && gpubench-tui run mnist --device cpu --threads 1": {nil, choices{"device": "cpu:1,cuda:0"}},
	} {
		f := newForm(Options{Preset: test.given[presetField], Flags: someFlags(test.given)}, test.remembered)
		f.threads = 8
		if got := f.commandLine(); got != "gpubench-tui run "+want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestErrorsGoToTheirField(t *testing.T) {
	f := form{values: choices{"batch": "x", "augment": "full"}}
	for message, want := range map[string]fault{
		"--batch: not a number":                       {"batch", "not a number"},
		"--augment full needs images":                 {"augment", "--augment full needs images"},
		"cannot use cuda:1: it is too old":            {"device", "cannot use cuda:1: it is too old"},
		"tiny.toml:3: no such layer; see --duration.": {"preset", "tiny.toml:3: no such layer; see --duration."},
	} {
		if got := f.blame(errors.New(message), presetField); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestRemembering(t *testing.T) {
	screentest.UseEmptyHome(t)
	remember(choices{presetField: "mnist", dataField: "photos", "save": "weights", deviceField: "cpu,cuda:7"})
	photos, _ := filepath.Abs("photos")
	s := New(t.Context(), Options{Flags: someFlags(nil)}, nil)
	if s.values[dataField] != photos || s.values["save"] != "" || s.values[deviceField] != "cpu,cuda:7" {
		t.Errorf("recalled %v", s.values)
	}
	if s = New(t.Context(), Options{Start: true}, nil); s.values[dataField] != "" {
		t.Errorf("--start recalled %v", s.values)
	}

	if err := os.WriteFile(choicesFile(), []byte(`{"preset": "sensor", "batch": 7`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := recall(); got != nil {
		t.Errorf("a damaged file gave %v", got)
	}
}

func TestStaleChoicesAreDropped(t *testing.T) {
	screentest.UseEmptyHome(t)
	lastTime := choices{presetField: "sensor", "batch": "8", deviceField: "cuda:7"}
	for want, test := range map[string]struct {
		keys  []string
		cause string
	}{
		"sensor --batch 8":                {nil, "cannot use cuda:7"},
		"sensor --device cuda:7":          {[]string{"down"}, "--batch: too large"},
		"mnist --duration 60s":            {nil, "no such file"},
		"mnist --device cuda:7 --batch 8": {[]string{"right"}, "cannot use cuda:7"},
	} {
		remember(lastTime)
		s := New(t.Context(), Options{Flags: someFlags(nil)}, nil)
		s.presets = []string{"sensor", "mnist"}
		for _, key := range test.keys {
			s.Keys().Press(screentest.Key(key))
		}
		s.Update(Started{err: errors.New(test.cause)})
		if got := s.commandLine(); got != "gpubench-tui run "+want {
			t.Errorf("after %q, got %s, want %s", test.cause, got, want)
		}
		if changed := slices.Contains(test.keys, "right"); s.starting == changed || (s.notice.Text() == "") != changed {
			t.Errorf("after %q, starting is %v, with the notice %v", test.cause, s.starting, s.notice.Text())
		}
	}
}

func TestALongCommandCanBePasted(t *testing.T) {
	s := screentest.Training(1, 1)
	s.Name = "/a/folder of/someone's photos"
	root, screen := formOf(s)
	screen.values.setLength(nil)
	_, shown, _ := strings.Cut(screentest.Frame(root, 60, 24), " $ gpubench-tui ")
	lines := strings.Split(shown, "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	got, err := exec.CommandContext(t.Context(), "sh", "-c", "printf '%s|' "+strings.Join(lines[:len(lines)-1], "\n")).Output()
	if want := "run|" + s.Name + "|--data|" + s.Name + "|"; string(got) != want || len(lines) < 3 {
		t.Errorf("a shell read %q (%v) from:\n%s", got, err, shown)
	}
}

func TestTheFormShowsNoFigureThatItLacks(t *testing.T) {
	root, screen := formOf(screentest.Training(1, 1))
	screen.values.setLength(nil)
	if frame := screentest.Frame(root, 80, 24); !regexp.MustCompile(`Length +the model's own +│`).MatchString(frame) {
		t.Error(frame)
	}
}

func someFlags(given choices) []Flag {
	var flags []Flag
	for name := range strings.FieldsSeq("device precision batch threads augment data epochs steps duration no-eval save price host") {
		flags = append(flags, Flag{Name: name, Help: "What --" + name + " does.", Value: given[name], Switch: name == "no-eval"})
	}
	return flags
}

func formOf(s screentest.Scene) (*shell.Model, *Screen) {
	given := choices{dataField: s.Name, hostField: strings.Repeat(s.Name+",", s.Remotes)}
	screen := New(context.Background(), Options{Preset: s.Name, Flags: someFlags(given), Start: true}, nil)
	screen.takeDevices(s.Devices())
	screen.plan.description = engine.Description{Config: s.Lane(0).Setup.Config, Layers: make([]engine.Layer, s.Points)}
	example := engine.Example{Image: image.NewRGBA(image.Rect(0, 0, 28, 28)), Class: s.Name}
	screen.data = &engine.Inspection{Data: engine.Data{Source: s.Name, Notes: []string{s.Name}}, Examples: []engine.Example{example, example}}
	return shell.New(screen), screen
}

func TestTheFormFitsEverySize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		root, _ := formOf(screentest.AnyScene.Draw(t, "scene"))
		screentest.Press(root, rapid.SampledFrom([][]string{nil, {"end", "space", "down", "7"}, {"space"}, {"?"}}).Draw(t, "keys")...)
		screentest.Fits(t, root)
	})
}

func TestHostAndPriceAreOnTheFirstFormAndMoreHasTheDefaults(t *testing.T) {
	root, screen := formOf(screentest.Training(1, 1))
	screen.flags = append(screen.flags, Flag{Name: "seed", Default: "1"})
	screentest.Press(root, "end", "up", "2", ".", "5", "enter", "up")
	root.Update(tea.PasteMsg{Content: "ssh -p 2222 root@gpu\n"})
	screentest.Press(root, "enter")
	screentest.Expect(t, screentest.Frame(root, 80, 24), `Host +ssh -p 2222 root@gpu`, `Price +\$2.50 an hour`, `--price 2.5`, `'ssh -p 2222 root@gpu'`)
	screentest.Press(root, "backspace", "end", "space")
	frame := screentest.Frame(root, 80, 24)
	if screentest.Expect(t, frame, `batch +64`, `threads +8`, `steps +no limit`, `seed +1`); strings.Contains(frame, "default") {
		t.Error(frame)
	}
}

func TestAPasteIsNeverTakenForAKey(t *testing.T) {
	root, screen := formOf(screentest.Training(1, 1))
	for _, content := range []string{"q", "enter", "down"} {
		if _, command := root.Update(tea.PasteMsg{Content: content}); command != nil || screen.focus != presetField {
			t.Errorf("pasting %q pressed it", content)
		}
	}
}

// The file in testdata was written by release 0.2.0.
func TestChoicesOfAnEarlierReleaseLoad(t *testing.T) {
	screentest.UseEmptyHome(t)
	if err := os.CopyFS(filepath.Dir(choicesFile()), os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	want := "gpubench-tui run sensor --device cpu --batch 16 --steps 3 --no-eval"
	if got := New(t.Context(), Options{Flags: someFlags(nil)}, nil).commandLine(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
