package presets

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/adrg/xdg"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func example(t testing.TB) string {
	text, err := os.ReadFile("testdata/version-1.toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func mustParse(t testing.TB, text string) Preset {
	t.Helper()
	preset, err := Parse("my.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return preset
}

// Files and digests that users have stored must keep their meaning.
func TestVersion1OpensWhole(t *testing.T) {
	got := mustParse(t, example(t))
	want := Preset{
		Name: "my", Description: "A small CNN", File: "my.toml", TOML: example(t),
		Model: Model{Input: [3]int{3, 28, 20}, Init: "he", Loss: "cross-entropy", Layers: []Layer{
			{Type: "conv", Outputs: 16, Kernel: [2]int{3, 5}, Stride: [2]int{1, 1}, Padding: [2]int{1, 2}, Line: 8},
			{Type: "batchnorm", ReLU: true, Epsilon: 1e-5, Line: 9},
			{Type: "maxpool", Kernel: [2]int{2, 2}, Stride: [2]int{2, 2}, Line: 10},
			{Type: "avgpool", Kernel: [2]int{3, 3}, Stride: [2]int{1, 1}, Padding: [2]int{1, 1}, Line: 11},
			{Type: "globalpool", Line: 12},
			{Type: "dropout", Rate: 0.25, Line: 13},
			{Type: "dense", Outputs: 64, Bias: true, ReLU: true, Line: 14},
			{Type: "dense", Bias: true, Line: 15},
		}},
		Data: Data{
			Source: "mnist", Classes: 10, Mean: []float64{0.5, 0.5, 0.5}, Std: []float64{0.1, 0.2, 0.3},
			Augment: Augment{RotationDegrees: 10, Zoom: 0.1, HorizontalFlip: true},
			Series:  Series{Window: 28, Horizon: 15, HighColumn: 6, LowColumn: 7, ValueColumn: 8, Move: 100, Setback: 50},
		},
		Train: Train{
			Batch: 32, Epochs: 2, Duration: 90 * time.Second, LearningRateDecay: 0.5,
			Optimizer: Optimizer{Type: "adam", LearningRate: 0.05, Momentum: 0.8, Decay: 0.99, Epsilon: 1e-8},
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if digest := got.Digest(); digest != "4ab15b3cf3bc51ac" {
		t.Errorf("the digest changed to %s", digest)
	}
}

func TestDigestFollowsTheWorkAlone(t *testing.T) {
	text := example(t)
	digest := mustParse(t, text).Digest()
	for _, change := range [][2]string{{"filters = 16", "filters = 17"}, {"lr = 0.05", "lr = 0.06"}, {"zoom = 0.1", "zoom = 0.2"}} {
		if mustParse(t, strings.Replace(text, change[0], change[1], 1)).Digest() == digest {
			t.Errorf("%s has the same digest", change[1])
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	text := example(t)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, variant := range map[string]string{
		"CRLF":        strings.ReplaceAll(text, "\n", "\r\n"),
		"BOM":         "\ufeff" + text,
		"UTF-16":      utf16,
		"blank lines": "# A title\n\n" + strings.ReplaceAll(text, "\n", "\n\n"),
		"letter case": strings.NewReplacer("[model]", "[Model]", `"relu"`, `"ReLU"`, "filters", "FILTERS", `"adam"`, `"Adam"`).Replace(text),
		"spelling":    strings.NewReplacer("batch = 32", "batch = 32.0", "cross-entropy", "cross_entropy", "A small", "Other").Replace(text),
	} {
		path := filepath.Join(t.TempDir(), "Mine.TOML")
		if err := os.WriteFile(path, []byte(variant), 0o644); err != nil {
			t.Fatal(err)
		}
		if preset, err := Load(path); err != nil || preset.Digest() != mustParse(t, text).Digest() {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFaultsAreRefusedWithLineAndCause(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"filters = 16", "filtres = 16", `line 8: layer 1 (conv): unknown key "filtres"; the keys here are type, filters`},
		{"filters = 16, ", "", "line 8: layer 1 (conv): filters is missing"},
		{"filters = 16", "filters = -16", "line 8: layer 1 (conv): filters must be a whole number from 1 to 1000000, not -16"},
		{"filters = 16", "filters = 99999999999999", "filters must be a whole number"},
		{"filters = 16", `filters = "16"`, `not the text "16"`},
		{"kernel = [3, 5]", "kernel = [3, 5, 7]", "kernel has 3 numbers; give 2"},
		{"kernel = [3, 5]", "kernel = 4096", "kernel must be a whole number from 1 to 256"},
		{`"maxpool"`, `"lstm"`, `line 10: layer 3: unknown type "lstm"; use conv, dense`},
		{`type = "globalpool"`, `typ = "globalpool"`, `line 12: layer 5: unknown key "typ"`},
		{"rate = 0.25", "rate = 1", "line 13: layer 6 (dropout): rate must be a number from 0 to"},
		{"rate = 0.25", "rate = nan", "not NaN"},
		{"rate = 0.25", "units = 3", `unknown key "units"`},
		{"units = 64", "units = 0", "line 14: layer 7 (dense): units must be"},
		{`{ type = "dense" }`, `"dense"`, "layer 8: it must be a table"},
		{"input = [3, 28, 20]", "input = [28]", "line 4: [model]: input must be [channels, height, width]"},
		{"[train]", "[training]", `line 24: top level: unknown key "training"`},
		{"batch = 32", "batch = 0", "line 25: [train]: batch must be"},
		{"batch = 32", "batch = 32\nBatch = 8", "batch is given twice"},
		{"batch = 32", "batch = = 32", "line 25: not valid TOML"},
		{`"90s"`, `"soon"`, "line 27: [train]: duration must be a time"},
		{"lr = 0.05", "momentum = 0.9", `line 28: optimizer (adam): unknown key "momentum"`},
		{"std = [0.1, 0.2, 0.3]", "std = [0.1, 0, 0.3]", "line 21: [data]: std must be"},
		{"zoom = 0.1", `fill = "wrap"`, `line 22: augment: unknown fill "wrap"`},
		{`init = "he"`, `builtin = "resnet-50"`, "both builtin and layers"},
		{`{ type = "dense" }`, strings.Repeat(`{ type = "dropout" },`, 993) + `{ type = "dense" }`, "line 7: [model]: it has 1001 layers"},
		{"A small CNN", strings.Repeat("x", 1<<20), "over 1 MiB"},
	} {
		_, err := Parse("my.toml", []byte(strings.Replace(example(t), c.old, c.new, 1)))
		if err == nil || !strings.HasPrefix(err.Error(), "my.toml: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40s: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestLayersAsArrayTablesHaveTheirLines(t *testing.T) {
	_, err := Parse("my.toml", []byte("[model]\ninput=[1,8,8]\n[[model.layers]]\ntype='dense'\n[[model.layers]]\ntype='dense'\nunit=3\n"))
	if err == nil || !strings.Contains(err.Error(), `line 7: layer 2 (dense): unknown key "unit"`) {
		t.Error(err)
	}
}

func TestDamagedFilesNameTheFile(t *testing.T) {
	text := example(t)
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.IntRange(0, len(text)-8).Draw(t, "at")
		patch := rapid.SampledFrom([]string{"", "[", "]", "{}", "[]", "0", "-", "e99", `"`, ",", "\n", "true"}).Draw(t, "patch")
		preset, err := Parse("my.toml", []byte(text[:at]+patch+text[at+rapid.IntRange(0, 8).Draw(t, "cut"):]))
		if err != nil && !strings.HasPrefix(err.Error(), "my.toml: ") || err == nil && preset.Train.Batch < 1 {
			t.Fatalf("%+v, %v", preset, err)
		}
	})
}

func TestUsersPresetsStandBesideTheBuiltinOnes(t *testing.T) {
	home := t.TempDir()
	t.Cleanup(xdg.Reload)
	t.Setenv("XDG_CONFIG_HOME", home)
	xdg.Reload()
	folder := filepath.Join(home, "gpubench-tui", "presets")
	if err := os.MkdirAll(folder, 0o755); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"Mine.toml", "mnist.toml", "notes.txt", ".#Mine.toml"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(example(t)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := Names()[len(builtinNames):], []string{"Mine", filepath.Join(folder, "mnist.toml")}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for name, batch := range map[string]int{"mine": 32, "MNIST": 64, filepath.Join(folder, "mnist.toml"): 32} {
		if preset, err := Load(name); err != nil || preset.Train.Batch != batch {
			t.Errorf("%s: batch %d, %v", name, preset.Train.Batch, err)
		}
	}
	if _, err := Load("minst"); err == nil || !strings.Contains(err.Error(), "use mnist, mnist-keras") {
		t.Error(err)
	}
}
