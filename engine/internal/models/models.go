// Package models turns a preset's model into a graph definition, with
// PyTorch's names for its layers.
package models

import (
	"cmp"
	"errors"
	"fmt"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/presets"
)

// Sample returns the shape of one sample, as a preset states it.
func Sample(preset presets.Preset) ops.Shape {
	if preset.IsTransformer() {
		return ops.Shape{N: 1, H: 1, W: preset.Model.Transformer.Context, C: 1}
	}
	input := preset.Model.Input
	return ops.Shape{N: 1, C: input[0], H: input[1], W: input[2]}
}

// New builds a preset's model for samples of one shape and a number of classes.
// To a transformer, those are the vocabulary, unless the preset states one.
func New(preset presets.Preset, sample ops.Shape, classes int) (*graph.Model, error) {
	if settings := preset.Model.Transformer; preset.IsTransformer() {
		settings.Vocabulary = cmp.Or(settings.Vocabulary, classes)
		model, err := NewTransformer(settings)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", preset.File, err)
		}
		return model, nil
	}
	binary := preset.Model.Loss == "binary-cross-entropy" && classes == 2
	logits := classes
	if binary {
		logits = 1
	}
	define := layerList(preset.Model.Layers, logits)
	switch preset.Model.Builtin {
	case "inception-v3":
		define = inceptionV3(logits)
	case "resnet-50":
		define = resNet50(logits)
	}

	sample.N = 1
	model, err := graph.NewModel(sample, define)
	if fault, ok := errors.AsType[*graph.LayerError](err); ok && preset.Model.Builtin == "" {
		return nil, layerError(preset, fault.Index, fault.Err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", preset.File, err)
	}
	if err := checkOutput(model, logits, classes); err != nil {
		return nil, layerError(preset, len(model.Layers)-1, err)
	}
	return model, nil
}

func layerError(preset presets.Preset, index int, err error) error {
	layer := preset.Model.Layers[index]
	return fmt.Errorf("%s: line %d: layer %d (%s): %w", preset.File, layer.Line, index+1, layer.Type, err)
}

// checkOutput lets cross-entropy have logits to spare, as PyTorch does.
func checkOutput(model *graph.Model, logits, classes int) error {
	const remedy = `end the model with { type = "dense" }, which sizes itself`
	out := model.Layers[len(model.Layers)-1].Out
	switch {
	case model.Parameters() == 0:
		return fmt.Errorf("the model has nothing to train; %s", remedy)
	case out.H*out.W > 1:
		return fmt.Errorf("the model ends in a %d x %d x %d image, not in scores; %s", out.C, out.H, out.W, remedy)
	case logits == 1 && out.C > 1:
		return fmt.Errorf("binary cross-entropy takes 1 output, not %d; %s", out.C, remedy)
	case out.C < logits:
		return fmt.Errorf("%d classes need %d outputs, not %d; %s", classes, logits, out.C, remedy)
	}
	return nil
}
