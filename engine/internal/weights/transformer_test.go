package weights

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/nlpodyssey/safetensors"

	"gpubench-tui/presets"
)

// That the layouts are Hugging Face's is shown in package conformtest, with files that it wrote.
var (
	gpt2  = presets.Transformer{Family: presets.GPT2, Depth: 2, Heads: 2, KVHeads: 2, Width: 6, Hidden: 10, Context: 5, Vocabulary: 7, Tied: true}
	llama = presets.Transformer{Family: presets.Llama, Depth: 1, Heads: 4, KVHeads: 2, Width: 8, Hidden: 5, Context: 5, Vocabulary: 7, RopeTheta: 1e4}
)

func changed(settings presets.Transformer, change func(*presets.Transformer)) presets.Transformer {
	change(&settings)
	return settings
}

// exported returns a model's first weights as another program's file, after a change to its tensors.
func exported(t *testing.T, settings presets.Transformer, change func(tensors)) []byte {
	all := parse(t, encode(t, initial(t, transformer(t, settings), "", 1)))
	change(all)
	file, err := safetensors.Serialize(all, nil)
	must(t, err)
	return file
}

func unchanged(tensors) {}

func renamed(rename func(string) string) func(tensors) {
	return func(all tensors) {
		old := maps.Clone(all)
		clear(all)
		for name, tensor := range old {
			all[rename(name)] = tensor
		}
	}
}

func without(ending string) func(tensors) {
	return func(all tensors) {
		maps.DeleteFunc(all, func(name string, _ safetensors.View) bool { return strings.HasSuffix(name, ending) })
	}
}

func TestATransformerLoadsHoweverItWasWrapped(t *testing.T) {
	for name, c := range map[string]struct {
		settings presets.Transformer
		change   func(tensors)
	}{
		"as saved":              {gpt2, unchanged},
		"only the embedding":    {gpt2, without(headName)},
		"only the head":         {gpt2, without("wte.weight")},
		"no biases":             {gpt2, without(".bias")},
		"no prefix":             {gpt2, renamed(strings.NewReplacer("transformer.", "").Replace)},
		"wrapped":               {gpt2, renamed(func(name string) string { return "module._orig_mod." + name })},
		"a Lightning attribute": {gpt2, renamed(func(name string) string { return "model.net._orig_mod." + name })},
		"parallel, within":      {gpt2, renamed(strings.NewReplacer(".h.", ".h.module.", ".mlp.", "._checkpoint_wrapped_module.mlp.").Replace)},
		"averaged":              {gpt2, func(all tensors) { all["n_averaged"] = zeros{safetensors.I64, nil} }},
		"masks": {gpt2, func(all tensors) {
			all["transformer.h.0.attn.bias"] = zeros{safetensors.BOOL, []uint64{1, 1, 5, 5}}
			all["h.1.attn.masked_bias"] = zeros{safetensors.F32, nil}
		}},
		"llama, no prefix":       {llama, renamed(strings.NewReplacer("model.", "").Replace)},
		"llama, compiled blocks": {llama, renamed(strings.NewReplacer("layers.0.", "layers.0._orig_mod.").Replace)},
		"llama, frequencies": {llama, func(all tensors) {
			all["model.layers.0.self_attn.rotary_emb.inv_freq"] = zeros{safetensors.F32, []uint64{1}}
		}},
	} {
		want := initial(t, transformer(t, c.settings), "", 1)
		got, err := taken(Decode(t.Context(), exported(t, c.settings, c.change), want.model))
		if err != nil || !reflect.DeepEqual(got.spaces, want.spaces) {
			t.Errorf("%s: the weights differ, or: %v", name, err)
		}
	}
}

func TestAnotherTransformerIsRefusedWithTheCause(t *testing.T) {
	other := func(change func(*presets.Transformer)) []byte {
		return encode(t, initial(t, transformer(t, changed(gpt2, change)), "", 1))
	}
	for want, c := range map[string]struct {
		model presets.Transformer
		file  []byte
	}{
		"of the llama family, and this model is of the gpt2": {gpt2, exported(t, llama, unchanged)},
		"it has no transformer.wte.weight":                   {gpt2, encode(t, counted(t))},
		"a depth of 3, and this model has 2":                 {gpt2, other(func(s *presets.Transformer) { s.Depth = 3 })},
		"a vocabulary of 9, and this model has 7":            {gpt2, other(func(s *presets.Transformer) { s.Vocabulary = 9 })},
		"set context = 4":                                    {gpt2, other(func(s *presets.Transformer) { s.Context = 4 })},
		"wte.weight has shape [7 8]":                         {gpt2, other(func(s *presets.Transformer) { s.Width = 8 })},
		"heads = 3, and this model has 2":                    {gpt2, other(func(s *presets.Transformer) { s.Heads, s.KVHeads = 3, 3 })},
		"set tied = false":                                   {gpt2, other(func(s *presets.Transformer) { s.Tied = false })},
		"set tied = true":                                    {llama, exported(t, llama, without(headName))},
		"set bias = false":                                   {changed(gpt2, func(s *presets.Transformer) { s.Bias = true }), exported(t, gpt2, without(".bias"))},
		"ln_f.bias is not zero": {gpt2, exported(t, gpt2, func(all tensors) {
			all["transformer.ln_f.bias"] = all["transformer.ln_f.weight"]
		})},
		"nanoGPT's layout": {gpt2, exported(t, gpt2, func(all tensors) {
			all["transformer.h.0.attn.c_attn.weight"] = zeros{safetensors.F32, []uint64{18, 6}}
		})},
		"holds both": {gpt2, exported(t, gpt2, func(all tensors) { all["wpe.weight"] = all["transformer.wpe.weight"] })},
	} {
		if _, err := Decode(t.Context(), c.file, transformer(t, c.model)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Decode(t.Context(), exported(t, gpt2, unchanged), counted(t).model); err == nil || !strings.Contains(err.Error(), "is a classifier") {
		t.Errorf("a classifier gave %v", err)
	}
}

func TestAShardIsRefusedAsOne(t *testing.T) {
	for name, file := range map[string][]byte{
		"model-00001-of-00002.safetensors": exported(t, llama, without("norm.weight")),
		"model.safetensors.index.json":     []byte(`{"weight_map": {}}`),
	} {
		path := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(path, file, 0o600))
		if _, err := Load(t.Context(), path, transformer(t, llama)); err == nil || !strings.Contains(err.Error(), "max_shard_size") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestOnlyLlama3sOwnWeightsGetANote(t *testing.T) {
	for _, settings := range []presets.Transformer{
		llama,
		changed(llama, func(s *presets.Transformer) { s.RopeTheta = llama3Theta }),
		changed(llama, func(s *presets.Transformer) { s.Vocabulary, s.Tied = llama3Vocabulary, true }),
	} {
		model := transformer(t, settings)
		theirs, err := Decode(t.Context(), exported(t, settings, unchanged), model)
		must(t, err)
		ours, err := Decode(t.Context(), encode(t, zeroed(model)), model)
		must(t, err)
		if noted := strings.Contains(strings.Join(theirs.Notes, " "), "scaled rotary"); noted == (settings == llama) || ours.Notes != nil {
			t.Errorf("%+v: another program's file has the notes %q, and ours %q", settings, theirs.Notes, ours.Notes)
		}
	}
}
