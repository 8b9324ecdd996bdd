package report

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/text"
)

// Passage is what a model generated, after its prompt. All of it is safe to print, and its Text keeps its line breaks.
type Passage struct{ Title, Note, Text string }

// Passages has those of the lanes that were given a prompt or weights. Any other's is noise or tokens' numbers, and only in the record.
func Passages(c compare.Comparison) (all []Passage) {
	var groups text.Groups
	trained := map[string]bool{}
	for _, lane := range c.Lanes {
		if run := lane.First(); run.Text != nil && !run.Probe && (run.Prompt != "" || run.Config.Load != "" && run.Data.Characters) {
			groups.Add(run.Prompt+*run.Text, lane.Letter)
			trained[lane.Letter] = run.Config.Load != ""
		}
	}
	for _, group := range groups {
		passage := Passage{Title: "Generated text", Text: text.SafeLines(group.Key)}
		if len(c.Lanes) > 1 {
			passage.Title += " of " + text.List(group.Members, 8)
		}
		if !trained[group.Members[0]] {
			passage.Note = "The weights are random, so this is noise. Train with `--save FILE`, and then generate with `--load FILE`."
		}
		all = append(all, passage)
	}
	return all
}

// passage leaves the text's lines as they are, so that it can be copied.
func (l Look) passage(p Passage) string {
	return join("\n", l.strong.Render(p.Title), strings.Join(wrap(l.Code(p.Note), lineWidth), "\n")) + "\n\n" + p.Text
}

// writeMarkdownPassage quotes the text. A fenced block would not keep it from a blog's templates.
func writeMarkdownPassage(out *bytes.Buffer, p Passage) {
	fmt.Fprintf(out, "\n#### %s\n%s\n", p.Title, phrase("\n%s\n", markdownAdvice(p.Note)))
	for line := range strings.SplitSeq(p.Text, "\n") {
		first := ""
		if line != "" && line[0] <= unicode.MaxASCII && !unicode.IsLetter(rune(line[0])) { // which could begin a list, a rule or code
			first, line = fmt.Sprintf("&#%d;", line[0]), line[1:]
		}
		fmt.Fprintf(out, "> %s%s  \n", first, markdownText.Replace(line))
	}
}
