package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"gpubench-tui/internal/text"
)

const (
	redrawEvery = 250 * time.Millisecond
	plainEvery  = 5 * time.Second
)

// statusLines shows on stderr what is going on: on a terminal in lines that
// are rewritten, and anywhere else in plain lines, a few seconds apart.
type statusLines struct {
	lastPlain time.Time
	drawn     int
}

func newStatusLines() *statusLines { return &statusLines{lastPlain: time.Now()} }

// show prints news for good, and then the status.
func (l *statusLines) show(news []string, status ...string) {
	var out strings.Builder
	if l.drawn > 0 {
		out.WriteString("\r" + strings.Repeat(ansi.CUU1, l.drawn-1) + ansi.EraseScreenBelow)
	}
	l.drawn = 0
	width, height, err := term.GetSize(os.Stderr.Fd())
	rewritable := err == nil && width > 0 && os.Getenv("TERM") != "dumb"
	if !rewritable && len(status) > 0 && time.Since(l.lastPlain) >= plainEvery {
		news, l.lastPlain = slices.Concat(news, status), time.Now()
	}
	for _, line := range news {
		out.WriteString(text.Safe(line) + "\n")
	}
	for rewritable && l.drawn < min(len(status), max(height-1, 1)) {
		if l.drawn > 0 {
			out.WriteString("\n")
		}
		out.WriteString(ansi.Truncate(text.Safe(status[l.drawn]), width-1, "..."))
		l.drawn++
	}
	fmt.Fprint(os.Stderr, out.String())
}
