package setup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/engine"
	"gpubench-tui/internal/bench"
	"gpubench-tui/presets"
	"gpubench-tui/tui/internal/screentest"
	"gpubench-tui/tui/internal/shell"
)

func formFor(t *testing.T, preset string, given choices) (*shell.Model, *Screen) {
	flags := someFlags(given)
	for _, name := range slices.Concat(generationFields, []string{modeField, loadField}) {
		flags = append(flags, Flag{Name: name, Value: given[name]})
	}
	screen := New(t.Context(), Options{Preset: preset, Flags: flags, Start: true}, nil)
	screen.takeDevices(screentest.Training(1, 1).Devices())
	return shell.New(screen), screen
}

func TestAModelOfAnotherKindDropsTheChoicesThatDoNotSuitIt(t *testing.T) {
	root, screen := formFor(t, "mnist", choices{dataField: "sensor", augmentField: "flip", "steps": "5"})
	screen.presets = []string{"mnist", "resnet-50", "gpt2"}
	if screentest.Press(root, "right"); screen.values[augmentField] != "flip" || slices.Contains(screen.datasets(), "shakespeare") {
		t.Errorf("a CNN has %v, and is offered %v", screen.values, screen.datasets())
	}
	screentest.Press(root, "right")
	frame := screentest.Frame(root, 80, 24)
	if screentest.Expect(t, frame, `Mode +train`, `run gpt2 --steps 5\s`); strings.Contains(frame, "Augmentation") {
		t.Error(frame)
	}
	for _, name := range screen.datasets() {
		if !slices.Contains(engine.Datasets(), name) {
			t.Errorf("there is no dataset %s", name)
		}
	}
}

func TestGeneratingTakesTheSavedWeightsAndAnswersAPromptOnce(t *testing.T) {
	root, screen := formFor(t, "shakespeare-small", choices{saveField: "w.safetensors"})
	screen.Update(Started{Session: &bench.Session{}})
	screentest.Press(root, "down", "down", "right", "down", "space")
	root.Update(tea.PasteMsg{Content: "ROMEO: 'tis"})
	screentest.Press(root, "enter")
	screentest.Expect(t, screentest.Frame(root, 80, 24), `Prompt +ROMEO: 'tis`, `Tokens `, `Temperature +1`, `Weights +w.safetensors`, `Length +once`)
	if got, want := screen.commandLine(), `gpubench-tui run shakespeare-small --prompt 'ROMEO: '\''tis' --mode generate --load w.safetensors`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if screentest.Press(root, "up", "left"); screen.values[promptField] != "" {
		t.Errorf("training has %v", screen.values)
	}
}

func TestAModelThatFitsAtNoBatchIsNotToldToTakeASmallerOne(t *testing.T) {
	_, screen := formFor(t, "llama-1b", nil)
	for batch, want := range map[int]string{1: presetField, 2: "batch"} {
		screen.plan.description = engine.Description{Config: engine.Config{Batch: batch}, NeedBytes: 2, FreeBytes: 1}
		if got := screen.fieldFault(); got.field != want {
			t.Errorf("at a batch of %d: %v", batch, got)
		}
	}
}

func TestBlocksAreListedOnce(t *testing.T) {
	layer := func(name string) engine.Layer {
		return engine.Layer{Name: name, Output: [3]int{8, 1, 64}, Parameters: 5, FLOPs: 7}
	}
	got := foldBlocks([]engine.Layer{layer("transformer.wte"), layer("transformer.h.0.mlp.c_fc"), layer("transformer.h.1.mlp.c_fc"), layer("model.layers.0.input_layernorm")})
	want := []engine.Layer{
		{Name: "wte", Output: [3]int{8, 1, 1}, Parameters: 5, FLOPs: 7},
		{Name: "2× mlp.c_fc", Output: [3]int{8, 1, 1}, Parameters: 10, FLOPs: 14},
		{Name: "input_layernorm", Output: [3]int{8, 1, 1}, Parameters: 5, FLOPs: 7},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATextIsPreviewedAsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "play.txt")
	preset, err := presets.Load("shakespeare-small")
	if err != nil || os.WriteFile(path, []byte(strings.Repeat("To be,\x1b[2J\nor not\n", 100)), 0o600) != nil {
		t.Fatal(err)
	}
	data, err := engine.Inspect(t.Context(), engine.Job{Preset: preset, Data: path}, engine.Survey{Examples: examples})
	if err != nil {
		t.Fatal(err)
	}
	root, screen := formFor(t, preset.Name, nil)
	screen.data = &data
	screentest.Expect(t, screentest.Frame(root, 80, 24), `vocabulary 14`, `│ To be,\\x1b\[2J +│\n│ or not`)
	screentest.Press(root, "down", "space")
	screentest.Expect(t, screentest.Frame(root, 80, 24), `Pick a .txt or .bin file`)
}
