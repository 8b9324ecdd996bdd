package presets

import (
	"reflect"
	"strings"
	"testing"
)

const transformerText = `[model.transformer]
family = "llama"
depth = 3
heads = 4
width = 48
context = 20

[data]
source = "shakespeare"

[train]
steps = 50
warmup_steps = 5
final_lr = 0
clip = 0.5
optimizer = { type = "adamw" }
`

func TestATransformersDefaults(t *testing.T) {
	got := mustParse(t, transformerText)
	want := Preset{
		Name: "my", File: "my.toml", TOML: transformerText,
		Model: Model{Transformer: Transformer{
			Family: Llama, Depth: 3, Heads: 4, KVHeads: 4, Width: 48, Hidden: 192, Context: 20, Tied: true, NormEpsilon: 1e-5, RopeTheta: 10_000,
		}},
		Data: Data{Source: "shakespeare", Classes: 65},
		Train: Train{
			Batch: 64, Steps: 50, WarmupSteps: 5, FinalLearningRate: new(0.0), Clip: 0.5, LearningRateDecay: 1,
			Optimizer: Optimizer{Type: "adamw", LearningRate: 1e-3, Momentum: 0.9, Decay: 0.999, Epsilon: 1e-8, WeightDecay: 0.01},
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if gpt2 := mustParse(t, strings.Replace(transformerText, "llama", "GPT2", 1)).Model.Transformer; !gpt2.Bias || gpt2.RopeTheta != 0 {
		t.Errorf("gpt2 is %+v", gpt2)
	}
}

func TestATransformersFaultsAreRefusedWithLineAndCause(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"heads = 4", "heads = 5", "line 4: [model.transformer]: 5 heads do not divide the width of 48; make width a multiple of heads, such as 50"},
		{"heads = 4", "heads = 4\nkv_heads = 3", "line 5: [model.transformer]: 3 kv_heads do not divide the 4 heads"},
		{`"llama"`, "\"gpt2\"\nkv_heads = 2", "line 3: [model.transformer]: gpt2 has keys and values for every head"},
		{`"llama"`, "\"gpt2\"\nrope_theta = 5e5", "line 3: [model.transformer]: rope_theta sets rotary positions"},
		{"width = 48", "width = 520", "each head would be 130 wide, and the limit is 128"},
		{"width = 48", "width = 44", "each head would be 11 wide, and llama's rotary positions turn pairs of values; make width a multiple of 8"},
		{"width = 48", "width = 1e12", "line 5: [model.transformer]: width must be a whole number from 1 to 65536"},
		{"heads = 4", "heads = 0", "heads must be a whole number"},
		{"depth = 3", "depth = 100000", "depth must be a whole number from 1 to 256"},
		{"depth = 3", "layers = 3", `line 3: [model.transformer]: unknown key "layers"`},
		{"context = 20", "", "line 1: [model.transformer]: context is missing"},
		{`"llama"`, `"bert"`, `line 2: [model.transformer]: unknown family "bert"; use gpt2, llama`},
		{"[model.transformer]", "[model]\ninput = [1, 8, 8]\n[model.transformer]", "line 2: [model]: input is for a CNN"},
		{`source = "shakespeare"`, `augment = "flip"`, "line 9: [data]: augment is for a CNN"},
		{"steps = 50", "epochs = 2", "line 14: [train]: final_lr is the learning rate at the last of the steps, and steps is missing"},
		{"warmup_steps = 5", "warmup_steps = 51", "line 13: [train]: warmup_steps is 51, which leaves none of the 50 steps"},
		{"clip = 0.5", "clip = -1", "line 15: [train]: clip must be a number from 0"},
		{`"adamw"`, `"adam", weight_decay = 0.1`, `line 16: optimizer (adam): unknown key "weight_decay"`},
	} {
		_, err := Parse("my.toml", []byte(strings.Replace(transformerText, c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.new, err, c.want)
		}
	}
}
