package models

import (
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/presets"
)

// Optimizer returns a preset's optimizer as the back ends take it.
func Optimizer(preset presets.Preset) optim.Config {
	o := preset.Train.Optimizer
	return optim.Config{
		Kind: optim.Kind(o.Type), Momentum: float32(o.Momentum), Decay: float32(o.Decay), Epsilon: float32(o.Epsilon),
	}
}
