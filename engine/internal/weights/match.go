package weights

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpubench-tui/engine/internal/graph"
	"gpubench-tui/presets"
)

const sameModel = "use the preset and the dataset that it was saved with"

var (
	// wrappers are what DataParallel and its kin, torch.compile, activation checkpointing and Lightning add anywhere in a name.
	wrappers = []string{"module", "_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module", "_forward_module"}
	// prefixes are what Hugging Face's models with a head add.
	prefixes = regexp.MustCompile(`^((transformer|model)\.)+`)
	// unneeded are buffers that hold no weights, and Inception's auxiliary head.
	unneeded = regexp.MustCompile(`num_batches_tracked$|^n_averaged$|^AuxLogits\.|\.attn\.(masked_)?bias$|rotary_emb\.inv_freq$`)
	// blockNames has the start of the names in each family's blocks, before their number.
	blockNames = map[string]string{presets.GPT2: "h.", presets.Llama: "layers."}
)

func bare(name string) string {
	parts := slices.DeleteFunc(strings.Split(name, "."), func(part string) bool { return slices.Contains(wrappers, part) })
	return prefixes.ReplaceAllString(strings.Join(parts, "."), "")
}

// unwrapped takes a first part that all names share off them, as when the model was a Lightning module's
// attribute. It does so a few times at most, and only if the model then finds a name.
func unwrapped(tensors map[string]tensor, wanted []entry) map[string]tensor {
	const deepest = 4
	for depth, outer := 0, tensors; depth <= deepest; depth++ {
		if slices.ContainsFunc(wanted, func(e entry) bool { return outer[bare(e.name)].name != "" }) {
			return outer
		}
		inner, firsts := map[string]tensor{}, map[string]bool{}
		for name, t := range outer {
			first, rest, _ := strings.Cut(name, ".")
			inner[bare(rest)], firsts[first] = t, true
		}
		if len(firsts) != 1 || len(inner) != len(outer) {
			break
		}
		outer = inner
	}
	return tensors
}

// match is an entry, with the file's tensors for it: none for an absent bias, and both of a tied pair.
type match struct {
	entry
	tensors []tensor
}

// matchNames finds each of a model's entries in a file, which must hold nothing else that matters.
func matchNames(h header, model *graph.Model) ([]match, error) {
	left := map[string]tensor{}
	for _, t := range h.tensors {
		if other, taken := left[bare(t.name)]; taken {
			return nil, fmt.Errorf("it holds both %q and %q; save one model in a file", other.name, t.name)
		}
		left[bare(t.name)] = t
	}
	wanted := entries(model)
	left = unwrapped(left, wanted)
	if err := checkFamily(left, model.Transformer); err != nil {
		return nil, err
	}
	var matches []match
	for _, e := range wanted {
		m := match{entry: e}
		for _, name := range []string{bare(e.name), e.tiedName} {
			if t, found := left[name]; found && name != "" {
				m.tensors = append(m.tensors, t)
				delete(left, name)
			}
		}
		if err := m.check(model.Transformer != nil); err != nil {
			return nil, err
		}
		matches = append(matches, m)
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		if !unneeded.MatchString(name) {
			return nil, fmt.Errorf("it holds %q, which this model has no place for; %s", left[name].name, sameModel)
		}
	}
	if heads, err := strconv.Atoi(h.metadata[headsKey]); err == nil && model.Transformer != nil && heads != model.Transformer.Heads {
		return nil, fmt.Errorf("it was saved with heads = %d, and this model has %d; %s", heads, model.Transformer.Heads, sameModel)
	}
	return matches, nil
}

// checkFamily refuses a transformer of another kind or depth than the model, which is nil for a classifier.
func checkFamily(tensors map[string]tensor, model *presets.Transformer) error {
	for _, family := range []string{presets.GPT2, presets.Llama} {
		blocks := map[string]bool{}
		for name := range tensors {
			if rest, found := strings.CutPrefix(name, blockNames[family]); found && (strings.Contains(rest, ".mlp.") || strings.Contains(rest, "attn.")) {
				number, _, _ := strings.Cut(rest, ".")
				blocks[number] = true
			}
		}
		switch {
		case len(blocks) == 0:
		case model == nil:
			return fmt.Errorf("it holds a transformer of the %s family, and this model is a classifier; %s", family, sameModel)
		case family != model.Family:
			return fmt.Errorf("it holds a transformer of the %s family, and this model is of the %s family; %s", family, model.Family, sameModel)
		case len(blocks) != model.Depth:
			return fmt.Errorf("it has a depth of %d, and this model has %d; %s", len(blocks), model.Depth, sameModel)
		}
	}
	return nil
}

func (m match) check(transformer bool) error {
	if len(m.tensors) == 0 && !m.absent {
		remedy := sameModel
		if transformer && m.name == headName {
			remedy = "if its head shares the embedding, set tied = true in the preset"
		} else if transformer && strings.HasSuffix(m.name, ".bias") {
			remedy = "if it has no biases, set bias = false in the preset"
		}
		return fmt.Errorf("it has no %s, which this model needs; %s", m.name, remedy)
	}
	for _, t := range m.tensors {
		if !slices.Equal(t.Shape, m.shape) {
			return m.wrongShape(t.Shape)
		}
		if !isFloat(t.DType) {
			return fmt.Errorf("%s is %v, not F32, F16 or BF16; call .float() on the model before saving it", m.name, t.DType)
		}
	}
	return nil
}

func (e entry) wrongShape(shape []uint64) error {
	name, remedy := bare(e.name), sameModel
	otherRows := len(shape) == 2 && len(e.shape) == 2 && shape[1] == e.shape[1]
	switch {
	case otherRows && (name == "wte.weight" || name == "embed_tokens.weight"):
		return fmt.Errorf("it has a vocabulary of %d, and this model has %d; use the text that it learnt from, or set vocabulary = %d in the preset",
			shape[0], e.shape[0], shape[0])
	case otherRows && name == "wpe.weight":
		return fmt.Errorf("it has a context of %d, and this model has %d; set context = %d in the preset",
			shape[0], e.shape[0], shape[0])
	case strings.HasSuffix(name, "c_attn.weight") && slices.Equal(shape, []uint64{e.shape[1], e.shape[0]}):
		remedy = "that is nanoGPT's layout, so transpose each c_attn, c_proj and c_fc weight to get Hugging Face's"
	}
	return fmt.Errorf("%s has shape %v, and this model needs %v; %s", e.name, shape, e.shape, remedy)
}
