package series

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpubench-tui/presets"
)

var (
	sensor = presets.Series{Window: 160, Horizon: 15, HighColumn: 6, LowColumn: 7, ValueColumn: 8, Move: 100, Setback: 50}
	short  = presets.Series{Window: 4, Horizon: 3, HighColumn: 1, LowColumn: 2, ValueColumn: 3, Move: 100, Setback: 50}
)

// grid is a file's cells. Its methods return changed copies.
type grid [][]string

// room has a header and 40 rows.
func room() grid {
	g := grid{{"heat", "light", "gas", "state"}}
	for i := range 40 {
		g = append(g, []string{fmt.Sprint(20 + float64(i*7%16)/8), fmt.Sprint(i * 379 % 2000), fmt.Sprint(-i * i % 11), fmt.Sprint(i / 3 % 2)})
	}
	return g
}

func (g grid) mapRows(change func(i int, row []string) []string) grid {
	changed := make(grid, len(g))
	for i, row := range g {
		changed[i] = change(i, slices.Clone(row))
	}
	return changed
}

// mapColumn changes a column's cells below the header.
func (g grid) mapColumn(column int, change func(i int, cell string) string) grid {
	return g.mapRows(func(i int, row []string) []string {
		if i > 0 {
			row[column] = change(i, row[column])
		}
		return row
	})
}

func (g grid) set(line, column int, cell string) grid {
	changed := g.mapRows(func(_ int, row []string) []string { return row })
	changed[line-1][column-1] = cell
	return changed
}

// prepend adds a first column, whose cells are a format filled with the row's number.
func (g grid) prepend(name, format string) grid {
	return g.mapRows(func(i int, row []string) []string {
		return slices.Insert(row, 0, fmt.Sprintf(format, i))
	}).set(1, 1, name)
}

// thousands puts a mark into the lights of 1000 and more.
func (g grid) thousands(format string) grid {
	return g.mapColumn(1, func(_ int, cell string) string {
		if len(cell) < 4 {
			return cell
		}
		return fmt.Sprintf(format, cell[:1], cell[1:])
	})
}

func (g grid) decimalCommas() grid {
	return g.mapColumn(0, func(_ int, cell string) string { return strings.Replace(cell, ".", ",", 1) })
}

func (g grid) join(separator string) string {
	var text strings.Builder
	for _, row := range g {
		text.WriteString(strings.Join(row, separator) + "\n")
	}
	return text.String()
}

func (g grid) csv() string { return g.join(",") }

func write(tb testing.TB, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "room.csv")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		tb.Fatal(err)
	}
	return path
}

func read(t *testing.T, text, label string) (*Series, error) {
	return Read(t.Context(), write(t, text), Options{Config: short, LabelColumn: label})
}

func mustRead(t *testing.T, text, label string) *Series {
	t.Helper()
	s, err := read(t, text, label)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("want %q, got %v", want, err)
	}
}

func sameContent(a, b *Series) bool {
	return slices.Equal(a.Values, b.Values) && slices.Equal(a.Classes, b.Classes) &&
		slices.Equal(a.Train.Labels, b.Train.Labels) && slices.Equal(a.Test.Labels, b.Test.Labels)
}
