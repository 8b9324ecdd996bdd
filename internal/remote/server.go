package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"gpubench-tui/internal/runner"
	"gpubench-tui/internal/text"
)

var (
	errClosed  = errors.New("the console has closed the connection")
	errSilence = errors.New("it had heard nothing from the console")
	errBacklog = errors.New("the console is too far behind this run's reports")
	errHung    = fmt.Errorf("its job had not obeyed a stop within %.0f s; see with nvidia-smi whether a GPU there has hung", silence.Seconds())
)

// server is a runner's side of a link, over one connection after another.
type server struct {
	ctx      context.Context
	end      context.CancelCauseFunc
	reports  *outbox
	requests chan runner.Request
	// quit ends when the console has said that it wants nothing more.
	quit     context.Context
	markQuit context.CancelFunc
	// lodging is nil unless the runner is to linger.
	lodging *lodging
	linger  time.Duration
	left    *leftRuns

	mutex sync.Mutex
	// lingers is set with the first request, since until then there is nothing to go on with.
	lingers bool
	unheard *time.Timer
	// hangUp ends the latest connection, and written is closed when nothing more will be written to it.
	hangUp  context.CancelFunc
	written chan struct{}
}

func newServer(ctx context.Context, owner uint64) *server {
	left := &leftRuns{owner: owner}
	s := &server{reports: newOutbox(left.record), left: left, requests: make(chan runner.Request, maxQueued), hangUp: func() {}}
	s.ctx, s.end = context.WithCancelCause(ctx)
	s.quit, s.markQuit = context.WithCancel(context.Background())
	s.unheard = time.AfterFunc(silence, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.end(fmt.Errorf("%w for %s", errSilence, text.Seconds(s.patience().Seconds())))
	})
	return s
}

// patience is how long the console may go unheard.
func (s *server) patience() time.Duration {
	if s.lingers {
		return max(s.linger, silence)
	}
	return silence
}

// lodge lets later connections find this runner.
func (s *server) lodge(linger time.Duration) (err error) {
	if s.lodging, err = newLodging(); err != nil {
		return err
	}
	s.linger = linger
	signal.Reset(syscall.SIGHUP) // which some servers send at a cut. Were it ignored, scripts would inherit that
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	go func() {
		for {
			connection, err := s.lodging.Accept()
			if err != nil {
				return
			}
			s.talk(newLineReader(connection), connection)
		}
	}()
	return nil
}

// talk makes a connection take the place of the one before.
func (s *server) talk(console *lineReader, out io.WriteCloser) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.hangUp()
	ctx, hangUp := context.WithCancel(context.Background())
	written := make(chan struct{})
	s.hangUp, s.written = hangUp, written
	context.AfterFunc(ctx, func() { out.Close() })
	go func() {
		defer close(written)
		_ = s.reports.carry(ctx, out) // the console, hearing nothing, ends the connection
	}()
	go func() {
		for s.hear(console.message()) {
		}
	}()
}

// hear takes in what was read from a connection, and says whether to read on.
func (s *server) hear(l line, err error) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch closed := errors.Is(err, io.EOF); {
	case closed && s.lingers:
		return false
	case closed || l.Quit:
		s.markQuit()
		s.end(errClosed)
		return false
	case err != nil:
		s.end(err)
		return !errors.Is(err, errTooLong) // a Quit may follow
	}
	isNew := s.reports.hear(l)
	if isNew && l.Kept != "" {
		s.left.remove(l.Kept)
	}
	if isNew && l.Request != nil {
		if s.linger > 0 {
			s.left.expect(*l.Request, l.Began)
		}
		if s.lingers = s.linger > 0; l.Request.Stop { // after which the console only waits for the End, and quits
			time.AfterFunc(silence, func() { s.end(errHung) })
		}
		select {
		case s.requests <- *l.Request:
		default:
			s.end(errBacklog)
		}
	}
	s.unheard.Reset(s.patience())
	return true
}

// run obeys the console until the end. Trouble is why the runner cannot linger, if it was to.
func (s *server) run(stray int, trouble error) {
	report := runner.Thinned(func(report runner.Report) {
		l := line{Report: &report}
		if report.Identity != nil && s.lodging != nil {
			l.Folder = s.lodging.folder
		}
		if s.ctx.Err() == nil && !s.reports.post(l) {
			s.end(errBacklog)
			fmt.Fprintln(os.Stderr, errBacklog) // since the queue may have no room for the cause
		}
	})
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		link := open(s.ctx, stray, report)
		defer link.Close()
		if trouble != nil {
			report(runner.Report{Note: fmt.Sprintf("it cannot linger (%v), so a cut connection stops it; set TMPDIR there to a short path that can be written.", trouble)})
		}
		s.left.offer(s.reports)
		s.obey(link)
	}()

	<-s.ctx.Done()
	s.reports.post(line{Report: &runner.Report{Lost: "the program on the host was stopped: " + context.Cause(s.ctx).Error()}})
	close(s.reports.closing)
	s.mutex.Lock()
	lingers, delivered := s.lingers, (<-chan struct{})(s.written)
	s.mutex.Unlock()
	if lingers {
		delivered = s.quit.Done()
	}
	deadline, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	for _, done := range []<-chan struct{}{stopped, delivered} {
		select {
		case <-done:
		case <-deadline.Done():
		}
	}
	if lingers && s.quit.Err() == nil {
		s.left.store(s.lodging.folder, s.reports.unheardRuns())
		s.lodging.leave(s.reports)
	} else if s.lodging != nil {
		s.lodging.vacate()
	}
}

func (s *server) obey(link runner.Link) {
	for {
		select {
		case request := <-s.requests:
			if start := request.Start; start != nil {
				if expandHome(start); start.Script != nil {
					start.Script.Watch = watchAsAfterLogin
				}
			}
			link.Send(request)
		case <-s.ctx.Done():
			return
		}
	}
}
