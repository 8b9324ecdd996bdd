package results

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	tea "charm.land/bubbletea/v2"

	"gpubench-tui/internal/compare"
	"gpubench-tui/internal/outfile"
	"gpubench-tui/internal/report"
	"gpubench-tui/tui/internal/entry"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/pick"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// ExportHelp describes the key that exports.
const ExportHelp = "Export to a file: HTML with charts, Markdown, CSV, JSON or text"

var endings = []string{".html", ".md", ".csv", ".json", ".txt"}

// exporter asks for a file's name, and writes a comparison there in the format that its ending says.
type exporter struct {
	comparison compare.Comparison
	// name is nil unless one is being asked for.
	name *entry.Text
	// existing is a file that the user has been warned of. problem stands under the name.
	existing, problem string
	wrote             shell.Notice
}

type exportedMsg struct {
	by   *exporter
	path string
	err  error
}

func (e *exporter) open(c compare.Comparison) {
	*e = exporter{comparison: c, name: entry.NewText("gpubench-" + c.Lanes[0].First().ID + endings[0])}
}

func (e *exporter) Keys() keys.Table {
	if e.name == nil {
		return nil
	}
	return append(keys.Table{keys.On("tab", "format", "", keys.Call(e.nextFormat))},
		e.name.Keys(e.write, func() { *e = exporter{} })...)
}

func (e *exporter) nextFormat() {
	name := e.name.Value()
	ending := filepath.Ext(name)
	e.name = entry.NewText(strings.TrimSuffix(name, ending) + pick.Cycle(endings, ending, 1))
}

func (e *exporter) write(name string) tea.Cmd {
	c, replace := e.comparison, name == e.existing
	return func() tea.Msg {
		path, err := filepath.Abs(entry.Expand(name))
		if err == nil {
			err = export(c, path, replace)
		}
		if err != nil {
			path = name
		}
		return exportedMsg{e, path, err}
	}
}

func export(c compare.Comparison, path string, replace bool) error {
	format := report.Formats[report.FormatOf(path)]
	if format == nil {
		return fmt.Errorf("the name must end in one of %s", strings.Join(endings, " "))
	}
	if _, err := os.Lstat(path); err == nil && !replace {
		return fs.ErrExist
	}
	return outfile.Write(path, func(to io.Writer) error {
		_, err := to.Write(format(c))
		return err
	})
}

func (e *exporter) Update(msg tea.Msg) {
	switch done, is := msg.(exportedMsg); {
	case !is || done.by != e:
	case done.err == nil:
		*e = exporter{wrote: shell.NewNotice(theme.Good, "Wrote "+done.path)}
	case errors.Is(done.err, fs.ErrExist):
		e.existing, e.problem = done.path, theme.Warning.Render("That file exists. Press enter again to replace it.")
	default:
		e.problem = theme.Prose(theme.Bad, words.Sentence(done.err.Error()))
	}
}

// part is the question, or else the outcome.
func (e *exporter) part(width int) layout.Part {
	if e.name == nil {
		return layout.Lines(layout.Wrap(width-2, e.wrote.Text()), 3)
	}
	body := layout.Join("\n", e.name.Line(width-4), layout.Wrap(width-4, e.problem))
	panel := layout.Panel{Title: "Export to", Readout: []string{theme.Muted.Render(strings.Join(endings, " "))}, Frame: &theme.Accent}
	return layout.Fixed(layout.Height(body)+2, panel.Around(layout.Text(body)))
}
