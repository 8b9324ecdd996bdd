package models

import (
	"fmt"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/ops"
	"gpubench-tui/presets"
)

// layerNames are Hugging Face's. Those within a block follow its own, which has a place for its number.
type layerNames struct {
	tokens, positions, block, lastNorm             string
	firstNorm, qkv, attended, secondNorm, up, down string
}

// Llama's q_proj, k_proj and v_proj are the rows of one matrix here, and so are its gate_proj and up_proj.
var familyNames = map[string]layerNames{
	presets.GPT2: {
		tokens: "transformer.wte", positions: "transformer.wpe", block: "transformer.h.%d.", lastNorm: "transformer.ln_f",
		firstNorm: "ln_1", qkv: "attn.c_attn", attended: "attn.c_proj", secondNorm: "ln_2", up: "mlp.c_fc", down: "mlp.c_proj",
	},
	presets.Llama: {
		tokens: "model.embed_tokens", block: "model.layers.%d.", lastNorm: "model.norm",
		firstNorm: "input_layernorm", qkv: "self_attn.qkv_proj", attended: "self_attn.o_proj",
		secondNorm: "post_attention_layernorm", up: "mlp.gate_up_proj", down: "mlp.down_proj",
	},
}

// NewTransformer builds a language model from settings that hold its vocabulary.
func NewTransformer(t presets.Transformer) (*graph.Model, error) {
	names, llama := familyNames[t.Family], t.Family == presets.Llama
	norm := ops.LayerNorm{Epsilon: float32(t.NormEpsilon), RMS: llama, Bias: t.Bias && !llama}
	attention := graph.Attention{Heads: t.Heads, KeyHeads: t.KVHeads, Dropout: t.Dropout}
	activate, hidden := (*graph.Builder).GELU, t.Hidden
	if llama {
		attention.RotaryTheta, activate, hidden = t.RopeTheta, (*graph.Builder).SwiGLU, 2*t.Hidden
	}
	return graph.NewLanguageModel(t, func(b *graph.Builder, tokens graph.Value) graph.Value {
		x, embedding := b.Embed(names.tokens, names.positions, tokens, t.Vocabulary, t.Width)
		x = b.Dropout("dropout", x, t.Dropout)
		for i := range t.Depth {
			block := fmt.Sprintf(names.block, i)
			project := func(name string, x graph.Value, outputs int) graph.Value {
				return b.Project(block+name, x, graph.Linear{Outputs: outputs, Bias: t.Bias})
			}
			join := func(name string, branch graph.Value) graph.Value {
				return b.Add(block+name+".add", x, b.Dropout(block+name+".dropout", project(name, branch, t.Width), t.Dropout), false)
			}
			qkv := project(names.qkv, b.LayerNorm(block+names.firstNorm, x, norm), (t.Heads+2*t.KVHeads)*(t.Width/t.Heads))
			x = join(names.attended, b.Attend(block+"attention", qkv, attention))
			x = join(names.down, activate(b, block+"activation", project(names.up, b.LayerNorm(block+names.secondNorm, x, norm), hidden)))
		}
		return b.Head("lm_head", b.LayerNorm(names.lastNorm, b.Last("last", x), norm), tokens, embedding, t.Tied)
	})
}
