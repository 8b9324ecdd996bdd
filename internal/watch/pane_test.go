package watch

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"gpubench-tui/internal/test/heap"
)

func replayed(p *Pane) (string, error) {
	var out strings.Builder
	err := p.Replay(&out)
	return out.String(), err
}

func TestPaneFollowsProgressBars(t *testing.T) {
	for output, want := range map[string]string{
		"a\r\n\r\nb":                           "a\n\nb\n",
		" 10%|#  |\r100%|###|\r\n":             "100%|###|\n",
		"1/9\b\b\b2/9":                         "2/9\n",
		"long line\rab\x1b[K":                  "ab\n",
		"outer 1\r\ninner\x1b[A\router 2\r\n":  "outer 2\ninner\n",
		"one\r\ntwo\r\x1b[2K\x1b[1A\x1b[2Knew": "new\n",
		"a\tb é 日本":                            "a       b é 日本\n",
		"old\x1b[2J\x1b[Hnew":                  "old\nnew\n",
		"caf\xe9\r\nb\x9d\r\nc\x1bP\r\nd":      "caf\nb\nc\nd\n",
		"one\r\ntwo\x1b[A\x1b[J\r\nx":          "one\nx\n",
		"a\u202eb":                             `a\u202eb` + "\n",
		"\x1b[31mred\x1b[0m\x1b]52;c;aGk=\a\x1b[?1049h\x1b[?2K\a": "red\n",
	} {
		p := NewPane()
		for i := range len(output) { // a read may end anywhere
			_, _ = io.WriteString(p, output[i:i+1])
		}
		if got, err := replayed(p); got != want || err != nil {
			t.Errorf("%q became %q (%v), want %q", output, got, err, want)
		}
	}
}

func TestPaneKeepsLongOutputOutOfMemory(t *testing.T) {
	const count = 5 * heldLines
	fill := func() (*Pane, string) {
		p, all := NewPane(), new(strings.Builder)
		for i := range count {
			fmt.Fprint(p, i, "\r\n")
			fmt.Fprintln(all, i)
		}
		return p, all.String()
	}
	p, want := fill()
	lines, ended, total := p.Lines(math.MaxInt, 2)
	if fmt.Sprint(lines) != "[9998 9999]" || ended != count || total != count || len(p.lines) > 2*heldLines {
		t.Errorf("the tail is %v, to %d of %d, with %d held", lines, ended, total, len(p.lines))
	}
	if lines, _, _ = p.Lines(0, 1); fmt.Sprint(lines) != "[8000]" {
		t.Errorf("the oldest line held is %v", lines)
	}
	if got, err := replayed(p); got != want || err != nil {
		t.Errorf("%d of %d bytes came back: %v", len(got), len(want), err)
	}

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	p, _ = fill()
	if got, err := replayed(p); !strings.HasSuffix(got, "9999\n") || err == nil {
		t.Errorf("with nowhere to keep it, the error is %v", err)
	}
}

var trainingLog = bytes.Repeat([]byte("epoch 1 step 123456 loss 0.123456 accuracy 0.987654 learning rate 0.001\r\n"), 2*heldLines)

// A program's print waits for the pane, so what the pane spends on a line is taken from the program.
func TestPaneAllocatesNothingForALine(t *testing.T) {
	p := NewPane()
	_, _ = p.Write(trainingLog)
	_, _ = p.Write(trainingLog)
	heap.Within(t, len(trainingLog), func() { _, _ = p.Write(trainingLog) }) // a rune takes four bytes
	if err := p.Replay(io.Discard); err != nil {
		t.Error(err)
	}
}

// BenchmarkPane takes in 200,000 lines, and replays them.
func BenchmarkPane(b *testing.B) {
	for b.Loop() {
		p := NewPane()
		for range 200_000 / (2 * heldLines) {
			_, _ = p.Write(trainingLog)
		}
		if err := p.Replay(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}
