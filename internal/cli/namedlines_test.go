package cli

import (
	"strings"
	"testing"
)

func TestNamedLinesKeepTheLastFormOfEach(t *testing.T) {
	const output = "one\r\n\n\r 1%\r50%\r99%\r\nlast"
	for size := 1; size <= len(output); size++ {
		var got strings.Builder
		lines := newNamedLines("vm", &got)
		for rest := output; rest != ""; rest = rest[min(size, len(rest)):] {
			_, _ = lines.Write([]byte(rest[:min(size, len(rest))]))
		}
		if lines.finish(); got.String() != "vm | one\nvm | \nvm | 99%\nvm | last\n" {
			t.Errorf("in pieces of %d: %q", size, &got)
		}
	}
	lines := newNamedLines("vm", &strings.Builder{})
	for range 1000 {
		_, _ = lines.Write(make([]byte, 1000))
	}
	if len(lines.line) > 64<<10 {
		t.Errorf("it holds %d bytes of an endless line", len(lines.line))
	}
}
