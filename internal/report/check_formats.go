package report

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/text"
)

// checked is one machine's part of a report.
type checked struct {
	Title, Verdict string
	Problems       []Remark
	Sections       []CheckSection
}

func checkedMachines(c compare.Comparison, fold bool) (all []checked) {
	for _, lane := range c.Lanes {
		run := lane.First()
		when := ""
		if !run.Started.IsZero() {
			when = run.Started.UTC().Format("2006-01-02 15:04 UTC")
		}
		title := run.Name
		if len(c.Lanes) > 1 {
			title = lane.Title()
		}
		all = append(all, checked{
			Title: text.Safe(join(", ", title, when, phrase("check %s", run.ID))), Verdict: CheckVerdict(run),
			Problems: CheckProblems(run), Sections: CheckSections(run, fold),
		})
	}
	return all
}

func notesOf(c compare.Comparison) (lines remarks) {
	for _, note := range c.Notes {
		lines.add("Note", note.Text)
	}
	return lines
}

// checks ends with a line for each machine's verdict, which is not wrapped, so that tail finds it whole.
func (l Look) checks(c compare.Comparison) []byte {
	machines := checkedMachines(c, true)
	sections := []string{styled(l.strong, wrapSentences(outcome(c), lineWidth))}
	if len(machines) == 1 {
		m := machines[0]
		sections = append(sections, styled(l.strong, wrap(m.Title, lineWidth)), l.checkItems(m.Sections), l.remarks(m.Problems, l.wrapAdvice), l.Code(m.Verdict))
		return []byte(join("\n\n", sections...) + "\n")
	}
	sections = append(sections, l.blocks(CheckTable(c))...)
	var verdicts []string
	for i, m := range machines {
		if len(m.Problems) > 0 {
			sections = append(sections, styled(l.strong, wrap(m.Title, lineWidth))+"\n"+l.remarks(m.Problems, l.wrapAdvice))
		}
		verdicts = append(verdicts, l.strong.Render(text.Safe(c.Lanes[i].Title())+":")+" "+l.Code(m.Verdict))
	}
	return []byte(join("\n\n", append(sections, l.remarks(notesOf(c), wrap), strings.Join(verdicts, "\n"))...) + "\n")
}

// checkItems lays all the sections out in the same columns. A skipped item has its reason in place of its figures.
func (l Look) checkItems(sections []CheckSection) string {
	const statusWidth, itemWidth, figureWidth = 10, 16, 15
	line := func(status, item, figures string, words string) string {
		head := lipgloss.PlaceHorizontal(statusWidth, lipgloss.Left, status) + lipgloss.PlaceHorizontal(itemWidth, lipgloss.Left, item) + figures + "  "
		rest := wrap(words, lineWidth-lipgloss.Width(head))
		return strings.TrimRight(head+strings.Join(rest, "\n"+strings.Repeat(" ", lipgloss.Width(head))), " ")
	}
	figures := func(measured, expected string) string {
		return lipgloss.PlaceHorizontal(figureWidth, lipgloss.Right, measured) + lipgloss.PlaceHorizontal(figureWidth, lipgloss.Right, expected)
	}
	var blocks []string
	for _, section := range sections {
		lines := []string{styled(l.strong, wrap(section.Title, lineWidth))}
		if len(blocks) == 0 {
			lines = append(lines, l.title.Render(line("Status", "Item", figures("Measured", "Expected"), "From")))
		}
		for _, row := range section.Rows {
			status := l.status(row.Status).Render(string(row.Status))
			if row.Measured == "" && row.Status != result.Fail {
				evidence, _ := splitAdvice(row.Why)
				lines = append(lines, line(status, row.Item, "", l.Code(evidence)))
			} else {
				lines = append(lines, line(status, row.Item, figures(row.Measured, row.Expected), row.Basis))
			}
		}
		blocks = append(blocks, strings.Join(lines, "\n"))
	}
	return strings.Join(blocks, "\n\n")
}

func (l Look) status(status result.CheckStatus) lipgloss.Style {
	return map[result.CheckStatus]lipgloss.Style{result.OK: l.good, result.Warn: l.doubtful, result.Fail: l.odd, result.Skipped: l.title}[status]
}

// checksAsMarkdown has all that a provider would ask for: the time, each GPU's UUID, the driver, and every figure with its source.
func checksAsMarkdown(c compare.Comparison) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "### Machine check\n\n**%s**\n", markdownText.Replace(outcome(c)))
	if len(c.Lanes) > 1 {
		writeMarkdownTable(&out, CheckTable(c))
		writeMarkdownList(&out, notesOf(c))
	}
	for _, m := range checkedMachines(c, false) {
		fmt.Fprintf(&out, "\n#### %s\n", markdownText.Replace(m.Title))
		writeMarkdownList(&out, m.Problems)
		for _, section := range m.Sections {
			fmt.Fprintf(&out, "\n**%s**\n\n| Status | Item | Measured | Expected | From | Detail |\n|:--|:--|--:|--:|:--|:--|\n", markdownText.Replace(section.Title))
			for _, row := range section.Rows {
				evidence, _ := splitAdvice(row.Why)
				status := markdownText.Replace(string(row.Status))
				if row.Status == result.Fail || row.Status == result.Warn {
					status = "**" + status + "**"
				}
				fmt.Fprintf(&out, "| %s | %s | %s | %s | %s | %s |\n", status, markdownText.Replace(row.Item), markdownText.Replace(row.Measured),
					markdownText.Replace(row.Expected), markdownText.Replace(join(": ", row.Basis, row.Source)), markdownAdvice(evidence))
			}
		}
	}
	out.WriteString("\n#### Machines\n")
	writeMarkdownList(&out, machines(c))
	return out.Bytes()
}

// checksAsCSV has a row for each item.
func checksAsCSV(c compare.Comparison) []byte {
	rows := [][]string{strings.Fields("lane id machine passed item gpu value unit expected basis status method why next")}
	for _, lane := range c.Lanes {
		run := lane.First()
		for _, item := range run.Checks {
			var gpu *float64
			if item.GPU != nil {
				gpu = new(float64(*item.GPU))
			}
			var row []string
			for _, value := range []any{
				lane.Letter, run.ID, run.Name, run.HasPassed(), item.Name, gpu, item.Value, item.Unit, item.Expected,
				item.Basis, string(item.Status), item.Method, item.Why, item.Next,
			} {
				row = append(row, csvCell(value))
			}
			rows = append(rows, row)
		}
	}
	var out bytes.Buffer
	_ = csv.NewWriter(&out).WriteAll(rows) // a Buffer takes everything
	return out.Bytes()
}
