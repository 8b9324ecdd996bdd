package runner

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"gpubench-tui/engine"
	"gpubench-tui/internal/progress"
	"gpubench-tui/internal/result"
)

// Script is a user's command, to be run and watched so many times.
type Script struct {
	// Command and Dir are bytes, since JSON would change text that is not UTF-8.
	Command  [][]byte         `json:"command"`
	Dir      []byte           `json:"dir,omitzero"`
	Repeat   int              `json:"repeat"`
	Duration time.Duration    `json:"duration,omitzero"`
	Progress progress.Options `json:"progress"`
	// Terminal, unless nil, is the one that it prints to. Otherwise it has two pipes, or one if Joined.
	Terminal *Terminal `json:"terminal,omitzero"`
	Joined   bool      `json:"joined,omitzero"`

	// Watch does the work. Whoever hands the task to a runner sets it, since watching is built on this package.
	Watch func(context.Context, Script, Observer) engine.End `json:"-"`
}

// Terminal describes a pseudo-terminal. Kind is the value of TERM.
type Terminal struct {
	Columns int    `json:"columns"`
	Rows    int    `json:"rows"`
	Kind    string `json:"kind"`
}

// Observer takes what comes of a Script.
type Observer struct {
	// Stdout and Stderr block while the console is far behind.
	Stdout, Stderr io.Writer
	Watched        func(Watched)
	Note           func(string)
	// Closing is closed when the runner is, and then only moments are left.
	Closing <-chan struct{}
}

// Watched is one run of a Script as it stands. Each replaces the one before, until one has Ended.
type Watched struct {
	Run result.Run `json:"run"`
	// Findings are those to show meanwhile.
	Findings   []result.Finding `json:"findings,omitzero"`
	Ended      bool             `json:"ended,omitzero"`
	ExitStatus int              `json:"exit_status,omitzero"`
}

// Output is a piece of what a Script has printed.
type Output struct {
	Stderr bool   `json:"stderr,omitzero"`
	Bytes  []byte `json:"bytes"`
}

const (
	// A script that is outputWindow bytes ahead of its console waits, as it would for a pipe.
	outputWindow = 16 << 20
	// Output is sent when there is outputPiece of it, or after outputDelay.
	outputPiece = 32 << 10
	outputDelay = 50 * time.Millisecond
)

// outlet turns a script's output into reports.
type outlet struct {
	report func(Report)

	mutex sync.Mutex
	room  *sync.Cond
	held  [2][]byte // of stdout and stderr
	// ahead counts the bytes that the console has yet to take.
	ahead  int
	closed bool
}

func newOutlet(report func(Report)) *outlet {
	o := &outlet{report: report}
	o.room = sync.NewCond(&o.mutex)
	return o
}

type outletStream struct {
	*outlet
	index int
}

func (s outletStream) Write(output []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for s.ahead >= outputWindow && !s.closed {
		s.room.Wait()
	}
	if s.closed {
		return 0, io.ErrClosedPipe
	}
	if s.held[0] == nil && s.held[1] == nil {
		time.AfterFunc(outputDelay, s.flush)
	}
	s.ahead, s.held[s.index] = s.ahead+len(output), append(s.held[s.index], output...)
	if len(s.held[s.index]) >= outputPiece {
		s.send()
	}
	return len(output), nil
}

func (o *outlet) flush() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.send()
}

func (o *outlet) send() {
	for i, held := range o.held {
		for piece := range slices.Chunk(held, outputPiece) {
			o.report(Report{Output: &Output{Stderr: i == 1, Bytes: piece}})
		}
		o.held[i] = nil
	}
}

func (o *outlet) taken(bytes int) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.ahead -= bytes
	o.room.Broadcast()
}

// close sends what is held. No report comes after it.
func (o *outlet) close() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.send()
	o.closed = true
	o.room.Broadcast()
}

func (r *runner) watch(ctx context.Context, script Script, output *outlet) engine.End {
	defer output.close()
	return script.Watch(ctx, script, Observer{
		Stdout: outletStream{output, 0}, Stderr: outletStream{output, 1}, Closing: r.ctx.Done(),
		Note: func(note string) { output.report(Report{Note: note}) },
		Watched: func(watched Watched) {
			output.flush()
			output.report(Report{Watched: &watched})
		},
	})
}
