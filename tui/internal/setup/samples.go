package setup

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"gpubench-tui/engine"
	"gpubench-tui/internal/text"
	"gpubench-tui/tui/internal/chart"
	"gpubench-tui/tui/internal/layout"
	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
	"gpubench-tui/tui/internal/words"
)

// samples is the panel of the data, as the job would see it.
func (s *Screen) samples(width, height int) string {
	data, reading := s.data, shell.Spinner()+theme.Muted.Render("reading…")
	message := func(words string) string { return layout.Box("Samples", layout.Message(words))(width, height) }
	switch {
	case data == nil && s.cancelInspect != nil:
		return message(reading)
	case s.plan.dataOnHosts():
		return message(theme.Muted.Render("Each host reads its own copy of the data, at this path."))
	case data == nil:
		return message(theme.Muted.Render("none to show"))
	case data.NotFetched && s.values.remote():
		return message(theme.Muted.Render("Each host that lacks " + data.Source + " will download it, and keep it for next time."))
	case data.NotFetched:
		return message(theme.Muted.Render(data.Source + " will be downloaded when the run starts, and kept for next time."))
	}
	count := func(n int, of string) string { return theme.Strong.Render(text.Count(n)) + theme.Muted.Render(of) }
	readout := []string{count(data.TrainSamples, " training"), count(data.TestSamples, " test"), count(len(data.Classes), " classes")}
	if data.Vocabulary > 0 { // the notes count the tokens
		readout = []string{theme.Muted.Render("vocabulary ") + count(data.Vocabulary, "")}
	}
	if s.cancelInspect != nil {
		readout = []string{reading}
	}
	all := slices.Clone(data.Notes)
	if data.Understood != "" && (data.Vocabulary > 0 || !slices.Contains(engine.Datasets(), data.Source)) {
		all = slices.Insert(all, 0, "Read as "+data.Understood+".")
	}
	if data.ComputeOnly {
		all = append(all, "Random samples: they measure compute alone, and accuracy means nothing.")
	}
	notes := layout.Wrap(width-4, theme.Prose(theme.Muted, strings.Join(all, "\n")))
	body := layout.Text(notes)
	if rows := layout.Height(notes); rows <= height/2-1 {
		body = layout.Rows(layout.Share(1, s.examples), layout.Fixed(rows, body))
	} else if data.Characters {
		body = s.examples
	}
	return layout.Box("Samples of "+words.ShortPath(data.Source), body, readout...)(width, height)
}

// gallery is the examples as they were last rendered, since that takes a style for each pixel.
type gallery struct {
	data          *engine.Inspection
	width, height int
	terminal      theme.Terminal
	block         string
}

func (s *Screen) examples(width, height int) string {
	wanted := gallery{s.data, width, height, theme.Current, s.gallery.block}
	if wanted != s.gallery {
		wanted.block = lipgloss.Place(width, height, lipgloss.Center, lipgloss.Center, pictures(s.data.Examples, width, height))
		if s.data.Excerpt != "" {
			wanted.block = layout.Wrap(width, theme.Lines(theme.Plain, s.data.Excerpt))
		}
		s.gallery = wanted
	}
	return s.gallery.block
}

// pictures has as many as fit, each above its class and at no more than a pixel to half a cell.
func pictures(examples []engine.Example, width, height int) string {
	const gap, leastRows, mostRows = 1, 3, 18
	if len(examples) == 0 || height <= leastRows {
		return ""
	}
	size := examples[0].Image.Bounds().Size()
	rows := min(height-1, (size.Y+1)/2, mostRows)
	if half := height/2 - 1; half < rows && 2*half >= size.Y*3/5 { // two rows of them, a little smaller
		rows = half
	}
	columns := min(max(2*rows*size.X/size.Y, min(size.X, 8)), width)
	across := max((width+gap)/(columns+gap), 1)
	var shelves []string
	for shelf := range slices.Chunk(examples[:min(len(examples), across*(height/(rows+1)))], across) {
		var cards []string
		for _, example := range shelf {
			class := ansi.Truncate(theme.Muted.Render(example.Class), columns, "…")
			cards = append(cards, " ", lipgloss.JoinVertical(lipgloss.Center, chart.Picture(example.Image, columns, rows), class))
		}
		shelves = append(shelves, lipgloss.JoinHorizontal(lipgloss.Top, cards[1:]...))
	}
	return lipgloss.JoinVertical(lipgloss.Left, shelves...)
}
