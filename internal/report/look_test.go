package report

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
)

func TestBackticksBecomeStylingOnlyInAdvice(t *testing.T) {
	runs := fullRuns(2)
	runs[0].Name, runs[1].SamplesPerSecond = "`id`", new(1.0)
	runs[0].Findings = []result.Finding{{Kind: "input-bound", Why: "It waited.", Next: "Try `--workers 8`, or `<b>`."}}
	runs[0].Warnings[0].Next = "A lone ` stays."
	c := compare.Of(runs)
	says(t, Text(c), "(input-bound): Try `--workers 8`, or `<b>`.")
	says(t, Styled.Text(c), "Try \x1b[1;36m--workers\x1b[m \x1b[1;36m8\x1b[m, or", "A (`id`)", "A lone ` stays.")
	says(t, asHTML(c), "Try <code>--workers 8</code>, or <code>&lt;b&gt;</code>.", "A (`id`)")
	says(t, asMarkdown(c), "Try `--workers 8`, or \\`&lt;b&gt;\\`.", "A (\\`id\\`)")
}

func TestStylingMovesNothing(t *testing.T) {
	for _, runs := range [][]result.Run{{eightGPUs("東京", 2)}, append(fullRuns(11), eightGPUs("東京", 2)), hostile("a\x1b[2J")} {
		c := compare.Of(runs)
		plain, styled := string(Text(c)), string(Styled.Text(c))
		if ansi.Strip(styled) != plain || styled == plain || strings.Contains(plain, " \n") {
			t.Errorf("plain:\n%s\nstyled:\n%s", plain, styled)
		}
	}
}
