package screentest

import (
	"errors"
	"fmt"
	"image/color"
	"regexp"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/adrg/xdg"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"gpubench-tui/tui/internal/shell"
	"gpubench-tui/tui/internal/theme"
)

// UseEmptyHome keeps a test from the real history and remembered choices.
func UseEmptyHome(tb testing.TB) {
	tb.Cleanup(xdg.Reload)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"} {
		tb.Setenv(name, tb.TempDir())
	}
	xdg.Reload()
}

var namedKeys = map[string]rune{
	"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "space": tea.KeySpace, "backspace": tea.KeyBackspace,
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "home": tea.KeyHome, "end": tea.KeyEnd,
}

// Key is the press of a key, by its name or its text.
func Key(name string) tea.KeyPressMsg {
	if code, named := namedKeys[name]; named {
		return tea.KeyPressMsg{Code: code}
	}
	return tea.KeyPressMsg{Code: []rune(name)[0], Text: name}
}

// Use draws for a terminal until the test ends.
func Use(tb testing.TB, terminal theme.Terminal) {
	tb.Cleanup(func() { theme.Use(theme.Terminal{}) })
	theme.Use(terminal)
}

// Press presses keys, and drops their commands.
func Press(root *shell.Model, keys ...string) {
	for _, key := range keys {
		root.Update(Key(key))
	}
}

func styledFrame(root *shell.Model, width, height int) string {
	root.Update(tea.WindowSizeMsg{Width: width, Height: height})
	return root.View().Content
}

// Frame is the text on a terminal of a size.
func Frame(root *shell.Model, width, height int) string {
	return ansi.Strip(styledFrame(root, width, height))
}

// Expect checks that a frame matches all the patterns.
func Expect(t *testing.T, frame string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(frame) {
			t.Errorf("no %s in:\n%s", pattern, frame)
		}
	}
}

// Fits checks that a frame of any size is exactly that, with no control character and whole panels. In ASCII it must have nothing else.
func Fits(t *rapid.T, root *shell.Model) {
	terminal := theme.Terminal{Colors: colorprofile.TrueColor, Background: color.Black}
	width, height := rapid.IntRange(40, 300).Draw(t, "width"), rapid.IntRange(12, 80).Draw(t, "height")
	if rapid.Bool().Draw(t, "small") {
		terminal, width, height = theme.Terminal{ASCII: true}, rapid.IntRange(1, 90).Draw(t, "width"), rapid.IntRange(1, 30).Draw(t, "height")
	}
	theme.Use(terminal)
	defer theme.Use(theme.Terminal{})
	frame := styledFrame(root, width, height)
	rows, err := grid(frame, width, height)
	if err == nil {
		err = checkPanels(rows)
	}
	if terminal.ASCII && strings.ContainsFunc(frame, func(r rune) bool { return r > unicode.MaxASCII }) {
		err = errors.New("it is not ASCII")
	}
	if err != nil {
		t.Fatalf("at %dx%d: %v\n%s", width, height, err, ansi.Strip(frame))
	}
}

// grid gives each cell of a frame a rune, and says what is wrong with its size or its characters.
func grid(frame string, width, height int) ([][]rune, error) {
	var rows [][]rune
	for line := range strings.SplitSeq(styles.ReplaceAllString(frame, ""), "\n") {
		if strings.ContainsFunc(line, unicode.IsControl) || ansi.StringWidthWc(line) != width || ansi.StringWidth(line) > width {
			return nil, fmt.Errorf("row %d is not %d columns of text: %q", len(rows), width, line)
		}
		var row []rune
		for _, r := range line {
			row = append(row, []rune{r, r}[:ansi.StringWidthWc(string(r))]...)
		}
		rows = append(rows, row)
	}
	if len(rows) != height {
		return nil, fmt.Errorf("there are %d rows", len(rows))
	}
	return rows, nil
}

var styles = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// checkPanels follows every frame round, and finds no corner inside it or left over.
func checkPanels(rows [][]rune) error {
	corners, owner := 0, map[[2]int]bool{}
	for top, row := range rows {
		for left, glyph := range row {
			if strings.ContainsRune("╮╰╯", glyph) {
				corners--
			}
			if glyph != '╭' {
				continue
			}
			corners += 3
			right, bottom := left+1, top+1
			for right < len(row) && row[right] != '╮' {
				right++
			}
			for right < len(row) && bottom < len(rows) && rows[bottom][left] == '│' && rows[bottom][right] == '│' {
				bottom++
			}
			if right == len(row) || bottom == len(rows) || rows[bottom][left] != '╰' || rows[bottom][right] != '╯' {
				return fmt.Errorf("the panel at %d,%d is broken", left, top)
			}
			for y := top; y <= bottom; y++ {
				for x := left; x <= right; x++ {
					if owner[[2]int{x, y}] {
						return fmt.Errorf("two panels share %d,%d", x, y)
					}
					owner[[2]int{x, y}] = true
				}
			}
		}
	}
	if corners != 0 {
		return fmt.Errorf("%d corners belong to no panel", -corners)
	}
	return nil
}
