package tui

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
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
	useEmptyHome(t)
	remember(choices{presetField: "mnist", dataField: "photos", "save": "weights", deviceField: "cpu,cuda:7"})
	photos, _ := filepath.Abs("photos")
	s := newSetup(t.Context(), Options{Flags: someFlags(nil)}, nil)
	if s.values[dataField] != photos || s.values["save"] != "" || s.values[deviceField] != "cpu,cuda:7" {
		t.Errorf("recalled %v", s.values)
	}
	if s = newSetup(t.Context(), Options{Start: true}, nil); s.values[dataField] != "" {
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
	useEmptyHome(t)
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
		s := newSetup(t.Context(), Options{Flags: someFlags(nil)}, nil)
		s.presets = []string{"sensor", "mnist"}
		for _, key := range test.keys {
			s.keys().Press(keyNamed(key))
		}
		s.update(startedMsg{err: errors.New(test.cause)})
		if got := s.commandLine(); got != "gpubench-tui run "+want {
			t.Errorf("after %q, got %s, want %s", test.cause, got, want)
		}
		if changed := slices.Contains(test.keys, "right"); s.starting == changed || (s.notice.line == nil) != changed {
			t.Errorf("after %q, starting is %v, with the notice %v", test.cause, s.starting, s.notice.line)
		}
	}
}

func TestALongCommandCanBePasted(t *testing.T) {
	s := training(1, 1)
	s.name = "/a/folder of/someone's photos"
	root := s.console("Setup")
	root.shown.(*setup).values.setLength(nil)
	_, shown, _ := strings.Cut(plainFrame(root, 60, 24), " $ gpubench-tui ")
	lines := strings.Split(shown, "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	got, err := exec.CommandContext(t.Context(), "sh", "-c", "printf '%s|' "+strings.Join(lines[:len(lines)-1], "\n")).Output()
	if want := "run|" + s.name + "|--data|" + s.name + "|"; string(got) != want || len(lines) < 3 {
		t.Errorf("a shell read %q (%v) from:\n%s", got, err, shown)
	}
}

func TestTheFormShowsNoFigureThatItLacks(t *testing.T) {
	root := training(1, 1).console("Setup")
	root.shown.(*setup).values.setLength(nil)
	if frame := plainFrame(root, 80, 24); !regexp.MustCompile(`Length +the model's own +│`).MatchString(frame) {
		t.Error(frame)
	}
}

func TestARunCanReturnToSeveralGPUs(t *testing.T) {
	s := training(2, 1)
	lane := s.lane(0)
	lane.Run.Segments[0].Device, lane.Setup.Config.Device = "cuda:0+1", cpuName
	all, current, err := (&live{state: s.snapshot(), devices: s.devices()}).places(lane)
	if to := next(all, current, place{}); err != nil || to.device != "cuda:0+1" {
		t.Errorf("after the CPU comes %v (%v)", to, err)
	}
}

func TestASentenceMayBeginWithAnyLetter(t *testing.T) {
	if got := sentence("été.csv is empty"); got != "Été.csv is empty." {
		t.Error(got)
	}
}

func TestNeedsASCII(t *testing.T) {
	for _, test := range []struct {
		env  map[string]string
		want bool
	}{
		{nil, false},
		{map[string]string{"LANG": "C"}, false},
		{map[string]string{"LANG": "de_DE.utf8@euro"}, false},
		{map[string]string{"LANG": "en_US.ISO-8859-1"}, true},
		{map[string]string{"LANG": "C.UTF-8", "LC_ALL": "ja_JP.eucJP"}, true},
		{map[string]string{"LANG": "zh_CN.GBK", "LC_CTYPE": "C.UTF-8"}, false},
		{map[string]string{"LANG": "C.UTF-8", "TERM": "linux"}, true},
	} {
		if got := needsASCII(func(name string) string { return test.env[name] }); got != test.want {
			t.Errorf("%v: got %v", test.env, got)
		}
	}
}

func TestAKeyGetsPastADeclinedChoice(t *testing.T) {
	choices := []string{"cuda:0", "cuda:1", "cpu"}
	for _, test := range []struct{ current, asked, want string }{
		{"cpu", "", "cuda:0"},
		{"cuda:0", "cuda:0", "cuda:1"},
		{"cpu", "cuda:0", "cuda:1"},
		{"cpu", "cuda:1", "cuda:0"},
	} {
		if got := next(choices, test.current, test.asked); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
