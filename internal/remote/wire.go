// Package remote runs lanes on another machine, through the system's OpenSSH
// client. It starts this same program there, and the two exchange a runner's
// requests and reports as JSON lines. docs/hosts.md describes it.
package remote

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"gpubench-tui/internal/runner"
)

// serveCommand is the hidden command that Serve is behind.
const serveCommand = "remote-lanes"

// protocol changes when an older program would misread a line.
const protocol = 1

// opening is how a line begins. Whatever else is on the stream is a login script's.
const opening = `{"gpubench_protocol":`

// line is one message. With neither request nor report, it only shows that the sender is there.
type line struct {
	Protocol int             `json:"gpubench_protocol"`
	Request  *runner.Request `json:"request,omitzero"`
	Report   *runner.Report  `json:"report,omitzero"`
	// Stray is in the first line to a host: the pid of a runner that must have gone before this one starts.
	Stray int `json:"stray,omitzero"`
}

const (
	beatEvery = time.Second
	// silence is how long either side may go unheard. The host then has grace to stop in.
	silence = 10 * time.Second
	grace   = 3 * time.Second

	// The longest messages are a preset's text, and the list of a dataset's bad files.
	maxMessageBytes = 32 << 20
	// Of a longer line that is no message, only the end is kept.
	maxChatterBytes = 16 << 10
	maxQueued       = 1 << 16
)

// outbox writes lines in order, and a heartbeat when there are none, without holding up whoever posts them.
type outbox struct {
	queue chan line
	// closing asks for what is queued to be written, and closed says that nothing more will be.
	closing, closed chan struct{}
}

func newOutbox(to io.WriteCloser) *outbox {
	o := &outbox{queue: make(chan line, maxQueued), closing: make(chan struct{}), closed: make(chan struct{})}
	go func() {
		defer close(o.closed)
		defer to.Close()
		for encoder := json.NewEncoder(to); ; {
			var next line
			select {
			case next = <-o.queue:
			case <-time.After(beatEvery):
			case <-o.closing:
				if len(o.queue) == 0 {
					return
				}
				continue
			}
			if next.Protocol = protocol; encoder.Encode(next) != nil {
				return // and the other side, hearing nothing, ends the link
			}
		}
	}()
	return o
}

// post returns false if the link is too far behind to take the line.
func (o *outbox) post(l line) bool {
	select {
	case o.queue <- l:
		return true
	default:
		return false
	}
}

var errTooLong = fmt.Errorf("a message is over the limit of %d MiB; see that no login script prints in the background, "+
	"and that the dataset has no huge number of bad files", maxMessageBytes>>20)

// lineReader reads lines in bounded memory, however much a login script prints.
type lineReader struct {
	from *bufio.Reader
	line []byte
}

func newLineReader(from io.Reader) *lineReader {
	return &lineReader{from: bufio.NewReaderSize(from, 64<<10)}
}

// next returns a line, which lasts until the following call: from its opening on if it is a
// message, and else its last maxChatterBytes. A last line that was cut short is dropped.
func (r *lineReader) next() ([]byte, error) {
	r.line = r.line[:0]
	for isMessage := false; ; {
		piece, err := r.from.ReadSlice('\n')
		whole := err == nil
		if !whole && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if len(r.line)+len(piece) > maxMessageBytes {
			return nil, errTooLong
		}
		if len(r.line)+len(piece) > cap(r.line) { // append's smaller steps would leave four times the line as garbage
			r.line = slices.Grow(r.line, max(len(r.line), len(piece)))
		}
		if r.line = append(r.line, piece...); !isMessage {
			start := bytes.Index(r.line, []byte(opening))
			if isMessage = start >= 0; !isMessage {
				start = max(len(r.line)-maxChatterBytes, 0)
			}
			r.line = slices.Delete(r.line, 0, start)
		}
		if whole {
			return bytes.TrimRight(r.line, "\r\n"), nil
		}
	}
}

// parse returns false for text that is not ours.
func parse(text []byte) (l line, ours bool, err error) {
	if !bytes.HasPrefix(text, []byte(opening)) {
		return line{}, false, nil
	}
	if err = json.Unmarshal(text, &l); l.Protocol != protocol && (l.Protocol != 0 || err == nil) {
		err = fmt.Errorf("the other side speaks protocol %d, and this side %d; install the same version on both", l.Protocol, protocol)
	} else if err != nil {
		err = fmt.Errorf("a message was damaged (%w); see that no login script prints in the background", err)
	}
	return l, true, err
}
