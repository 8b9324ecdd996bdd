package layout

import (
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"gpubench-tui/tui/internal/theme"
)

func TestTextStaysInItsPart(t *testing.T) {
	for text, want := range map[string]string{
		"abcde":      "[abcde]",
		"abcdef":     "[abcd…]",
		"名前です":       "[名前…]",
		"a名前です":      "[a名… ]",
		"e\u0301❤️x": "[e\u0301❤x  ]",
		"\x1b[H":     `[\x1b…]`,
		"a\nb":       `[a\nb ]`,
	} {
		if got := Columns(Fixed(1, Text("[")), Share(1, Text(theme.Plain.Render(text))), Fixed(1, Text("]")))(7, 1); got != want {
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
		if got, _, _ := strings.Cut(ansi.Strip(Box("GPU utilization on 10.0.0.100", Text(""), readout)(28, 2)), "\n"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWrapKeepsFlagsWholeAndLosesNothing(t *testing.T) {
	if got := Wrap(12, "use --no-history"); got != "use\n--no-history" {
		t.Errorf("got %q", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		text, width := rapid.StringMatching(`([a-c名/-]{1,12} ){1,9}`).Draw(t, "text"), rapid.IntRange(2, 20).Draw(t, "width")
		got := ansi.Strip(Wrap(width, theme.Strong.Render(text)))
		if strings.Join(strings.Fields(got), "") != strings.ReplaceAll(text, " ", "") || lipgloss.Width(got) > width {
			t.Fatalf("got %q", got)
		}
	})
}

func TestBackticksBecomeStyling(t *testing.T) {
	want := "try " + theme.Accent.Render("--batch 8") + " or a lone `"
	if got := theme.Prose(theme.Plain, "try `--batch 8` or a lone `"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheShortCutMeasuresAsLipGlossDoes(t *testing.T) {
	for r := rune(' '); r < 0x3000; r++ {
		if line := theme.Accent.Render("m" + string(r)); lineWidth(line) != lipgloss.Width(line) {
			t.Errorf("%q is %d wide, not %d", line, lipgloss.Width(line), lineWidth(line))
		}
	}
}
