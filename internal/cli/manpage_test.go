package cli

import (
	"strings"
	"testing"
)

func TestTheManPageHasEveryCommandAndFlag(t *testing.T) {
	program := newParser(t.Context()).Model
	var page strings.Builder
	if err := writeManPage(&page, program); err != nil {
		t.Fatal(err)
	}
	sections := strings.Split(page.String(), "\n.SS ")[1:]
	for _, command := range program.Children {
		if command.Hidden {
			continue
		}
		if len(sections) == 0 || !strings.HasPrefix(sections[0], roff(command.Name)) || !strings.Contains(sections[0], roff(command.Detail)) {
			t.Fatalf("%s lacks a section, or its examples", command.Name)
		}
		for _, flag := range command.Flags {
			if listed := strings.Contains(sections[0], roff(flag.String())+"\\fR\n"+roff(flag.Help)); listed == flag.Hidden {
				t.Errorf("%s --%s: listed is %v", command.Name, flag.Name, listed)
			}
		}
		sections = sections[1:]
	}
	if len(sections) > 0 {
		t.Errorf("a hidden command is listed: %s", sections[0])
	}
}

func TestRoffKeepsTextAsText(t *testing.T) {
	if got, want := roff(".so 5% --a \\\n'b~"), "\\&.so 5% \\-\\-a \\e\n\\&\\(aqb\\(ti"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
