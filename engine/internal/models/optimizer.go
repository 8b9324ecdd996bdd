package models

import (
	"strings"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/presets"
)

// Optimizer returns a preset's optimizer as the back ends take it. To them, adamw is adam with a weight decay.
func Optimizer(preset presets.Preset, model *graph.Model) optim.Config {
	o := preset.Train.Optimizer
	return optim.Config{
		Kind: optim.Kind(strings.TrimSuffix(o.Type, "w")), Momentum: float32(o.Momentum), Decay: float32(o.Decay), Epsilon: float32(o.Epsilon),
		WeightDecay: float32(o.WeightDecay), Decayed: model.MatrixBytes / plan.WordBytes, Clip: float32(preset.Train.Clip),
	}
}
