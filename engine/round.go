package engine

import (
	"cmp"
	"errors"
	"fmt"
	"unicode/utf8"

	"gpubench-tui/engine/internal/data"
	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/engine/internal/plan"
	"gpubench-tui/internal/text"
)

// A round of generation is a pass over the prompt, which gives each stream's first new token, and then a pass for each of the others.

const (
	// These lengths serve where the job gives none, and the context has room.
	usualPromptTokens = 128
	usualNewTokens    = 256

	maxTemperature = 1000
	// leastTemperature keeps the divided logits finite. Anything lower takes the likeliest token.
	leastTemperature = 1e-6
)

func (j Job) generates() bool { return j.Mode == "generate" }

// promptTokens is the length of the prompt: the job's, or else a random one that leaves room for the new tokens.
func (j Job) promptTokens() int {
	if j.Prompt != "" {
		return utf8.RuneCountInString(j.Prompt)
	}
	context := j.Preset.Model.Transformer.Context
	return max(min(usualPromptTokens, context/8, context-j.Tokens), 1)
}

// withRound fills in the defaults of generation.
func (j Job) withRound() Job {
	j.Prompt = data.PlainLineEnds(j.Prompt)
	j.Tokens = cmp.Or(j.Tokens, max(min(usualNewTokens, j.Preset.Model.Transformer.Context-j.promptTokens()), 1))
	j.Batch, j.Temperature = cmp.Or(j.Batch, 1), cmp.Or(j.Temperature, new(1.0))
	if j.Prompt != "" && j.Limits == (Limits{}) {
		j.Limits.Epochs = 1
	}
	return j
}

func (j Job) checkRound() error {
	if !j.generates() {
		return refuseIf(j.Prompt != "" || j.Tokens != 0 || j.Temperature != nil,
			"--prompt, --tokens and --temperature are for a transformer in --mode generate; add that, or remove them")
	}
	context, prompt := j.Preset.Model.Transformer.Context, j.promptTokens()
	switch {
	case !j.Preset.IsTransformer():
		return fmt.Errorf("--mode generate needs a transformer, and %s is a CNN; use --mode predict, or a preset such as gpt2", j.Preset.Name)
	case !(*j.Temperature >= 0 && *j.Temperature <= maxTemperature):
		return fmt.Errorf("--temperature must be from 0 to %d, not %g", maxTemperature, *j.Temperature)
	case j.Prompt != "" && !data.HoldsCharacters(j.Data):
		return fmt.Errorf("--prompt needs a model of characters, since there is no tokenizer, and %q is not a text; "+
			"remove it for a random prompt, or use --data shakespeare or a .txt file", j.Data)
	case !utf8.ValidString(j.Prompt):
		return errors.New("--prompt is not UTF-8 text; set the terminal to UTF-8, and type it again")
	case prompt >= context:
		return fmt.Errorf("--prompt has %s characters, which leaves no room in the context of %s; shorten it to %s or fewer",
			text.Count(prompt), text.Count(context), text.Count(context-1))
	case j.Tokens < 1:
		return fmt.Errorf("--tokens must be 1 or more, not %d", j.Tokens)
	case j.Tokens > context-prompt:
		return fmt.Errorf("a prompt of %s and %s new ones go past the context of %s; use --tokens %d or less",
			text.Plural(prompt, "token"), text.Count(j.Tokens), text.Count(context), context-prompt)
	}
	return nil
}

// generation is the settings of a job's Generate passes.
func (j Job) generation() graph.Generation {
	generation := graph.Generation{Capacity: j.promptTokens() + j.Tokens}
	if *j.Temperature >= leastTemperature {
		generation.Temperature = float32(*j.Temperature)
	}
	return generation
}

// attendedTokens is how many tokens a one-token pass attends to in each stream, on average over a round.
func (j Job) attendedTokens() float64 { return float64(j.promptTokens()) + float64(j.Tokens)/2 }

// tokenFLOPs is a layer's part of a mean timed pass, for one stream. With one new token, that is the pass over the prompt.
func (j Job) tokenFLOPs(layer graph.Layer) int64 {
	context, tokens, attended := float64(j.Preset.Model.Transformer.Context), 1.0, j.attendedTokens()
	if j.Tokens == 1 {
		tokens, attended = float64(j.promptTokens()), float64(j.promptTokens())
	}
	flops := float64(layer.ForwardFLOPs) / context
	switch layer.Kind {
	case "embedding", "head": // only the last token is multiplied by a table
		return int64(flops)
	case "attention":
		flops = flops / context * attended
	}
	return int64(flops * tokens)
}

// bytesPerStep is what one device must read in a mean pass of one token: the head, every
// other weight but the embeddings, of which it needs only a row, and its streams' keys and values.
func (s segment) bytesPerStep(job Job) int64 {
	model := s.program.Model
	t := model.Transformer
	values, words := float64(t.Vocabulary*t.Width), 0
	for _, stored := range model.Stored {
		if stored.Role == graph.DenseWeights {
			values += float64(stored.Len())
		} else if stored.Role != graph.Embedding {
			words += stored.Len()
		}
	}
	values += float64(s.batch) * job.attendedTokens() * float64(t.Depth*2*t.KVHeads*(t.Width/t.Heads))
	return int64(values*float64(s.program.Precision.Storage().Bytes())) + int64(words)*plan.WordBytes
}
