package report

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gpubench-tui/internal/compare"
)

// markdownText turns what Markdown, its HTML, or a blog's templates would act on into plain characters.
var markdownText = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "#", `\#`,
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "~", "&#126;", "$", "&#36;", "{", "&#123;", "://", "&#58;//",
)

// asMarkdown is ready to paste into a post or an issue.
func asMarkdown(c compare.Comparison) []byte {
	if c.OfChecks() {
		return checksAsMarkdown(c)
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "### %s\n", markdownText.Replace(Heading(c)))
	if line := outcome(c); line != "" {
		fmt.Fprintf(&out, "\n**%s**\n", markdownText.Replace(line))
	}
	if line := thingToTry(c); line != "" {
		fmt.Fprintf(&out, "\n%s\n", markdownAdvice(line))
	}
	if line := shared(c); line != "" {
		fmt.Fprintf(&out, "\n%s\n", markdownText.Replace(line))
	}
	writeMarkdownTable(&out, ranking(c))
	writeMarkdownTable(&out, Lanes(c))
	writeMarkdownTable(&out, Grid(c))
	writeMarkdownList(&out, conclusions(c))
	for _, gpus := range gpuTables(c) {
		fmt.Fprintf(&out, "\n#### %s\n", markdownText.Replace(gpus.Title))
		writeMarkdownTable(&out, gpus.marked())
		for _, remark := range gpus.Remarks {
			fmt.Fprintf(&out, "\n**%s**\n", markdownText.Replace(remark.Title+" "+remark.Text))
		}
	}
	for _, passage := range Passages(c) {
		writeMarkdownPassage(&out, passage)
	}
	if machines := machines(c); len(machines) > 0 {
		out.WriteString("\n#### Machines\n")
		writeMarkdownList(&out, machines)
	}
	return out.Bytes()
}

func writeMarkdownTable(out *bytes.Buffer, table Table) {
	if len(table.Rows) == 0 {
		return
	}
	out.WriteString("\n")
	for i, row := range slices.Concat([][]string{table.Header}, table.Rows) {
		for _, cell := range row {
			fmt.Fprintf(out, "| %s ", markdownText.Replace(cell))
		}
		out.WriteString("|\n")
		if i == 0 {
			out.WriteString("|:--|" + strings.Repeat("--:|", len(row)-1) + "\n")
		}
	}
}

func writeMarkdownList(out *bytes.Buffer, remarks []Remark) {
	if len(remarks) > 0 {
		out.WriteString("\n")
	}
	for _, remark := range remarks {
		evidence, remedy := splitAdvice(remark.Text)
		fmt.Fprintf(out, "- **%s:** %s\n", markdownText.Replace(remark.Title), markdownText.Replace(evidence)+phrase(" %s", markdownAdvice(remedy)))
	}
}

// plainCode means nothing to Markdown, HTML or templates, even if its backticks are not honoured.
var plainCode = regexp.MustCompile(`^[\w ,.:=/+-]+$`)

// markdownAdvice keeps the backticks of plain commands and flags.
func markdownAdvice(advice string) string {
	var out strings.Builder
	for _, span := range codeSpans(advice) {
		switch {
		case !span.Code:
			out.WriteString(markdownText.Replace(span.Text))
		case plainCode.MatchString(span.Text) && !strings.Contains(span.Text, "://"):
			out.WriteString("`" + span.Text + "`")
		default:
			out.WriteString(markdownText.Replace("`" + span.Text + "`"))
		}
	}
	return out.String()
}
