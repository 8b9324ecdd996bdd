package conform

import (
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
)

type (
	builder = *graph.Builder
	value   = graph.Value
)

func nhwc(n, h, w, c int) ops.Shape { return ops.Shape{N: n, H: h, W: w, C: c} }

func rectangle(height, width, strideH, strideW, padH, padW int) ops.Window {
	return ops.Window{Height: height, Width: width, StrideH: strideH, StrideW: strideW, PadH: padH, PadW: padW}
}

func linear(outputs int) graph.Linear { return graph.Linear{Outputs: outputs, Bias: true} }
func rectified(outputs int) graph.Linear {
	return graph.Linear{Outputs: outputs, Bias: true, ReLU: true}
}
func unbiased(outputs int) graph.Linear { return graph.Linear{Outputs: outputs} }

// Cases returns the table. Its shapes are chosen to end in mid-vector and
// mid-tile, to span several tiles, and to put whole windows' edges in padding.
func Cases() []Case {
	same3, valid3, point, halve := ops.Square(3, 1, 1), ops.Square(3, 1, 0), ops.Square(1, 1, 0), ops.Square(2, 2, 0)
	return append([]Case{
		conv("conv 3x3", nhwc(2, 9, 10, 32), valid3, rectified(64)),
		conv("conv 3x3, one channel", nhwc(3, 12, 11, 1), valid3, rectified(32)),
		conv("conv 3x3, three channels, stride 2", nhwc(2, 13, 12, 3), ops.Square(3, 2, 0), unbiased(32)),
		conv("conv 3x3, padded, odd channels", nhwc(3, 7, 5, 5), same3, rectified(7)),
		conv("conv 3x3, padded, many filters", nhwc(1, 5, 6, 20), same3, linear(136)),
		conv("conv 3x3, padded, stride 2", nhwc(2, 8, 7, 24), ops.Square(3, 2, 1), unbiased(48)),
		conv("conv 3x3, one filter", nhwc(2, 6, 6, 17), valid3, linear(1)),
		conv("conv 3x3, one output pixel", nhwc(1, 3, 3, 9), valid3, linear(5)),
		conv("conv 3x3, long sum over pixels", nhwc(5, 31, 29, 2), same3, linear(4)),
		conv("conv 1x1, many channels", nhwc(2, 9, 8, 140), point, unbiased(80)),
		conv("conv 1x1, stride 2", nhwc(2, 7, 8, 16), ops.Square(1, 2, 0), unbiased(33)),
		conv("conv 1x1, stride 2, odd size", nhwc(1, 5, 3, 7), ops.Square(1, 2, 0), rectified(5)),
		conv("conv 1x1, padding wider than the kernel", nhwc(2, 3, 4, 4), ops.Square(1, 1, 2), linear(6)),
		conv("conv 5x5, kernel wider than the image", nhwc(2, 3, 2, 6), ops.Square(5, 1, 2), linear(12)),
		conv("conv 7x7, stride 2", nhwc(1, 18, 15, 3), ops.Square(7, 2, 3), unbiased(16)),
		conv("conv 1x7", nhwc(2, 5, 9, 12), rectangle(1, 7, 1, 1, 0, 3), unbiased(20)),
		conv("conv 7x1", nhwc(2, 9, 5, 12), rectangle(7, 1, 1, 1, 3, 0), unbiased(20)),
		conv("conv 2x4, strides 3 and 2", nhwc(2, 12, 11, 7), rectangle(2, 4, 3, 2, 1, 0), rectified(10)),

		dense("dense", nhwc(7, 3, 2, 11), rectified(37)),
		dense("dense, long sum", nhwc(5, 6, 6, 65), rectified(24)),
		dense("dense, one sample", nhwc(1, 1, 1, 33), linear(130)),
		dense("dense, many samples", nhwc(150, 1, 1, 19), unbiased(18)),

		maxPool("max pool 2x2", nhwc(2, 8, 6, 64), halve),
		maxPool("max pool 2x2, odd size", nhwc(3, 7, 5, 3), halve),
		maxPool("max pool 3x3, overlapping", nhwc(2, 9, 8, 21), ops.Square(3, 2, 0)),
		maxPool("max pool 3x3, padded", nhwc(2, 8, 7, 16), ops.Square(3, 2, 1)),
		maxPool("max pool 2x3, with gaps", nhwc(2, 9, 9, 5), rectangle(2, 3, 3, 1, 1, 0)),
		maxPool("max pool 2x2, ties", nhwc(2, 6, 6, 19), halve).coarse(),
		maxPool("max pool 3x3, padded, ties", nhwc(2, 6, 5, 20), same3).coarse(),
		avgPool("average pool 3x3, padded", nhwc(2, 5, 6, 35), same3),
		avgPool("average pool 2x3, odd size", nhwc(2, 7, 8, 4), rectangle(2, 3, 2, 3, 0, 1)),
		around("global pool", nhwc(3, 7, 5, 70), func(b builder, x value) value { return b.GlobalPool("op", x) }),

		dropout("dropout", nhwc(3, 5, 7, 13), 0.25),
		dropout("dropout, many elements", nhwc(4, 24, 24, 17), 0.6),

		batchNorm("batch norm", nhwc(3, 5, 4, 37), false),
		batchNorm("batch norm, ReLU", nhwc(2, 6, 6, 64), true),
		batchNorm("batch norm, many pixels", nhwc(4, 45, 43, 3), true),
		batchNorm("batch norm, many pixels and channels", nhwc(2, 35, 33, 8), true),
		batchNorm("batch norm, flat", nhwc(9, 1, 1, 300), false),
		batchNorm("batch norm, mean far from zero", nhwc(4, 16, 16, 6), false).shifted(30),

		around("concat", nhwc(2, 4, 5, 6), func(b builder, x value) value {
			return b.Concat("op", b.Conv("a", x, point, linear(17)), x, b.Conv("b", x, same3, rectified(32)))
		}),
		around("residual add", nhwc(2, 5, 3, 9), func(b builder, x value) value {
			y := b.Conv("a", x, point, linear(11))
			y = b.Add("plain", y, b.Conv("b", y, same3, unbiased(11)), false)
			return b.Add("op", b.Conv("c", y, point, rectified(11)), y, true)
		}),
		around("residual add of a batch norm", nhwc(3, 4, 3, 7), func(b builder, x value) value {
			return b.Add("op", b.BatchNorm("norm", b.Conv("a", x, point, unbiased(7)), 1e-3, false), x, true)
		}),
		around("two parameters with one gradient", nhwc(2, 3, 3, 5), func(b builder, x value) value {
			return b.Add("op", x, b.Variable("y", nhwc(2, 3, 3, 5)), false)
		}),

		around("conv 3x3 in tiles, pooled", nhwc(2, 16, 16, 24), func(b builder, x value) value {
			return b.MaxPool("pool", b.Conv("op", x, same3, rectified(24)), halve)
		}),
		{Name: "first conv, pooled", input: nhwc(3, 8, 10, 3), optimizer: sgd, scale: 1, define: func(b builder, x value) value {
			return b.Dense("head", b.MaxPool("pool", b.Conv("op", x, valid3, rectified(18)), halve), linear(3))
		}},

		loss("cross-entropy", 9, 10),
		loss("cross-entropy, many classes", 3, 1000),
		loss("cross-entropy, many samples", 1100, 2),
		loss("cross-entropy, huge logits", 8, 5).scaled(200),
		loss("binary cross-entropy", 301, 1),
		loss("binary cross-entropy, huge logits", 20, 1).scaled(200),

		network("SGD", optim.Config{Kind: optim.SGD, Momentum: 0.9}),
		network("Adadelta", optim.Config{Kind: optim.Adadelta, Decay: 0.9, Epsilon: 0.01}),
		network("RMSprop", optim.Config{Kind: optim.RMSprop, Decay: 0.8, Epsilon: 0.01}),
		network("Adam", optim.Config{Kind: optim.Adam, Momentum: 0.9, Decay: 0.99, Epsilon: 0.01}),
		{Name: "network with branches", input: nhwc(3, 9, 8, 3), define: branched, optimizer: sgd, scale: 1},
		network("overflow", sgd).overflowing(),
		network("stored images", sgd).from(storedImages),
		network("stored values", sgd).from(storedValues),
	}, transformerCases()...)
}

// tileCases are for a GPU that is pinned to one tile. The first, on one multiprocessor, spans several of
// the largest tiles in each direction. The second, on many, has sums that are split in all three passes.
func tileCases() (unsplit, split Case) {
	return conv("several tiles", nhwc(2, 9, 8, 136), ops.Square(1, 1, 0), rectified(136)),
		conv("split sums", nhwc(2, 23, 22, 40), ops.Square(5, 3, 2), linear(72))
}

var sgd = optim.Config{Kind: optim.SGD, Momentum: 0.5}

// around puts an op between a learnt input, whose gradient is the op's input
// gradient, and a dense layer, whose weight gradient shows each of the op's outputs.
func around(name string, shape ops.Shape, op graph.Definition) Case {
	return variable(name, shape, func(b builder, x value) value { return b.Dense("head", op(b, x), linear(3)) })
}

func variable(name string, shape ops.Shape, rest graph.Definition) Case {
	define := func(b builder, _ value) value { return rest(b, b.Variable("x", shape)) }
	return Case{Name: name, input: nhwc(shape.N, 1, 1, 1), define: define, optimizer: sgd, scale: 1, fixedBatch: true}
}

func conv(name string, shape ops.Shape, window ops.Window, settings graph.Linear) Case {
	return around(name, shape, func(b builder, x value) value { return b.Conv("op", x, window, settings) })
}

func dense(name string, shape ops.Shape, settings graph.Linear) Case {
	return around(name, shape, func(b builder, x value) value { return b.Dense("op", x, settings) })
}

func maxPool(name string, shape ops.Shape, window ops.Window) Case {
	return around(name, shape, func(b builder, x value) value { return b.MaxPool("op", x, window) })
}

func avgPool(name string, shape ops.Shape, window ops.Window) Case {
	return around(name, shape, func(b builder, x value) value { return b.AvgPool("op", x, window) })
}

func dropout(name string, shape ops.Shape, rate float64) Case {
	return around(name, shape, func(b builder, x value) value { return b.Dropout("op", x, rate) })
}

func batchNorm(name string, shape ops.Shape, relu bool) Case {
	return around(name, shape, func(b builder, x value) value { return b.BatchNorm("op", x, 1e-3, relu) })
}

func loss(name string, samples, logits int) Case {
	return variable(name, nhwc(samples, 1, 1, logits), func(b builder, x value) value {
		return b.AvgPool("copy", x, ops.Square(1, 1, 0))
	})
}

// network is a small relative of the mnist model, where back ends fuse neighbours.
func network(variant string, optimizer optim.Config) Case {
	define := func(b builder, x value) value {
		x = b.Conv("conv1", x, ops.Square(3, 1, 0), rectified(8))
		x = b.Conv("conv2", x, ops.Square(3, 1, 0), rectified(16))
		x = b.Dropout("dropout1", b.MaxPool("pool", x, ops.Square(2, 2, 0)), 0.25)
		x = b.Dropout("dropout2", b.Dense("fc1", x, rectified(21)), 0.5)
		return b.Dense("fc2", x, linear(10))
	}
	return Case{Name: "network, " + variant, input: nhwc(5, 11, 10, 1), define: define, optimizer: optimizer, scale: 1}
}

// branched has the neighbourhoods of Inception and ResNet blocks, and outputs with several readers.
func branched(b builder, x value) value {
	unit := func(name string, x value, window ops.Window, filters int, relu bool) value {
		return b.BatchNorm(name+".bn", b.Conv(name, x, window, unbiased(filters)), 1e-3, relu)
	}
	same3, point := ops.Square(3, 1, 1), ops.Square(1, 1, 0)
	x = b.MaxPool("pool", unit("stem", x, same3, 12, true), ops.Square(3, 2, 1))
	x = b.Conv("shared", x, point, rectified(16))
	x = b.Concat("mixed", unit("a", x, point, 5, true), unit("b", b.AvgPool("blur", x, same3), point, 11, true),
		b.MaxPool("c", x, same3))
	x = b.Add("residual", unit("second", unit("first", x, point, 8, true), same3, 32, false), x, true)
	return b.Dense("fc", b.Dropout("dropout", b.GlobalPool("global", x), 0.3), linear(1))
}
