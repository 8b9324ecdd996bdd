package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"gpubench-tui/engine"
	"gpubench-tui/internal/home"
	"gpubench-tui/internal/runner"
	"gpubench-tui/monitor"
)

var (
	errClosed  = errors.New("the console has closed the connection")
	errSilence = fmt.Errorf("it had heard nothing from the console for %.0f s", silence.Seconds())
	errBacklog = errors.New("the connection is too slow for this run's reports")
	errHung    = fmt.Errorf("its job had not obeyed a stop within %.0f s; see with nvidia-smi whether a GPU there has hung", silence.Seconds())
)

// Serve is the host's side of a link, on stdin and stdout. When the console
// closes it or falls silent, or the context ends, Serve stops the jobs and
// returns within a few seconds, whether or not they have obeyed: the caller must then exit.
func Serve(ctx context.Context) error {
	// NVIDIA's libraries print to stdout, which would damage a line.
	out, err := unix.FcntlInt(os.Stdout.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := unix.Dup2(unix.Stderr, unix.Stdout); err != nil {
		return err
	}
	serve(ctx, os.Stdin, os.NewFile(uintptr(out), "stdout"))
	return nil
}

func serve(ctx context.Context, in io.Reader, out io.WriteCloser) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	reports, received := newOutbox(out), make(chan line, maxQueued)
	go func() { end(listen(in, received, end)) }()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		obey(ctx, received, runner.Thinned(func(report runner.Report) {
			if ctx.Err() == nil && !reports.post(line{Report: &report}) {
				end(errBacklog)
				fmt.Fprintln(os.Stderr, errBacklog) // since the queue has no room for the cause
			}
		}))
	}()

	<-ctx.Done()
	reports.post(line{Report: &runner.Report{Lost: "the program on the host was stopped: " + context.Cause(ctx).Error()}})
	close(reports.closing)
	deadline := time.After(grace)
	for _, done := range []chan struct{}{stopped, reports.closed} {
		select {
		case <-done:
		case <-deadline:
			return
		}
	}
}

// listen passes on the console's lines until there are no more.
func listen(in io.Reader, received chan<- line, end context.CancelCauseFunc) error {
	unheard := time.AfterFunc(silence, func() { end(errSilence) })
	defer unheard.Stop()
	for lines := newLineReader(in); ; unheard.Reset(silence) {
		text, err := lines.next()
		if errors.Is(err, errTooLong) {
			return err
		} else if err != nil {
			return errClosed
		}
		l, _, err := parse(text)
		if err != nil {
			return err
		}
		if l.Request != nil && l.Request.Stop { // after which the console only waits for the End, and closes
			time.AfterFunc(silence, func() { end(errHung) })
		}
		received <- l
	}
}

func obey(ctx context.Context, received <-chan line, report func(runner.Report)) {
	var link runner.Link
	for {
		select {
		case l := <-received:
			if link == nil {
				link = open(ctx, l.Stray, report)
				defer link.Close()
			}
			if l.Request != nil {
				if start := l.Request.Start; start != nil {
					expandHome(start)
					if start.Script != nil {
						start.Script.Watch = watchAsAfterLogin
					}
				}
				link.Send(*l.Request)
			}
		case <-ctx.Done():
			return
		}
	}
}

func open(ctx context.Context, stray int, report func(runner.Report)) runner.Link {
	for start := time.Now(); isThisProgram(stray) && time.Since(start) < silence+grace && ctx.Err() == nil; {
		time.Sleep(100 * time.Millisecond)
	}
	identity := runner.Self()
	identity.Devices = engine.Devices()

	// JSON carries only the wall clock, which may be stepped, so the time sent is counted from here.
	opened := time.Now()
	steady := func(sample *monitor.Sample) { sample.Time = opened.Add(sample.Time.Sub(opened)) }
	return runner.Open(identity, func(r runner.Report) {
		if r.Sample != nil {
			steady(r.Sample)
		} else if r.Begin != nil {
			steady(&r.Begin.Before)
		}
		report(r)
	})
}

func isThisProgram(pid int) bool {
	ours, _ := os.Stat(ownFile)
	theirs, _ := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
	return pid != os.Getpid() && os.SameFile(ours, theirs)
}

// expandHome does for ~/ what the shell would have, had the paths been through one.
func expandHome(task *runner.Task) {
	job := &task.Job
	job.Data = cmp.Or(job.Data, job.Preset.Data.Source)
	paths := []*string{&job.Data, &job.TestData, &job.Load, &job.Save}
	if task.Check != nil {
		paths = append(paths, &task.Check.Path)
	}
	if script := task.Script; script != nil {
		dir := string(script.Dir)
		paths = append(paths, &dir)
		defer func() { script.Dir = []byte(dir) }()
	}
	for _, path := range paths {
		if rest, found := strings.CutPrefix(*path+"/", "~/"); found {
			*path = filepath.Join(home.Folder(), rest)
		}
	}
}
