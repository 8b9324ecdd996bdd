package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"gpubench-tui/internal/awake"
	"gpubench-tui/internal/result"
	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/text"
)

// link is the console's side of a runner on a host. It outlasts a connection if the runner lingers.
type link struct {
	client   atomic.Pointer[client]
	requests *outbox
	report   func(runner.Report)
	keep     func(result.Run) error
	// began is when the runner's clock did, by ours.
	began time.Time

	// connect reaches a new process of the program on the host. Folder is empty unless the runner lingers.
	connect func(context.Context) (*client, error)
	linger  time.Duration
	folder  string
	// wanted ends when a new connection is of no more use.
	wanted context.Context
	giveUp context.CancelFunc

	// stopping is set once a stop has been asked for. The user is then waiting, so a silence ends the link sooner.
	stopping atomic.Bool
	closing  atomic.Bool
	quitting sync.Once
	received chan struct{}
}

// cut is the error of a connection that has failed, whatever has become of the runner.
type cut struct{ error }

var errGone = errors.New("the program on the host has gone, as when it is killed for want of memory or the machine restarts")

// open starts the runner, and returns once it has reported its identity.
func (l *link) open(c *client, stray int) error {
	l.requests, l.received = newOutbox(noRuns), make(chan struct{})
	l.wanted, l.giveUp = context.WithCancel(context.Background())
	l.use(c, line{Stray: stray, Linger: l.linger, Owner: l.owner()})
	first, err := l.next(patience)
	if err == nil && first.Identity == nil {
		err = errors.New(cmp.Or(first.Lost, "its first report does not say what it is"))
	}
	if err != nil {
		l.quit(0)
		return fmt.Errorf("the program did not start on the host: %w", err)
	}
	c.said.take()
	l.report(first)
	go l.receive()
	return nil
}

// use makes a connection the link's own.
func (l *link) use(c *client, first line) {
	l.client.Store(c)
	dismiss := func() {}
	if l.linger > 0 {
		dismiss = quitIfKilled(c.stdin)
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer c.stdin.Close()
		if _, err := c.stdin.Write(first.encode()); err == nil {
			_ = l.requests.carry(ctx, c.stdin) // the next read finds a failure
		}
	}()
	go func() {
		<-c.exited
		cancel()
		dismiss()
	}()
}

// quitIfKilled leaves a shell to tell the host when this process has died, since the host cannot tell that from a cut.
func quitIfKilled(host io.Writer) (dismiss func()) {
	shell := exec.Command("/bin/sh", "-c", `read -r _; printf '\n%s' "$0"`, string(line{Quit: true}.encode()))
	shell.Stdout, shell.SysProcAttr = host, &syscall.SysProcAttr{Setsid: true}
	if _, err := shell.StdinPipe(); err != nil || shell.Start() != nil {
		return func() {} // the host then stops after its linger
	}
	return func() {
		_ = shell.Process.Kill()
		_ = shell.Wait()
	}
}

func (l *link) receive() {
	defer close(l.received)
	for {
		next, err := l.next(silence)
		if _, isCut := errors.AsType[cut](err); isCut {
			if l.client.Load().stop(0); l.folder != "" {
				if err = l.reconnect(err); err == nil {
					continue
				}
			}
		}
		if err != nil {
			next.Lost = err.Error()
		}
		if l.tell(next); next.Lost != "" {
			l.quit(grace)
			return
		}
	}
}

func (l *link) tell(report runner.Report) {
	if !l.closing.Load() {
		l.report(report)
	}
}

// reconnect tries for as long as the runner may linger, not counting time for which this machine sleeps or this process is stopped.
func (l *link) reconnect(cause error) error {
	defer awake.Track()()
	began, linger := awake.Now(), text.Seconds(max(l.linger, silence).Seconds())
	l.tell(runner.Report{Note: fmt.Sprintf("%v. The host goes on for up to %s, and is being called again.", cause, linger)})
	for pause := time.Second; l.wanted.Err() == nil; pause = min(2*pause, 8*time.Second) {
		last := awake.Since(began) > max(l.linger, silence)
		err := l.resume()
		switch {
		case err == nil:
			l.tell(runner.Report{Note: fmt.Sprintf("connected again after %s.", text.Seconds(awake.Since(began).Seconds()))})
			return nil
		case errors.Is(err, errGone):
			return fmt.Errorf("%w; before that, %w", err, cause)
		case last && l.wanted.Err() == nil:
			return fmt.Errorf("%w, and was not regained in %s: %w", cause, linger, err)
		}
		select {
		case <-time.After(pause):
		case <-l.wanted.Done():
		}
	}
	return fmt.Errorf("%w, so the host could not be told to stop; it does by itself within %s", cause, linger)
}

func (l *link) resume() error {
	c, err := l.connect(l.wanted)
	if err != nil {
		return err
	}
	defer context.AfterFunc(l.wanted, func() { c.stop(0) })()
	l.use(c, line{Resume: l.folder})
	first, err := l.message(patience) // a heartbeat, unless the runner has gone
	if first.Gone {
		err = errGone
	}
	if err != nil {
		c.stop(0)
	}
	return err
}

// next returns the next report, unless the host goes unheard for so long.
func (l *link) next(patience time.Duration) (runner.Report, error) {
	for {
		message, err := l.message(patience)
		if err != nil {
			return runner.Report{}, err
		}
		switch {
		case !l.requests.hear(message):
			continue
		case message.Left != "" && l.keep != nil:
			return runner.Report{Note: l.keepLeft(message)}, nil
		case message.Report == nil:
			continue
		}
		if l.began.IsZero() {
			l.began, l.folder = time.Now().Round(0).Add(-message.Posted), message.Folder
		}
		message.Report.Made = l.began.Add(message.Posted)
		return *message.Report, nil
	}
}

func (l *link) message(patience time.Duration) (line, error) {
	if l.stopping.Load() {
		patience = grace
	}
	c := l.client.Load()
	for c.allow(patience); ; {
		text, err := c.read()
		switch {
		case errors.Is(err, errQuiet):
			return line{}, cut{errors.New("the connection was lost (the host stopped answering)")}
		case errors.Is(err, errTooLong):
			return line{}, err
		case err != nil:
			return line{}, cut{c.whyClosed()}
		}
		if message, ours, err := parse(text); ours {
			return message, err
		}
	}
}

func (l *link) Send(request runner.Request) {
	l.requests.post(line{Request: &request, Began: l.began}) // a link that is so far behind is about to be lost
	if request.Stop && !l.stopping.Swap(true) {
		l.client.Load().allow(grace)
		time.AfterFunc(silence, l.giveUp)
	}
}

// quit tells the runner that nothing more is wanted of it, and gives ssh so long to pass that on.
func (l *link) quit(patience time.Duration) {
	l.quitting.Do(func() {
		l.requests.post(line{Quit: true})
		close(l.requests.closing)
	})
	l.giveUp()
	l.client.Load().stop(patience)
}

func (l *link) Close() {
	l.closing.Store(true)
	l.quit(grace)
	<-l.received
}
