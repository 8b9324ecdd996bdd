package cli

import (
	"fmt"
	"slices"

	"github.com/alecthomas/kong"
)

type helpCommand struct {
	Command string `arg:"" optional:"" help:"A command's name."`
	Man     bool   `help:"Print the man page, for man -l -."`
}

func (c helpCommand) Run(parser *kong.Kong) error {
	if c.Man {
		return unlessReaderLeft(writeManPage(stdout, parser.Model))
	}
	args := []string{"--help"}
	if c.Command != "" {
		if !slices.ContainsFunc(parser.Model.Children, func(command *kong.Node) bool { return command.Name == c.Command }) {
			return badInput(fmt.Errorf("there is no command %q; %s help lists them", c.Command, programName))
		}
		args = []string{c.Command, "--help"}
	}
	_, err := parser.Parse(args) // which exits, once the help is written
	return unlessReaderLeft(err)
}

const description = `Trains a real model on the CPU or an NVIDIA GPU, shows it live beside the hardware's readings, and says what holds it back.`
