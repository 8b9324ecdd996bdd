package presets

import (
	"fmt"
	"strings"
	"testing"
)

func TestStructurePastALimitIsRefusedBeforeItIsDecoded(t *testing.T) {
	var keys strings.Builder
	for i := range 80_000 {
		fmt.Fprintf(&keys, "k%d=1,", i)
	}
	const deep = `line 1: the key that begins "a.a.a.a.a.a.a.a.a.a." is nested deeper than 16 levels`
	for name, c := range map[string]struct{ text, want string }{
		"dotted key":    {strings.Repeat("a.", 200_000) + "a=1", deep},
		"table header":  {"[" + strings.Repeat("a.", 20_000) + "a]", deep},
		"inline tables": {strings.Repeat("a={", 9000) + strings.Repeat("}", 9000), deep},
		"lists":         {"\na=" + strings.Repeat("[", 9000) + strings.Repeat("]", 9000), `line 2: the key that begins "a.0.0.`},
		"long key":      {strings.Repeat("k", 500_000) + "=[" + strings.Repeat("{},", 10_000) + "]", "is longer than 100 bytes"},
		"many keys":     {strings.ReplaceAll(keys.String(), ",", "\n"), "line 20001: it has more than 20000 keys"},
		"many tables":   {"a=[" + strings.Repeat("{},", 30_000) + "]", "more than 20000 keys, tables and lists"},
		"never closed":  {"\na={" + keys.String(), "line 2: not valid TOML"},
	} {
		_, err := parseWithinBounds(t, c.text)
		if err == nil || !strings.HasPrefix(err.Error(), "my.toml: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}

func TestTheLargestPresetIsWithinTheLimits(t *testing.T) {
	const layer = "[[model.layers]]\ntype='conv'\nfilters=1\nkernel=[1,1]\nstride=[1,1]\npadding=[0,0]\nbias=true\nactivation='relu'\n"
	text := "[model]\ninput=[30000,1,1]\n" + strings.Repeat(layer, maxLayers) + "[data]\nmean=[" + strings.Repeat("0,", 30_000) + "]"
	if _, err := parseWithinBounds(t, text); err != nil {
		t.Error(err)
	}
}
