package cli

import (
	"fmt"
	"os"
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

// statusLine shows on stderr what is going on: on a terminal in one line that
// is rewritten, and anywhere else in plain lines, a few seconds apart.
type statusLine struct {
	lastPlain time.Time
	drawn     bool
}

func newStatusLine() *statusLine { return &statusLine{lastPlain: time.Now()} }

// show prints news for good, and then the status, which may be empty.
func (l *statusLine) show(news []string, status string) {
	var out strings.Builder
	if l.drawn {
		out.WriteString("\r" + ansi.EraseLineRight)
	}
	for _, line := range news {
		out.WriteString(text.Safe(line) + "\n")
	}
	width, _, err := term.GetSize(os.Stderr.Fd())
	l.drawn = status != "" && err == nil && width > 0 && os.Getenv("TERM") != "dumb"
	if l.drawn {
		out.WriteString(ansi.Truncate(text.Safe(status), width-1, ""))
	} else if status != "" && time.Since(l.lastPlain) >= plainEvery {
		out.WriteString(text.Safe(status) + "\n")
		l.lastPlain = time.Now()
	}
	fmt.Fprint(os.Stderr, out.String())
}
