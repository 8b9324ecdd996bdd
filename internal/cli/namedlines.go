package cli

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"gpubench-tui/internal/text"
)

// namedLines writes whole lines, each after a host's name. Of one that is drawn again and again, as a progress bar is, it keeps the last form.
type namedLines struct {
	to     io.Writer
	prefix string

	mutex sync.Mutex
	line  []byte
}

func newNamedLines(name string, to io.Writer) *namedLines {
	return &namedLines{to: to, prefix: text.Safe(name) + " | "}
}

func (n *namedLines) Write(output []byte) (int, error) {
	const longestLine = 64 << 10
	n.mutex.Lock()
	defer n.mutex.Unlock()
	var lines []byte
	for piece := range bytes.Lines(output) {
		n.line = append(n.line, piece...)
		content := bytes.TrimRight(n.line, "\r\n")
		start := bytes.LastIndexByte(content, '\r') + 1
		if piece[len(piece)-1] == '\n' || len(n.line)-start > longestLine {
			lines = fmt.Appendf(lines, "%s%s\n", n.prefix, content[start:])
			n.line = n.line[:0]
		} else {
			n.line = append(n.line[:0], n.line[start:]...)
		}
	}
	if lines == nil {
		return len(output), nil
	}
	_, err := n.to.Write(lines)
	return len(output), err
}

// finish ends a last line that has no line break, unless a reader that takes nothing holds up a write.
func (n *namedLines) finish() {
	if !n.mutex.TryLock() {
		return
	}
	unfinished := len(n.line) > 0
	n.mutex.Unlock()
	if unfinished {
		_, _ = n.Write([]byte("\n")) // the reader may have left
	}
}
