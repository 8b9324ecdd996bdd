package cli

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

//go:embed completions
var completionScripts embed.FS

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c completionCommand) Run() error {
	script, err := completionScripts.ReadFile("completions/" + programName + "." + c.Shell)
	if err == nil {
		_, err = stdout.Write(script)
	}
	return err
}

// completeCommand is what those scripts call, with the words up to the cursor.
// Its first line is "files" if the shell should add file names, else "words".
// Each further line is a whole word, perhaps with a tab and a description.
type completeCommand struct {
	Words []string `arg:""`
}

func (c completeCommand) Run(parser *kong.Kong) error {
	_, err := fmt.Fprint(stdout, complete(parser.Model.Node, c.Words))
	return unlessReaderLeft(err)
}

// offer is what may stand at the cursor.
type offer struct {
	choices []choice
	files   bool
}

type choice struct{ word, about string }

func (o offer) String() string {
	lines := []string{"words"}
	if o.files {
		lines[0] = "files"
	}
	for _, c := range o.choices {
		lines = append(lines, strings.TrimSuffix(c.word+"\t"+c.about, "\t"))
	}
	return strings.Join(lines, "\n") + "\n"
}

// complete returns what the last of the words may become.
func complete(root *kong.Node, words []string) offer {
	before, current := words[:len(words)-1], words[len(words)-1]
	at := cursor{command: root.DefaultCmd}
	if len(before) > 0 {
		if i := slices.IndexFunc(root.Children, func(c *kong.Node) bool { return c.Name == before[0] }); i >= 0 {
			at.command, before = root.Children[i], before[1:]
		}
	}
	if at.command.Hidden {
		return offer{}
	}
	for _, typed := range before {
		at.pass(typed)
	}

	offered := at.offer(current)
	namesCommand := len(words) == 1 || len(words) == 2 && words[0] == "help"
	if namesCommand {
		for _, command := range root.Children {
			if !command.Hidden {
				offered.choices = append(offered.choices, choice{command.Name, firstSentence(command.Help)})
			}
		}
	}
	offered.choices = slices.DeleteFunc(offered.choices, func(c choice) bool { return !strings.HasPrefix(c.word, current) })
	if namesCommand && len(offered.choices) > 0 {
		offered.files = false
	}
	return offered
}

// cursor is a place in a command's line. Kong's own parser cannot give it, since it stops at the first fault.
type cursor struct {
	command    *kong.Node
	waiting    *kong.Flag // the flag whose value comes next
	arguments  int
	flagsEnded bool
}

func (c *cursor) pass(typed string) {
	switch {
	case c.waiting != nil:
		c.waiting = nil
	case typed == "--":
		c.flagsEnded = true
	case c.isFlag(typed):
		if flag := c.flag(typed); flag != nil && !flag.IsBool() {
			c.waiting = flag
		}
	default:
		if argument := c.argument(); argument != nil && argument.Passthrough {
			c.flagsEnded = true
		}
		c.arguments++
	}
}

func (c *cursor) offer(current string) offer {
	name, value, hasValue := strings.Cut(current, "=")
	switch argument := c.argument(); {
	case c.waiting != nil:
		return valuesOf(c.waiting.Value, "", current)
	case c.isFlag(current) && hasValue:
		if flag := c.flag(name); flag != nil {
			return valuesOf(flag.Value, name+"=", value)
		}
	case argument != nil && !c.isFlag(current):
		return valuesOf(argument, "", current)
	case !c.flagsEnded:
		var offered offer
		for _, flag := range c.flags() {
			offered.choices = append(offered.choices, choice{"--" + flag.Name, firstSentence(flag.Help)})
		}
		return offered
	}
	return offer{}
}

func (c *cursor) isFlag(typed string) bool { return !c.flagsEnded && strings.HasPrefix(typed, "-") }

func (c *cursor) flags() []*kong.Flag { return slices.Concat(c.command.AllFlags(true)...) }

func (c *cursor) flag(typed string) *kong.Flag {
	for _, flag := range c.flags() {
		if typed == "--"+flag.Name {
			return flag
		}
	}
	return nil
}

// argument returns the argument that comes next, or nil if there are no more.
func (c *cursor) argument() *kong.Value {
	for i, argument := range c.command.Positional {
		if i == c.arguments || argument.IsSlice() {
			return argument
		}
	}
	return nil
}

func firstSentence(help string) string {
	sentence, _, _ := strings.Cut(help+" ", ". ")
	return sentence
}
