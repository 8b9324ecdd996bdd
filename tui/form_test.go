package tui

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestTheFormIsACommand(t *testing.T) {
	lastTime := choices{presetField: "sensor", "batch": "8", "epochs": "2"}
	for want, test := range map[string]struct{ given, remembered choices }{
		"mnist --duration 60s":                                                     {},
		"sensor --batch 8 --epochs 2":                                              {nil, lastTime},
		"sensor --batch 16 --steps 5":                                              {choices{"batch": "16", "steps": "5"}, lastTime},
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
	s.takeDevices(scene{gpus: 1}.devices())
	if s.values[dataField] != photos || s.values["save"] != "" || s.values[deviceField] != cpuName {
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
