package models

import (
	"fmt"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
)

// resNet50 is torchvision's, which strides in a block's 3x3 convolution.
func resNet50(logits int) graph.Definition {
	return func(b *graph.Builder, x graph.Value) graph.Value {
		x = resNetUnit(b, "conv1", "bn1", x, ops.Square(7, 2, 3), 64, true)
		x = b.MaxPool("maxpool", x, ops.Square(3, 2, 1))
		for stage, blocks := range []int{3, 4, 6, 3} {
			for block := range blocks {
				stride := 1
				if stage > 0 && block == 0 {
					stride = 2
				}
				x = bottleneck(b, fmt.Sprintf("layer%d.%d.", stage+1, block), x, 64<<stage, stride)
			}
		}
		return b.Dense("fc", b.GlobalPool("avgpool", x), graph.Linear{Outputs: logits, Bias: true})
	}
}

func bottleneck(b *graph.Builder, prefix string, x graph.Value, width, stride int) graph.Value {
	y := resNetUnit(b, prefix+"conv1", prefix+"bn1", x, ops.Square(1, 1, 0), width, true)
	y = resNetUnit(b, prefix+"conv2", prefix+"bn2", y, ops.Square(3, stride, 1), width, true)
	y = resNetUnit(b, prefix+"conv3", prefix+"bn3", y, ops.Square(1, 1, 0), 4*width, false)
	if x.Shape != y.Shape {
		x = resNetUnit(b, prefix+"downsample.0", prefix+"downsample.1", x, ops.Square(1, stride, 0), 4*width, false)
	}
	return b.Add(prefix+"add", y, x, true)
}

func resNetUnit(b *graph.Builder, conv, norm string, x graph.Value, window ops.Window, filters int, relu bool) graph.Value {
	return b.BatchNorm(norm, b.Conv(conv, x, window, graph.Linear{Outputs: filters}), 1e-5, relu)
}
