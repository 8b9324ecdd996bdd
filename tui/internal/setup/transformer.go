package setup

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"gpubench-tui/engine"
	"gpubench-tui/presets"
	"gpubench-tui/tui/internal/theme"
)

// The fields that the form shows for a transformer.
const (
	modeField   = "mode"
	promptField = "prompt"
	saveField   = "save"
	loadField   = "load"
)

var (
	generationFields = []string{promptField, "tokens", "temperature"}
	// fieldsOfAKind hold choices that suit CNNs or transformers, but not both.
	fieldsOfAKind = slices.Concat(generationFields, []string{modeField, dataField, "test-data", "label-column", augmentField, "pipeline", "batch", loadField})
)

// isTransformer is about the model in the form, which may have a fault. Of a file, it is known once that has been checked.
func (s *Screen) isTransformer() bool {
	name := s.values[presetField]
	if _, known := s.transformers[name]; !known && slices.Contains(s.presets, name) {
		preset, _ := presets.Load(name) // a built-in one loads
		s.transformers[name] = preset.IsTransformer()
	}
	return s.transformers[name]
}

// stepModel drops the choices that were made for another kind of model.
func (s *Screen) stepModel(by int) {
	was := s.isTransformer()
	if s.stepper(presetField, s.presets)(by); s.isTransformer() != was {
		s.values.drop(fieldsOfAKind)
	}
}

var blockPrefix = regexp.MustCompile(`^(transformer\.|model\.)?((h|layers)\.\d+\.)?`)

// foldBlocks lists each layer of a transformer's blocks once, with the sums of all, and with the output of one token.
func foldBlocks(layers []engine.Layer) (folded []engine.Layer) {
	counts := map[string]int{}
	for _, layer := range layers {
		name := blockPrefix.ReplaceAllString(layer.Name, "")
		if counts[name]++; counts[name] == 1 {
			folded = append(folded, engine.Layer{Name: name, Kind: layer.Kind, Output: [3]int{layer.Output[0], 1, 1}})
		}
		sum := &folded[slices.IndexFunc(folded, func(l engine.Layer) bool { return l.Name == name })]
		sum.Parameters, sum.FLOPs = sum.Parameters+layer.Parameters, sum.FLOPs+layer.FLOPs
	}
	for i, layer := range folded {
		if n := counts[layer.Name]; n > 1 {
			folded[i].Name = fmt.Sprintf("%d× %s", n, layer.Name)
		}
	}
	return folded
}

// datasets lists the named ones that the model can read.
func (s *Screen) datasets() []string {
	ofTokens := []string{"shakespeare", "synthetic"}
	if s.isTransformer() {
		return ofTokens
	}
	return slices.DeleteFunc(engine.Datasets(), func(name string) bool { return name == ofTokens[0] })
}

// kindRows are those that the model's kind and mode add to the form.
func (s *Screen) kindRows() []row {
	if !s.isTransformer() {
		return []row{s.augmentRow()}
	}
	rows := []row{{
		id: modeField, label: "Mode", value: theme.Plain.Render(cmp.Or(s.values[modeField], "train")),
		help: "Generate writes a token at a time, as a chat model does. Predict only reads.",
		step: s.stepMode, reset: s.modeResetter(),
	}}
	add := func(field, label, help string) {
		r := s.flagRow(Flag{Name: field})
		r.label, r.help = label, help
		rows = append(rows, r)
	}
	if s.values[augmentField] != "" { // which is a fault, and must be within reach
		rows = append(rows, s.augmentRow())
	}
	if !s.generates() {
		add(saveField, "Save", "A file, such as my.safetensors, for the weights to generate with afterwards.")
		return rows
	}
	add(promptField, "Prompt", "The text to go on from. Only a model of characters can take one.")
	add("tokens", "Tokens", "The new ones in each stream. With the prompt, they must fit the context.")
	add("temperature", "Temperature", "How freely the next token is drawn; 0 takes the likeliest.")
	add(loadField, "Weights", "Those that a training run saved. Random ones are as fast, but write noise.")
	return rows
}

func (s *Screen) generates() bool { return s.values[modeField] == "generate" }

// stepMode lets generation read the weights that training saved, and drops its settings when it is left.
func (s *Screen) stepMode(by int) {
	s.stepper(modeField, []string{"", "generate", "predict"})(by)
	switch saved := s.values[saveField]; {
	case !s.generates():
		s.values.drop(generationFields)
	case saved != "" && saved == s.savedWeights:
		s.values[loadField], s.values[saveField] = saved, ""
	}
}

func (s *Screen) modeResetter() func() {
	if s.values[modeField] == "" {
		return nil
	}
	return func() { s.values.drop(append([]string{modeField}, generationFields...)) }
}
