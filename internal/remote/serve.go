package remote

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"gpubench-tui/engine"
	"gpubench-tui/internal/home"
	"gpubench-tui/internal/interrupt"
	"gpubench-tui/internal/runner"
	"gpubench-tui/monitor"
)

// Serve is the host's side of a link, on stdin and stdout. When the console
// quits or has been away for too long, or the context ends, Serve stops the jobs and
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
	console := newLineReader(in)
	prompt, cancel := context.WithTimeout(ctx, silence)
	first, err := interrupt.Call(prompt, console.message)
	switch cancel(); {
	case err != nil:
		_, _ = out.Write(line{Report: &runner.Report{Lost: err.Error()}}.encode()) // the console may have gone
	case first.Resume != "":
		attach(ctx, first.Resume, console, out)
	default:
		s := newServer(ctx, first.Owner)
		var trouble error
		if first.Linger > 0 {
			trouble = s.lodge(first.Linger)
		}
		s.talk(console, out)
		s.run(first.Stray, trouble)
	}
}

// open starts this host's runner. It first waits for the stray one, of a link that was lost, to exit and free the GPU.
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
