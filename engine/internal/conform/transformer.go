package conform

import (
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/engine/internal/optim"
	"gpubench-tui/presets"
)

// transformerCases are the table's cases of a language model's ops.
func transformerCases() []Case {
	small := presets.Transformer{
		Family: presets.GPT2, Depth: 1, Heads: 2, KVHeads: 2, Width: 16, Hidden: 24, Context: 9, Vocabulary: 71, Bias: true, Tied: true, NormEpsilon: 1e-5,
	}
	odd := presets.Transformer{
		Family: presets.GPT2, Depth: 2, Heads: 3, KVHeads: 3, Width: 15, Hidden: 19, Context: 7, Vocabulary: 11, Dropout: 0.2, NormEpsilon: 1e-5,
	}
	llama := presets.Transformer{
		Family: presets.Llama, Depth: 1, Heads: 4, KVHeads: 2, Width: 32, Hidden: 40, Context: 11, Vocabulary: 300, Tied: true, NormEpsilon: 1e-5, RopeTheta: 100,
	}
	long := llama
	long.Heads, long.KVHeads, long.Width, long.Hidden, long.Context, long.Vocabulary = 2, 1, 80, 8, 80, 13
	long.Tied = false // or it repeats its last token, with a loss too near 0 to compare
	few := small
	few.Width, few.Hidden, few.Vocabulary, few.Dropout = 8, 8, 3, 0.1
	broad := llama
	broad.Heads, broad.Width, broad.Hidden, broad.Context, broad.Vocabulary = 2, 8, 520, 5, 2100

	return []Case{
		layerNorm("layer norm", line(2, 5, 72), ops.LayerNorm{Bias: true}),
		layerNorm("layer norm, odd width, no bias", line(3, 4, 13), ops.LayerNorm{}),
		layerNorm("layer norm, many tokens", line(2, 150, 8), ops.LayerNorm{Bias: true}),
		layerNorm("layer norm, mean far from zero", line(2, 3, 40), ops.LayerNorm{Bias: true}).shifted(30),
		layerNorm("RMS norm, wide", line(1, 3, 2056), ops.LayerNorm{RMS: true}),
		layerNorm("layer norm, wide and odd", line(1, 2, 1027), ops.LayerNorm{Bias: true}),
		around("layer norm of a residual stream", line(2, 7, 24), func(b builder, x value) value {
			x = b.Add("first", x, b.Project("a", x, linear(24)), false)
			return b.Add("second", x, b.Project("b", b.LayerNorm("op", x, ops.LayerNorm{Epsilon: 1e-5, Bias: true}), linear(24)), false)
		}),

		around("GELU", line(2, 5, 24), func(b builder, x value) value { return b.GELU("op", x) }),
		around("GELU, odd size, large values", line(1, 3, 7), func(b builder, x value) value { return b.GELU("op", x) }).scaled(20),
		around("SwiGLU", line(2, 5, 48), func(b builder, x value) value { return b.SwiGLU("op", x) }),
		around("SwiGLU, odd size, large values", line(1, 3, 14), func(b builder, x value) value { return b.SwiGLU("op", x) }).scaled(6),

		attention("attention", 2, 19, 32, graph.Attention{Heads: 2, KeyHeads: 2}),
		attention("attention, one token", 3, 1, 8, graph.Attention{Heads: 1, KeyHeads: 1}),
		attention("attention, odd heads", 2, 6, 5, graph.Attention{Heads: 3, KeyHeads: 3}),
		attention("attention, several tiles, dropout", 1, 133, 64, graph.Attention{Heads: 1, KeyHeads: 1, Dropout: 0.3}),
		attention("attention, grouped, rotary", 2, 21, 16, graph.Attention{Heads: 4, KeyHeads: 2, RotaryTheta: 100}),
		attention("attention, widest heads, rotary", 1, 18, ops.MaxHeadWidth, graph.Attention{Heads: 2, KeyHeads: 1, RotaryTheta: 1e4}),
		attention("attention, odd pairs, rotary", 1, 9, 6, graph.Attention{Heads: 2, KeyHeads: 1, RotaryTheta: 10}),
		attention("attention, sharp", 1, 70, 8, graph.Attention{Heads: 1, KeyHeads: 1}).scaled(3),

		language("gpt2, AdamW", 3, small, adamW),
		language("gpt2, odd sizes, untied, dropout", 2, odd, sgd),
		language("llama, clipped", 3, llama, optim.Config{Kind: optim.SGD, Momentum: 0.5, Clip: 0.3}),
		language("gpt2, loss in pieces", 4, small, sgd).inPieces(16),
		language("gpt2, frequent tokens", 13, few, sgd),
		language("llama, many tokens to choose from", 2, broad, sgd),
		language("llama, sampling from many tokens", 2, broad, sgd).generating(2, 0.7),
		language("gpt2, generating", 2, small, sgd).generating(4, 0),
		language("gpt2, odd sizes, sampling", 3, odd, sgd).generating(1, 0.8),
		language("gpt2, odd sizes, generating", 2, odd, sgd).generating(3, 0),
		language("llama, sampling many streams", 18, llama, sgd).generating(2, 1.3),
		language("llama, generating from a long prompt", 2, long, sgd).generating(75, 0),
		network("AdamW, clipped", adamW),
	}
}

var adamW = optim.Config{Kind: optim.Adam, Momentum: 0.9, Decay: 0.99, Epsilon: 0.01, WeightDecay: 0.2, Clip: 0.1}

func line(batch, length, width int) ops.Shape { return nhwc(batch, 1, length, width) }

func layerNorm(name string, shape ops.Shape, op ops.LayerNorm) Case {
	op.Epsilon = 1e-3
	return around(name, shape, func(b builder, x value) value { return b.LayerNorm("op", x, op) })
}

func attention(name string, batch, length, headWidth int, a graph.Attention) Case {
	return around(name, line(batch, length, (a.Heads+2*a.KeyHeads)*headWidth), func(b builder, x value) value { return b.Attend("op", x, a) })
}

func language(name string, batch int, settings presets.Transformer, optimizer optim.Config) Case {
	return Case{Name: name, input: line(batch, settings.Context, 1), transformer: &settings, optimizer: optimizer, scale: 1}
}

func (c Case) inPieces(tokens int) Case { c.lossTokens = tokens; return c }

func (c Case) generating(prompt int, temperature float32) Case {
	c.generation = graph.Generation{Capacity: prompt + generatedTokens, Temperature: temperature}
	return c
}

// generatedTokens is how many a case adds to its prompt: one in the prompt's own pass, and then one in each.
const generatedTokens = 3
