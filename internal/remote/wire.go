// Package remote runs lanes on another machine, through the system's OpenSSH
// client. It starts this same program there, and the two exchange a runner's
// requests and reports as JSON lines. docs/hosts.md describes it.
package remote

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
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

	maxLineBytes = 256 << 20
	maxQueued    = 1 << 16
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

// newScanner drops a last line that was cut short.
func newScanner(from io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(from)
	scanner.Buffer(nil, maxLineBytes)
	scanner.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) })
	return scanner
}

// parse returns false for text that is not ours.
func parse(text []byte) (l line, ours bool, err error) {
	at := bytes.Index(text, []byte(opening))
	if at < 0 {
		return line{}, false, nil
	}
	if err = json.Unmarshal(text[at:], &l); l.Protocol != protocol && l.Protocol != 0 {
		err = fmt.Errorf("the other side speaks protocol %d, and this side %d; install the same version on both", l.Protocol, protocol)
	} else if err != nil {
		err = fmt.Errorf("a message was damaged (%w); see that no login script prints in the background", err)
	}
	return l, true, err
}
