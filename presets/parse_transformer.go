package presets

import (
	"cmp"
	"maps"
	"slices"
)

const (
	maxBlocks = 256
	// maxHeadWidth is the widest head that the attention kernels take.
	maxHeadWidth   = 128
	usualRopeTheta = 10_000
	// usualVocabulary is that of the shakespeare text. It serves where neither the preset nor the data gives one.
	usualVocabulary = 65
)

func parseTransformer(t table) Transformer {
	t.allow("family", "depth", "heads", "width", "context",
		"vocabulary", "hidden", "kv_heads", "dropout", "bias", "tied", "norm_eps", "rope_theta")
	t.require("family", "depth", "heads", "width", "context")
	heads := counting(1, 4096)
	m := Transformer{
		Family: t.choice("family", GPT2, Llama), Depth: t.integer("depth", 1, counting(1, maxBlocks)),
		Heads: t.integer("heads", 1, heads), Width: t.integer("width", 1, counting(1, 65_536)),
		Context: t.integer("context", 2, counting(2, 1<<20)), Vocabulary: t.integer("vocabulary", 0, counting(2, outputs.most)),
		Dropout: t.number("dropout", 0, share), Tied: t.boolean("tied", true), NormEpsilon: t.number("norm_eps", 1e-5, epsilon),
		RopeTheta: t.number("rope_theta", usualRopeTheta, between(1, 1e12)),
	}
	m.KVHeads, m.Hidden = t.integer("kv_heads", m.Heads, heads), t.integer("hidden", 4*m.Width, outputs)
	m.Bias = t.boolean("bias", m.Family == GPT2)
	checkHeads(t, m)
	if m.Family == GPT2 {
		if m.RopeTheta != usualRopeTheta {
			t.fail("rope_theta", `rope_theta sets rotary positions, and gpt2 learns its own; remove it, or use family = "llama"`)
		}
		m.RopeTheta = 0
	}
	return m
}

func checkHeads(t table, m Transformer) {
	switch headWidth := m.Width / m.Heads; {
	case m.Width%m.Heads != 0:
		t.fail("heads", "%d heads do not divide the width of %d; make width a multiple of heads, such as %d", m.Heads, m.Width, (headWidth+1)*m.Heads)
	case headWidth > maxHeadWidth:
		t.fail("heads", "each head would be %d wide, and the limit is %d; use more heads, or a width of %d or less", headWidth, maxHeadWidth, maxHeadWidth*m.Heads)
	case m.Family == Llama && headWidth%2 != 0:
		t.fail("heads", "each head would be %d wide, and llama's rotary positions turn pairs of values; make width a multiple of %d", headWidth, 2*m.Heads)
	case m.Family == GPT2 && m.KVHeads != m.Heads:
		t.fail("kv_heads", `gpt2 has keys and values for every head; remove kv_heads, or use family = "llama"`)
	case m.Heads%m.KVHeads != 0:
		t.fail("kv_heads", "%d kv_heads do not divide the %d heads; make heads a multiple of kv_heads", m.KVHeads, m.Heads)
	}
}

func parseTokenData(t table, m Transformer) Data {
	t.allow(dataKeys...)
	t.allowInTransformer("source")
	return Data{Source: t.string("source", "synthetic"), Classes: cmp.Or(m.Vocabulary, usualVocabulary)}
}

// allowInTransformer refuses a table's other keys, which are known but serve only CNNs.
func (t table) allowInTransformer(only string) {
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		if key != only {
			t.fail(key, "%s is for a CNN, and this preset has a [model.transformer]; remove one of the two", key)
		}
	}
}
