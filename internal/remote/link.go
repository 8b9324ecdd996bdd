package remote

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"gpubench-tui/internal/runner"
)

// link is the console's side of a connection to a runner.
type link struct {
	*client
	requests *outbox
	// stopping is set once a stop has been asked for. The user is then waiting, so a silence ends the link sooner.
	stopping atomic.Bool
	closing  atomic.Bool
	received chan struct{}
}

func openLink(c *client, stray int, report func(runner.Report)) (runner.Link, error) {
	l := &link{client: c, requests: newOutbox(c.stdin), received: make(chan struct{})}
	l.requests.post(line{Stray: stray})
	first, err := l.next(patience)
	if err == nil && first.Identity == nil {
		err = errors.New(cmp.Or(first.Lost, "its first report does not say what it is"))
	}
	if err != nil {
		close(l.requests.closing)
		c.stop(0)
		return nil, fmt.Errorf("the program did not start on the host: %w", err)
	}
	c.said.take()
	report(first)
	go l.receive(report)
	return l, nil
}

func (l *link) receive(report func(runner.Report)) {
	defer close(l.received)
	for {
		next, err := l.next(silence)
		if err != nil {
			l.stop(0)
			next.Lost = err.Error()
		}
		if !l.closing.Load() {
			report(next)
		}
		if next.Lost != "" {
			return
		}
	}
}

// next returns the next report, unless the host goes unheard for so long.
func (l *link) next(patience time.Duration) (runner.Report, error) {
	for heard := true; ; {
		if l.stopping.Load() {
			patience = grace
		}
		if heard {
			l.allow(patience)
		}
		text, err := l.read()
		switch {
		case errors.Is(err, errQuiet):
			return runner.Report{}, errors.New("the connection was lost (the host stopped answering)")
		case errors.Is(err, errTooLong):
			return runner.Report{}, err
		case err != nil:
			return runner.Report{}, l.whyClosed()
		}
		var message line
		if message, heard, err = parse(text); err != nil {
			return runner.Report{}, err
		}
		if message.Report != nil {
			return *message.Report, nil
		}
	}
}

func (l *link) Send(request runner.Request) {
	l.requests.post(line{Request: &request}) // a link that is so far behind is about to be lost
	if request.Stop && !l.stopping.Swap(true) {
		l.allow(grace)
	}
}

func (l *link) Close() {
	l.closing.Store(true)
	close(l.requests.closing)
	l.stop(grace)
	<-l.received
}
