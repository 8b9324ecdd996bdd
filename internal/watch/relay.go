package watch

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"gpubench-tui/internal/platform"
)

const (
	// pipeBytes is the room in a pipe, and so the most that a program can have left in one.
	pipeBytes = 1 << 20
	// A write that must wake its reader costs the writer several times as much, so a relay
	// rests for restTime once it has caught up, unless it took floodBytes to do so.
	restTime   = 4 * time.Millisecond
	floodBytes = 16 << 10
	// endPoll is how soon a relay sees the end of a program whose descendants keep its output open.
	endPoll = 100 * time.Millisecond
)

// A relay carries one stream of a program's output to where it belongs, unchanged, and copies it to a tap.
type relay struct {
	from *os.File
	to   io.Writer
	tap  io.Writer
	// tail, unless nil, says that the output is already where it belongs, and is only read.
	tail *tail
	// ended is set when the program has. The relay then carries what is left, and closes done.
	ended atomic.Bool
	done  chan struct{}
}

func newRelay(from *os.File, to, tap io.Writer) *relay {
	return &relay{from: from, to: to, tap: tap, done: make(chan struct{})}
}

// standIn returns a relay to a file, and what a program is to write to in its place:
// the file itself if it can be read from behind, a terminal for a terminal, and else a pipe.
func standIn(file *os.File, tap io.Writer) (r *relay, theirs *os.File, err error) {
	if r, theirs = newTail(file, tap); r != nil {
		return r, theirs, nil
	}
	var ours *os.File
	if !term.IsTerminal(file.Fd()) {
		ours, theirs, err = platform.Pipe(pipeBytes)
		return newRelay(ours, file, tap), theirs, err
	}
	if ours, theirs, err = pty.Open(); err != nil {
		return nil, nil, err
	}
	r = newRelay(ours, file, tap)
	r.resize()
	_, err = term.MakeRaw(theirs.Fd()) // the real terminal turns line feeds into line breaks
	return r, theirs, err
}

// resize gives a terminal that stands in the size of the real one.
func (r *relay) resize() {
	if file, ok := r.to.(*os.File); ok {
		_ = pty.InheritSize(file, r.from) // a pipe has none
	}
}

func (r *relay) run() {
	defer close(r.done)
	if r.tail != nil {
		r.tail.follow(r)
		return
	}
	buffer, waiting := make([]byte, 256<<10), []unix.PollFd{{Fd: int32(r.from.Fd()), Events: unix.POLLIN}}
	for patience, carried, left := endPoll, 0, pipeBytes; left > 0; {
		ended := r.ended.Load()
		if ended {
			patience = 0
		}
		ready, err := unix.Poll(waiting, int(patience.Milliseconds()))
		switch {
		case errors.Is(err, unix.EINTR):
		case ready == 0 && ended:
			left = 0
		case ready == 0:
			if carried > 0 && carried < floodBytes {
				time.Sleep(restTime)
			}
			patience, carried = endPoll, 0
		default:
			n, ok := r.carry(buffer)
			if !ok {
				return
			}
			if patience, carried = 0, carried+n; ended {
				left -= n
			}
		}
	}
	r.handOver()
}

// carry is false when the last writer has gone, or the reader, which the program then finds out as it would have alone.
func (r *relay) carry(buffer []byte) (n int, ok bool) {
	n, err := r.from.Read(buffer)
	if err != nil {
		return 0, false
	}
	_, _ = r.tap.Write(buffer[:n])
	if _, err = r.to.Write(buffer[:n]); err != nil {
		_ = r.from.Close()
	}
	return n, err == nil
}

// handOver leaves cat to carry on for descendants that outlive the program, and the watch.
func (r *relay) handOver() {
	if file, ok := r.to.(*os.File); ok {
		cat := exec.Command("cat")
		cat.Stdin, cat.Stdout = r.from, file
		if cat.Start() == nil {
			_ = cat.Process.Release()
		}
	}
}
