package report

import (
	"bytes"
	"fmt"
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
	var out bytes.Buffer
	fmt.Fprintf(&out, "### %s\n", markdownText.Replace(Heading(c)))
	if line := shared(c); line != "" {
		fmt.Fprintf(&out, "\n%s\n", markdownText.Replace(line))
	}
	writeMarkdownTable(&out, Lanes(c))
	writeMarkdownTable(&out, Grid(c))
	writeMarkdownList(&out, conclusions(c))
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
		fmt.Fprintf(out, "- **%s:** %s\n", markdownText.Replace(remark.Title), markdownText.Replace(remark.Text))
	}
}
