package presets

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"gpubench-tui/internal/test/heap"
)

// parseWithinBounds fails if a text costs more than a multiple of its size, beyond
// the mean and std of the most channels that a model may have.
func parseWithinBounds(t *testing.T, text string) (p Preset, err error) {
	t.Helper()
	const channelBytes, bytesPerByte = 4 * 8 * 1_000_000, 400
	heap.Within(t, channelBytes+1<<20+bytesPerByte*len(text), func() { p, err = Parse("my.toml", []byte(text)) })
	return p, err
}

// FuzzParse checks that any text gives an error with its file and line, or a preset that reaches a host unchanged.
func FuzzParse(f *testing.F) {
	f.Add(example(f))
	for _, name := range builtinNames {
		preset, err := Load(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(regexp.MustCompile(`(?m)#.*`).ReplaceAllString(preset.TOML, ""))
	}
	f.Add("[model]\ninput=[1,8,8]\n[[model.layers]]\ntype='conv'\nfilters=0x1_0\n[[Model.Layers]]\n\"t\\u0079pe\"='''dense'''\n")
	f.Add("model.builtin='resnet-50'\ntrain={optimizer={type='rmsprop',rho=9e-1},duration=1979-05-27T07:32:00Z}\na.a.a=[[[{}]]]")

	located := regexp.MustCompile(`^my\.toml: line (\d+): `)
	f.Fuzz(func(t *testing.T, text string) {
		lines := 1 + strings.Count(text, "\n")
		preset, err := parseWithinBounds(t, text)
		if err != nil {
			match := located.FindStringSubmatch(err.Error())
			if match == nil {
				t.Fatalf("no file and line in %q", err)
			}
			if line, _ := strconv.Atoi(match[1]); line < 1 || line > lines {
				t.Fatalf("a text of %d lines gave %q", lines, err)
			}
			return
		}
		if channels := preset.Model.Input[0]; (channels < 1) != preset.IsTransformer() || len(preset.Data.Mean) != channels || len(preset.Data.Std) != channels ||
			preset.Train.Batch < 1 || preset.Data.Classes < 2 || len(preset.Model.Layers) > maxLayers {
			t.Fatalf("accepted %+v", preset)
		}
		if preset.Model.Input[0] > 1000 { // their JSON would slow the fuzzing
			return
		}
		var arrived Preset
		sent, err := json.Marshal(preset)
		if err != nil || json.Unmarshal(sent, &arrived) != nil || !reflect.DeepEqual(arrived, preset) || arrived.Digest() != preset.Digest() {
			t.Fatalf("%+v\narrived as %+v, %v", preset, arrived, err)
		}
	})
}
