// Package remote runs lanes on another machine, through the system's OpenSSH
// client. It starts this same program there, and the two exchange a runner's
// requests and reports as JSON lines. docs/dev/hosts.md describes it.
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
	// Number counts a side's lines over all connections, from 1, and Posted is on its clock.
	// A heartbeat has neither, and says which was the last that it has Heard.
	Number int64         `json:"number,omitzero"`
	Posted time.Duration `json:"posted,omitzero"`
	Heard  int64         `json:"heard,omitzero"`

	// These are in the first line to a host. Resume is the Folder of a runner to rejoin. Without it a new runner starts:
	// Linger is how long it goes on without its console, and Stray is the pid of an earlier runner that must exit first.
	Resume string        `json:"resume,omitzero"`
	Linger time.Duration `json:"linger,omitzero"`
	Stray  int           `json:"stray,omitzero"`
	// Folder comes with the first report of a runner that lingers. Gone answers a Resume that finds nothing.
	Folder string `json:"folder,omitzero"`
	Gone   bool   `json:"gone,omitzero"`
	// Owner, in the first line to a host, stands for the console's history. It is 0 if runs are not kept.
	Owner uint64 `json:"owner,omitzero"`
	// Began goes with each request. It is when the runner's clock did, by the console's.
	Began time.Time `json:"began,omitzero"`
	// Left is the file of a Record that an earlier runner left for that owner. Kept answers that it may go.
	Left   string `json:"left,omitzero"`
	Record []byte `json:"record,omitzero"`
	Kept   string `json:"kept,omitzero"`
	// Quit is the console's last line.
	Quit bool `json:"quit,omitzero"`
}

// encode ends the link with the cause if a line cannot be encoded, since the other side would else wait for it.
func (l line) encode() []byte {
	l.Protocol = protocol
	text, err := json.Marshal(l)
	if err != nil {
		return line{Number: l.Number, Report: &runner.Report{Lost: "a report could not be sent: " + err.Error()}}.encode()
	}
	return append(text, '\n')
}

const (
	beatEvery = time.Second
	// silence is how long either side may go unheard before the connection counts as cut. A host has grace to stop in.
	silence = 10 * time.Second
	grace   = 3 * time.Second

	// The longest messages are a preset's text, and the list of a dataset's bad files.
	maxMessageBytes = 32 << 20
	// Of a longer line that is no message, only the end is kept.
	maxChatterBytes = 16 << 10
)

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
			r.line = append(make([]byte, 0, min(2*len(r.line)+len(piece), maxMessageBytes)), r.line...)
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

// message returns the next line that is one.
func (r *lineReader) message() (line, error) {
	for {
		text, err := r.next()
		if err != nil && !errors.Is(err, errTooLong) {
			err = io.EOF
		}
		if err != nil {
			return line{}, err
		}
		if l, ours, err := parse(text); ours {
			return l, err
		}
	}
}

// parse returns false for text that is not ours.
func parse(text []byte) (line, bool, error) {
	if !bytes.HasPrefix(text, []byte(opening)) {
		return line{}, false, nil
	}
	var l line // only now, since it is on the heap
	err := json.Unmarshal(text, &l)
	if l.Protocol != protocol && (l.Protocol != 0 || err == nil) {
		err = fmt.Errorf("the other side speaks protocol %d, and this side %d; install the same version on both", l.Protocol, protocol)
	} else if err != nil {
		err = fmt.Errorf("a message was damaged (%w); see that no login script prints in the background", err)
	}
	return l, true, err
}
