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
	// existing is a file that the user has been warned of.
	existing string
	outcome  shell.Notice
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
	switch msg := msg.(type) {
	case shell.Tick:
		if e.name == nil {
			e.outcome.Age()
		}
	case exportedMsg:
		switch {
		case msg.by != e:
		case msg.err == nil:
			*e = exporter{outcome: shell.NewNotice(theme.Good, "Wrote "+msg.path)}
		case errors.Is(msg.err, fs.ErrExist):
			e.existing, e.outcome = msg.path, shell.NewNotice(theme.Warning, "That file exists. Press enter again to replace it.")
		default:
			e.outcome = shell.NewNotice(theme.Bad, words.Sentence(msg.err.Error()))
		}
	}
}

// part is the question, or else the outcome.
func (e *exporter) part(width int) layout.Part {
	if e.name == nil {
		return layout.Lines(layout.Wrap(width-2, e.outcome.Text), 3)
	}
	body := layout.Join("\n", e.name.Line(width-4), layout.Wrap(width-4, e.outcome.Text))
	panel := layout.Panel{Title: "Export to", Readout: []string{theme.Muted.Render(strings.Join(endings, " "))}, Frame: &theme.Accent}
	return layout.Fixed(layout.Height(body)+2, panel.Around(layout.Text(body)))
}
