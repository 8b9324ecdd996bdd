package models

import (
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
)

// inceptionV3 is torchvision's, without the auxiliary head or transform_input.
func inceptionV3(logits int) graph.Definition {
	return func(b *graph.Builder, x graph.Value) graph.Value {
		stem := block{Builder: b}
		x = stem.unit("Conv2d_1a_3x3", x, halving, 32)
		x = stem.unit("Conv2d_2a_3x3", x, ops.Square(3, 1, 0), 32)
		x = stem.unit("Conv2d_2b_3x3", x, same(3, 3), 64)
		x = b.MaxPool("maxpool1", x, halving)
		x = stem.unit("Conv2d_3b_1x1", x, point, 80)
		x = stem.unit("Conv2d_4a_3x3", x, ops.Square(3, 1, 0), 192)
		x = b.MaxPool("maxpool2", x, halving)

		x = block{b, "Mixed_5b."}.mixA(x, 32)
		x = block{b, "Mixed_5c."}.mixA(x, 64)
		x = block{b, "Mixed_5d."}.mixA(x, 64)
		x = block{b, "Mixed_6a."}.mixB(x)
		x = block{b, "Mixed_6b."}.mixC(x, 128)
		x = block{b, "Mixed_6c."}.mixC(x, 160)
		x = block{b, "Mixed_6d."}.mixC(x, 160)
		x = block{b, "Mixed_6e."}.mixC(x, 192)
		x = block{b, "Mixed_7a."}.mixD(x)
		x = block{b, "Mixed_7b."}.mixE(x)
		x = block{b, "Mixed_7c."}.mixE(x)

		x = b.Dropout("dropout", b.GlobalPool("avgpool", x), 0.5)
		return b.Dense("fc", x, graph.Linear{Outputs: logits, Bias: true})
	}
}

var (
	point   = same(1, 1)
	halving = ops.Square(3, 2, 0)
)

// same is a window that keeps the image's size.
func same(height, width int) ops.Window {
	return ops.Window{Height: height, Width: width, StrideH: 1, StrideW: 1, PadH: height / 2, PadW: width / 2}
}

// block adds the layers of one Inception block, under its prefix.
type block struct {
	*graph.Builder
	prefix string
}

func (b block) unit(name string, x graph.Value, window ops.Window, filters int) graph.Value {
	x = b.Conv(b.prefix+name+".conv", x, window, graph.Linear{Outputs: filters})
	return b.BatchNorm(b.prefix+name+".bn", x, 1e-3, true)
}

func (b block) pooled(x graph.Value, filters int) graph.Value {
	return b.unit("branch_pool", b.AvgPool(b.prefix+"pool", x, same(3, 3)), point, filters)
}

func (b block) join(branches ...graph.Value) graph.Value {
	return b.Concat(b.prefix+"concat", branches...)
}

func (b block) mixA(x graph.Value, poolFilters int) graph.Value {
	one := b.unit("branch1x1", x, point, 64)
	five := b.unit("branch5x5_1", x, point, 48)
	five = b.unit("branch5x5_2", five, same(5, 5), 64)
	return b.join(one, five, b.double3x3(x, same(3, 3)), b.pooled(x, poolFilters))
}

func (b block) mixB(x graph.Value) graph.Value {
	return b.join(b.unit("branch3x3", x, halving, 384), b.double3x3(x, halving), b.MaxPool(b.prefix+"pool", x, halving))
}

func (b block) double3x3(x graph.Value, last ops.Window) graph.Value {
	x = b.unit("branch3x3dbl_1", x, point, 64)
	x = b.unit("branch3x3dbl_2", x, same(3, 3), 96)
	return b.unit("branch3x3dbl_3", x, last, 96)
}

func (b block) mixC(x graph.Value, width int) graph.Value {
	one := b.unit("branch1x1", x, point, 192)
	seven := b.unit("branch7x7_1", x, point, width)
	seven = b.unit("branch7x7_2", seven, same(1, 7), width)
	seven = b.unit("branch7x7_3", seven, same(7, 1), 192)
	double := b.unit("branch7x7dbl_1", x, point, width)
	double = b.unit("branch7x7dbl_2", double, same(7, 1), width)
	double = b.unit("branch7x7dbl_3", double, same(1, 7), width)
	double = b.unit("branch7x7dbl_4", double, same(7, 1), width)
	double = b.unit("branch7x7dbl_5", double, same(1, 7), 192)
	return b.join(one, seven, double, b.pooled(x, 192))
}

func (b block) mixD(x graph.Value) graph.Value {
	three := b.unit("branch3x3_1", x, point, 192)
	three = b.unit("branch3x3_2", three, halving, 320)
	seven := b.unit("branch7x7x3_1", x, point, 192)
	seven = b.unit("branch7x7x3_2", seven, same(1, 7), 192)
	seven = b.unit("branch7x7x3_3", seven, same(7, 1), 192)
	seven = b.unit("branch7x7x3_4", seven, halving, 192)
	return b.join(three, seven, b.MaxPool(b.prefix+"pool", x, halving))
}

func (b block) mixE(x graph.Value) graph.Value {
	one := b.unit("branch1x1", x, point, 320)
	three := b.unit("branch3x3_1", x, point, 384)
	across := b.unit("branch3x3_2a", three, same(1, 3), 384)
	down := b.unit("branch3x3_2b", three, same(3, 1), 384)
	double := b.unit("branch3x3dbl_1", x, point, 448)
	double = b.unit("branch3x3dbl_2", double, same(3, 3), 384)
	doubleAcross := b.unit("branch3x3dbl_3a", double, same(1, 3), 384)
	doubleDown := b.unit("branch3x3dbl_3b", double, same(3, 1), 384)
	return b.join(one, across, down, doubleAcross, doubleDown, b.pooled(x, 192))
}
