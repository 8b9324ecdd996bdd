package setup

import (
	"slices"
	"strings"
	"testing"

	"gpubench-tui/engine"
	"gpubench-tui/internal/cards"
	"gpubench-tui/tui/internal/screentest"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/words"
)

func TestAllGPUsAreOfferedOnlyIfSeveralCanBeUsed(t *testing.T) {
	for unusable, want := range map[string][]string{
		"":        {"cuda:0", "cuda:1", "cuda:all", words.CPU},
		"too old": {"cuda:0", "cuda:1", words.CPU},
	} {
		s := Screen{devices: []engine.Device{{Name: "cuda:0"}, {Name: "cuda:1", Unusable: unusable}, {Name: words.CPU}}}
		var got []string
		for _, device := range s.offered() {
			got = append(got, device.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func gpuOf(name string, compute int) engine.Device {
	return engine.Device{Name: name, Precisions: cards.Card{Compute: compute}.Precisions()}
}

func TestTheFormOffersThePrecisionsOfTheTickedGPUs(t *testing.T) {
	for devices, want := range map[string]string{
		"cuda:0":        ",mixed,fp32,tf32,bf16,fp16,fp32,mixed",
		"cuda:0,cpu":    ",mixed,fp32,tf32,bf16,fp16,fp32,mixed",
		"cuda:0,cuda:1": ",mixed,fp32,fp16,fp32,mixed",
		"cuda:all":      ",mixed,fp32,fp16,fp32,mixed",
		"cpu":           ",mixed,fp32",
	} {
		s := New(t.Context(), Options{Flags: someFlags(choices{deviceField: devices}), Start: true}, nil)
		s.takeDevices([]engine.Device{gpuOf("cuda:0", 80), gpuOf("cuda:1", 75), {Name: words.CPU}})
		if got := strings.Join(s.precisions(), ","); got != want {
			t.Errorf("%s is offered %s, want %s", devices, got, want)
		}
		root := shell.New(s)
		s.focus = precisionField
		root.Update(screentest.Key("right"))
		screentest.Expect(t, screentest.Frame(root, 80, 24), `Precision +\S* ?mixed`, `--precision mixed`)
	}
}

func TestEightGPUsLeaveTheFormOnOneScreen(t *testing.T) {
	root, screen := formOf(screentest.Training(8, 1))
	screen.threads = 2
	screentest.Press(root, "down", "down", "down", "left", "space", "left", "left", "space", "right")
	screentest.Expect(t, screentest.Frame(root, 80, 24), `(?s)\[x\] cuda:0.*\[x\] cuda:5.*‹ \[ \] cuda:6.*\[x\] cuda:7.*Host.*Price.*More`, `--device cuda:0,cuda:5,cuda:7`)
}
