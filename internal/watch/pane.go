package watch

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"

	"gpubench-tui/internal/text"
)

const (
	// A pane holds at least heldLines in memory, and older ones in a file.
	heldLines = 2000
	// A longer line is broken.
	longestLine = 2000
	tabStop     = 8
)

// Pane is a program's output as plain lines. It acts on what progress bars use,
// which is carriage returns, backspaces, cursor movement and erasing, and drops
// every other escape sequence. Any goroutine may use it.
type Pane struct {
	mutex       sync.Mutex
	parser      *ansi.Parser
	lines       [][]rune // past its length lie the buffers of earlier lines, for reuse
	row, column int

	archive  *os.File
	archived int // lines, whether or not the file took them
	lost     error
}

// NewPane returns an empty one.
func NewPane() *Pane {
	p := &Pane{parser: ansi.NewParser(), lines: [][]rune{nil}}
	p.parser.SetHandler(ansi.Handler{Print: p.print, Execute: p.control, HandleCsi: p.sequence})
	return p
}

// Write never fails.
func (p *Pane) Write(output []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, b := range output {
		if isPlain(rune(b)) && p.parser.State() == parser.GroundState { // nearly all, and the program waits for us
			p.print(rune(b))
		} else {
			p.parse(b)
		}
	}
	return len(output), nil
}

func isPlain(r rune) bool { return r >= ' ' && r <= '~' }

func (p *Pane) parse(b byte) {
	if endsLine := b == '\r' || b == '\n'; endsLine && p.parser.State() != parser.GroundState {
		p.parser.Reset() // a stray byte can open a sequence that would swallow all that follows
	}
	p.parser.Advance(b)
}

func (p *Pane) print(r rune) {
	if p.column >= longestLine {
		p.column = 0
		p.lineFeed()
	}
	line := &p.lines[p.row]
	for len(*line) <= p.column {
		*line = append(*line, ' ')
	}
	(*line)[p.column] = r
	p.column++
}

func (p *Pane) control(code byte) {
	switch code {
	case '\n':
		p.lineFeed()
	case '\r':
		p.column = 0
	case '\b':
		p.column = max(p.column-1, 0)
	case '\t':
		p.column = min(p.column+tabStop-p.column%tabStop, longestLine)
	}
}

func (p *Pane) sequence(command ansi.Cmd, params ansi.Params) {
	first, _, _ := params.Param(0, 0)
	by, line := min(max(first, 1), longestLine), p.lines[p.row]
	switch command { // one with a prefix or an intermediate byte is none of these
	case 'A':
		p.row -= by
	case 'B':
		p.row += by
	case 'C':
		p.column += by
	case 'D':
		p.column -= by
	case 'E':
		p.row, p.column = p.row+by, 0
	case 'F':
		p.row, p.column = p.row-by, 0
	case 'G':
		p.column = by - 1
	case 'H': // a program that redraws its screen gets a fresh line, so that nothing is lost
		if p.row, p.column = len(p.lines)-1, 0; len(p.lines[p.row]) > 0 {
			p.lineFeed()
		}
	case 'J':
		if first == 0 {
			p.lines = append(p.lines[:p.row], line[:min(p.column, len(line))])
		}
	case 'K':
		p.lines[p.row] = erase(line, p.column, first)
	}
	p.row, p.column = min(max(p.row, 0), len(p.lines)-1), min(max(p.column, 0), longestLine)
}

func erase(line []rune, column, part int) []rune {
	const toEnd, toStart = 0, 1
	switch part {
	case toEnd:
		return line[:min(column, len(line))]
	case toStart:
		for i := range min(column+1, len(line)) {
			line[i] = ' '
		}
		return line
	}
	return line[:0]
}

func (p *Pane) lineFeed() {
	if p.row++; p.row < len(p.lines) {
		return
	}
	p.lines = slices.Grow(p.lines, 1)[:p.row+1]
	if p.lines[p.row] = p.lines[p.row][:0]; len(p.lines) < 2*heldLines {
		return
	}
	if p.archive == nil && p.lost == nil {
		if p.archive, p.lost = os.CreateTemp("", "gpubench-tui-output"); p.lost == nil {
			p.lost = os.Remove(p.archive.Name()) // it lasts while it is open
		}
	}
	if p.lost == nil {
		p.lost = writeLines(p.archive, p.lines[:heldLines])
	}
	for i := range heldLines {
		p.lines[i], p.lines[heldLines+i] = p.lines[heldLines+i], p.lines[i]
	}
	p.lines, p.row, p.archived = p.lines[:heldLines], p.row-heldLines, p.archived+heldLines
}

func trimmed(line []rune) []rune {
	for len(line) > 0 && line[len(line)-1] == ' ' {
		line = line[:len(line)-1]
	}
	return line
}

// appendLine appends a line as text that cannot steer a terminal.
func appendLine(to []byte, line []rune) []byte {
	line = trimmed(line)
	for i, r := range line {
		if !isPlain(r) {
			return append(to, text.Safe(string(line[i:]))...)
		}
		to = append(to, byte(r))
	}
	return to
}

func writeLines(to io.Writer, lines [][]rune) error {
	out := bufio.NewWriterSize(to, 64<<10)
	for _, line := range lines {
		_, _ = out.Write(append(appendLine(out.AvailableBuffer(), line), '\n')) // it keeps the first error for Flush
	}
	return out.Flush()
}

// filled leaves out the blank lines at the end.
func (p *Pane) filled() [][]rune {
	end := len(p.lines)
	for end > 0 && len(trimmed(p.lines[end-1])) == 0 {
		end--
	}
	return p.lines[:end]
}

// Lines returns up to count lines, as near as it can to those before the one
// numbered end, with the number that they do end before and that of all lines.
func (p *Pane) Lines(end, count int) (lines []string, ended, total int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	held := p.filled()
	last := min(max(end-p.archived, count), len(held))
	for _, line := range held[max(last-count, 0):last] {
		lines = append(lines, string(appendLine(nil, line)))
	}
	return lines, p.archived + last, p.archived + len(held)
}

// Replay writes all the output, once, when the program has ended.
func (p *Pane) Replay(to io.Writer) (err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.archive != nil {
		defer p.archive.Close()
		_, err = io.Copy(to, io.NewSectionReader(p.archive, 0, math.MaxInt64))
	}
	if p.lost != nil {
		err = fmt.Errorf("some of the program's earlier output could not be kept: %w; set TMPDIR to a folder with room", p.lost)
	}
	return cmp.Or(writeLines(to, p.filled()), err)
}
