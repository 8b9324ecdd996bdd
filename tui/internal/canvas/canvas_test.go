package canvas

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/tui/internal/theme"
)

func TestTextStaysInItsPart(t *testing.T) {
	for text, want := range map[string]string{
		"abcde":      "[abcde]",
		"abcdef":     "[abcd…]",
		"名前です":       "[名前…]",
		"a名前です":      "[a名 …]",
		"e\u0301❤️x": "[e\u0301❤x  ]",
		"\x1b[H":     `[\x1b…]`,
		"a\nb":       `[a\nb ]`,
	} {
		c := New(7, 1, theme.Theme{})
		c.Put(0, 0, theme.Plain.Of("[     ]"))
		c.Inset(1, 0).Put(0, 0, theme.Plain.Of(text))
		if got := c.String(); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestALongTitleGivesWayToTheReadout(t *testing.T) {
	for readout, want := range map[string]string{
		"94%":                "╭ GPU utilization on…─ 94% ╮",
		"":                   "╭ GPU utilization on 10.0.…╮",
		"no figure but text": "╭ GPU utilization on 10.0.…╮",
	} {
		c := New(28, 2, theme.Theme{})
		c.Panel("GPU utilization on 10.0.0.100", theme.Line{theme.Plain.Of(readout)})
		if got, _, _ := strings.Cut(ansi.Strip(c.String()), "\n"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWrapLosesNothing(t *testing.T) {
	var got []string
	for _, line := range Wrap(7, theme.Plain.Of("use a /very/long/path or 名前名前名前")) {
		text := ""
		for _, span := range line {
			text += span.Text
		}
		got = append(got, text)
	}
	if want := []string{"use a /", "very/lo", "ng/path", "or 名前", "名前名", "前"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
