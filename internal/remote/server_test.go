package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gpubench-tui/internal/runner"
)

// connect joins a console's outbox to a server until cut is called, which closes the connection or leaves it silent.
func connect(t *testing.T, console *outbox, s *server) (cut func(closes bool)) {
	ctx, cancel := context.WithCancel(t.Context())
	in, out := io.Pipe()
	t.Cleanup(func() { out.Close() })
	go func() { _ = console.carry(ctx, out) }()
	s.talk(newLineReader(in), discarding{})
	return func(closes bool) {
		if cancel(); closes {
			out.Close()
		}
	}
}

type discarding struct{}

func (discarding) Write(text []byte) (int, error) { return len(text), nil }
func (discarding) Close() error                   { return nil }

func TestWhatEndsARunner(t *testing.T) {
	const start, idle = true, false
	for name, test := range map[string]struct {
		linger   time.Duration
		requests bool
		event    string
		after    time.Duration
		cause    error
	}{
		"silence":                 {0, start, "silence", silence, errSilence},
		"a close":                 {0, start, "close", 0, errClosed},
		"silence, after a linger": {time.Minute, start, "silence", time.Minute, errSilence},
		"a close, after a linger": {time.Minute, start, "close", time.Minute, errSilence},
		"a close with no work":    {time.Minute, idle, "close", 0, errClosed},
		"a quit":                  {time.Minute, start, "quit", 0, errClosed},
		"a stop that is ignored":  {time.Minute, start, "stop", silence, errHung},
	} {
		synctest.Test(t, func(t *testing.T) {
			console, s := newOutbox(noRuns), newServer(t.Context(), 0)
			defer close(console.closing)
			defer close(s.reports.closing)
			s.linger = test.linger
			cut := connect(t, console, s)
			if test.requests {
				console.post(line{Request: &runner.Request{Task: 1}})
			}
			if time.Sleep(time.Hour); s.ctx.Err() != nil {
				t.Fatalf("%s: heartbeats did not keep it: %v", name, context.Cause(s.ctx))
			}
			began := time.Now()
			switch test.event {
			case "quit":
				console.post(line{Quit: true})
			case "stop":
				console.post(line{Request: &runner.Request{Task: 1, Stop: true}})
			default:
				cut(test.event == "close")
			}
			<-s.ctx.Done()
			if took := time.Since(began); (took-test.after).Abs() > beatEvery || !errors.Is(context.Cause(s.ctx), test.cause) {
				t.Errorf("%s: it ended after %v, as %v", name, took, context.Cause(s.ctx))
			}
		})
	}
}

// brittle takes so many bytes, and then fails.
type brittle struct {
	bytes.Buffer
	room int
}

func (b *brittle) Write(text []byte) (int, error) {
	if n, _ := b.Buffer.Write(text[:min(len(text), b.room-b.Len())]); n < len(text) {
		return n, io.ErrShortWrite
	}
	return len(text), nil
}

func TestEachLineArrivesOnceWhereverConnectionsAreCut(t *testing.T) {
	const count = 2000
	sender, receiver, random := newOutbox(noRuns), &outbox{}, rand.New(rand.NewPCG(1, 2))
	for task := range count {
		sender.post(line{Report: &runner.Report{Task: task + 1}})
	}
	close(sender.closing)
	var got, repeats int
	for cut := true; cut; {
		connection := &brittle{room: random.IntN(5000)}
		cut = sender.carry(t.Context(), connection) != nil
		for _, l := range messagesIn(t, connection.String()) {
			if !receiver.hear(l) {
				repeats++
			} else if l.Report != nil {
				if got++; l.Report.Task != got {
					t.Fatalf("report %d came in place of %d", l.Report.Task, got)
				}
			}
		}
		sender.hear(line{Heard: receiver.heard.Load() - random.Int64N(10)}) // the last heartbeat was a while ago
	}
	if sender.hear(line{Heard: count}); got != count || repeats == 0 || sender.keptBytes.Load() != 0 {
		t.Errorf("%d arrived, %d came again, and %d bytes are kept", got, repeats, sender.keptBytes.Load())
	}
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	o := &outbox{queue: make(chan line, 2), grown: make(chan struct{})}
	for i := range 100 {
		o.keep(line{Report: &runner.Report{Watched: &runner.Watched{Ended: i == 50, ExitStatus: i}}}, nil)
	}
	o.sealed = make(chan struct{})
	close(o.sealed)
	var sent strings.Builder
	_ = o.carry(t.Context(), &sent)
	var records []int
	for _, l := range messagesIn(t, sent.String())[1:] { // after a heartbeat
		records = append(records, l.Report.Watched.ExitStatus)
	}
	if !slices.Equal(records, []int{0, 50, 51, 99}) {
		t.Errorf("of a script's records, %v were sent; want each run's first and last", records)
	}
	o.keptBytes.Add(maxKeptBytes)
	last := line{Report: &runner.Report{Lost: "too far behind"}}
	if o.post(line{Report: &runner.Report{}}) || !o.post(last) || !o.post(last) || o.post(last) {
		t.Error("a full outbox must take only last words, and never block")
	}
}

func TestOnlyAPrivateFolderIsAttachedTo(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	l, err := newLodging()
	if err != nil {
		t.Fatal(err)
	}
	reports := newOutbox(noRuns)
	reports.post(line{Report: &runner.Report{Lost: "left"}})
	close(reports.closing)
	l.leave(reports)
	fetch := func(folder string) line {
		requests, console := io.Pipe()
		answers, out := io.Pipe()
		done := make(chan struct{})
		go func() {
			defer close(done)
			attach(t.Context(), folder, newLineReader(requests), out)
		}()
		lines := newLineReader(answers)
		answer, _ := lines.message()
		if !answer.Gone {
			answer, _ = lines.message()
			_, _ = console.Write(line{Quit: true}.encode())
		}
		<-done
		return answer
	}
	link := filepath.Join(os.TempDir(), folderPrefix+"link")
	if err := errors.Join(os.Symlink(l.folder, link), os.Chmod(l.folder, 0o755)); err != nil || !fetch(l.folder).Gone {
		t.Errorf("a folder that others may enter was used: %v", err)
	}
	if err := os.Chmod(l.folder, 0o700); err != nil || !fetch(link).Gone || !fetch(os.TempDir()).Gone {
		t.Errorf("a link or another folder was used: %v", err)
	}
	if answer := fetch(l.folder); answer.Report == nil || answer.Report.Lost != "left" || !fetch(l.folder).Gone {
		t.Errorf("got %+v, which must be given once", answer)
	}
}
