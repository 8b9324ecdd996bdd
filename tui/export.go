package tui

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
	"gpubench-tui/tui/internal/canvas"
	"gpubench-tui/tui/internal/entry"
	"gpubench-tui/tui/internal/keys"
	"gpubench-tui/tui/internal/theme"
)

const exportHelp = "Export to a file: HTML with charts, Markdown, CSV, JSON or text"

var endings = []string{".html", ".md", ".csv", ".json", ".txt"}

// exporter asks for a file's name, and writes a comparison there in the format that its ending says.
type exporter struct {
	comparison compare.Comparison
	// name is nil unless one is being asked for.
	name *entry.Text
	// existing is a file that the user has been warned of.
	existing string
	outcome  notice
}

type exportedMsg struct {
	by   *exporter
	path string
	err  error
}

func (e *exporter) open(c compare.Comparison) {
	*e = exporter{comparison: c, name: entry.NewText("gpubench-" + c.Lanes[0].First().ID + endings[0])}
}

func (e *exporter) keys() keys.Table {
	if e.name == nil {
		return nil
	}
	return append(keys.Table{{Keys: "tab", Hint: "format", Do: keys.Call(e.nextFormat)}},
		e.name.Keys(e.write, func() { *e = exporter{} })...)
}

func (e *exporter) nextFormat() {
	name := e.name.String()
	ending := filepath.Ext(name)
	e.name = entry.NewText(strings.TrimSuffix(name, ending) + cycle(endings, ending, 1))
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

func (e *exporter) update(msg tea.Msg) {
	switch msg := msg.(type) {
	case tickMsg:
		if e.name == nil {
			e.outcome.age()
		}
	case tea.PasteMsg:
		if e.name != nil {
			e.name.Insert(msg.Content)
		}
	case exportedMsg:
		switch {
		case msg.by != e:
		case msg.err == nil:
			*e = exporter{outcome: newNotice(theme.Good, "Wrote "+msg.path)}
		case errors.Is(msg.err, fs.ErrExist):
			e.existing, e.outcome = msg.path, newNotice(theme.Warning, "That file exists. Press enter again to replace it.")
		default:
			e.outcome = newNotice(theme.Bad, sentence(msg.err.Error()))
		}
	}
}

// draw takes the rows that it needs off the bottom of the canvas.
func (e *exporter) draw(c *canvas.Canvas) {
	if e.name == nil {
		lines := canvas.Wrap(c.Width-2, e.outcome.line...)
		c.CutBottom(len(lines)).Inset(1, 0).Lines(lines)
		return
	}
	lines := append([]theme.Line{e.name.Line(c.Width - 4)}, canvas.Wrap(c.Width-4, e.outcome.line...)...)
	hint := theme.Line{theme.Muted.Of(strings.Join(endings, " "))}
	c.CutBottom(len(lines)+2).StyledPanel(theme.Accent, "Export to", hint).Inset(1, 0).Lines(lines)
}
