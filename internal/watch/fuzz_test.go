package watch

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"gpubench-tui/internal/test/heap"
)

// FuzzPane checks that any output becomes lines that cannot steer a terminal, in bounded memory, that it
// cannot hide the line after it, and that the shortcut for plain text changes nothing.
func FuzzPane(f *testing.F) {
	for _, seed := range []string{
		" 10%|█  |\r100%|███|\r\n1/9\b\b\b2/9\ta\u202eb", "outer\r\ninner\x1b[A\x1b[1K\x1b[2B\x1b[3C\x1b[D\x1b[E\x1b[F\x1b[9G\x1b[J\x1b[Hnew",
		"\x1b[31;1mred\x1b]52;c;aGk=\a\x1b[?1049h\x1bP1$q\x1b\\\x1b_x\x9c", "caf\xe9\r\n\x9b2K\u009b2K\xf0\x9f\x1b[\xff",
		"\x1b[99999999999999999999Cx\x1b[99999999999999999999A\x1b[" + strings.Repeat("1;", 40) + "K",
	} {
		f.Add([]byte(seed), false)
		f.Add([]byte(seed), true)
	}
	const last = "the last line"
	f.Fuzz(func(t *testing.T, output []byte, nearlyFull bool) {
		outputBytes := len(output)
		if nearlyFull {
			output = append(bytes.Repeat([]byte("\n"), 2*heldLines-3), output...)
		}
		output = append(output, "\r\n\x1b[H"+last...)
		pane, parsed := NewPane(), NewPane()
		// A few bytes can move the cursor to the end of a line, which is then filled, and written to the file.
		heap.Within(t, 1<<20+4*longestLine*outputBytes, func() { _, _ = pane.Write(output) })
		for _, b := range output {
			parsed.parse(b)
		}
		shown, _, total := pane.Lines(math.MaxInt, 3)
		all, err := replayed(pane)
		if want, _ := replayed(parsed); all != want || err != nil {
			t.Fatalf("got %q (%v), and from the parser alone %q", all, err, want)
		}
		lines := strings.Split(strings.TrimSuffix(all, "\n"), "\n")
		if len(lines) != total || !slices.Equal(shown, lines[max(total-3, 0):]) || lines[total-1] != last {
			t.Fatalf("the pane shows %q as the end of %d lines, and replays %q", shown, total, all)
		}
		steers := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
		if !utf8.ValidString(all) || strings.ContainsFunc(all, steers) {
			t.Fatalf("%q is not plain text", all)
		}
		if len(pane.lines) >= 2*heldLines || slices.ContainsFunc(pane.lines, func(line []rune) bool { return len(line) > longestLine }) {
			t.Fatal("the pane holds more than its limits")
		}
	})
}
