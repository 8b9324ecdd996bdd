package models

import (
	"cmp"
	"strconv"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/presets"
)

// layerList chains layers, named by their kind and counted from 1: conv1, bn1, fc1.
func layerList(layers []presets.Layer, logits int) graph.Definition {
	return func(b *graph.Builder, x graph.Value) graph.Value {
		counts := map[string]int{}
		name := func(prefix string) string {
			counts[prefix]++
			return prefix + strconv.Itoa(counts[prefix])
		}
		for _, l := range layers {
			linear := graph.Linear{Outputs: cmp.Or(l.Outputs, logits), Bias: l.Bias, ReLU: l.ReLU}
			window := ops.Window{
				Height: l.Kernel[0], Width: l.Kernel[1],
				StrideH: l.Stride[0], StrideW: l.Stride[1],
				PadH: l.Padding[0], PadW: l.Padding[1],
			}
			switch l.Type {
			case "conv":
				x = b.Conv(name("conv"), x, window, linear)
			case "dense":
				x = b.Dense(name("fc"), x, linear)
			case "batchnorm":
				x = b.BatchNorm(name("bn"), x, float32(l.Epsilon), l.ReLU)
			case "maxpool":
				x = b.MaxPool(name("pool"), x, window)
			case "avgpool":
				x = b.AvgPool(name("pool"), x, window)
			case "globalpool":
				x = b.GlobalPool(name("pool"), x)
			case "dropout":
				x = b.Dropout(name("dropout"), x, l.Rate)
			}
		}
		return x
	}
}
