package cli

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/kballard/go-shellquote"
)

// exampleArguments returns the arguments of each example in a help text, as a shell would pass them.
func exampleArguments(help string) (all [][]string) {
	for line := range strings.Lines(strings.ReplaceAll(help, "\\\n", "")) {
		if arguments, isExample := strings.CutPrefix(line, "  "+programName); isExample {
			arguments, _, _ = strings.Cut(arguments, " > ")
			arguments, _, _ = strings.Cut(arguments, " | ")
			words, _ := shellquote.Split(arguments) // if a quote is left open, the words do not parse
			all = append(all, words)
		}
	}
	return all
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	root := newParser(t.Context()).Model.Node
	for _, command := range append([]*kong.Node{root}, root.Leaves(true)...) {
		all := exampleArguments(command.Detail)
		if len(all) == 0 {
			t.Errorf("%s has no example", command.Name)
		}
		for _, arguments := range all {
			parsed, err := newParser(t.Context()).Parse(arguments)
			if err != nil {
				t.Errorf("%q: %v", arguments, err)
			} else if command != root && parsed.Selected().Name != command.Name {
				t.Errorf("%q, an example of %s, runs %s", arguments, command.Name, parsed.Selected().Name)
			}
		}
	}
}
