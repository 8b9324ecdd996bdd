package results

import (
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/result"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

var initials = strings.NewReplacer("cpu", "CPU", "gpu", "GPU", "cudnn", "cuDNN", "cublaslt", "cuBLASLt")

// Findings has a paragraph for each finding and warning of a run under way.
func Findings(run result.Run) (paragraphs []string) {
	add := func(style lipgloss.Style, findings []result.Finding) {
		for _, f := range findings {
			heading := strings.TrimSuffix(words.Sentence(initials.Replace(f.Kind)), ".") + ": "
			paragraphs = append(paragraphs, style.Bold(true).Render(heading)+theme.Prose(theme.Plain, f.Why+" ")+theme.Prose(theme.Muted, f.Next))
		}
	}
	add(theme.Plain, run.Findings)
	add(theme.Warning, run.Warnings)
	return paragraphs
}
