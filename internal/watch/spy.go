package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// py-spy records for a few seconds at a time: without a break at first, so that a short watch has enough, and then seldom.
const (
	spySeconds    = 3
	spyHertz      = 11
	spyEagerTurns = 4
	spyRest       = 20 * time.Second
)

// spy has py-spy sample a Python program. It only reads the program's memory, and never pauses it.
type spy struct {
	sign  sign
	turns int
	next  time.Time
	// recorded and cancel are nil unless a recording is under way.
	recorded chan recording
	cancel   context.CancelFunc
}

// recording is py-spy's output for the main process and for one worker, or what would give it.
type recording struct{ main, worker, note string }

// poll collects a recording that has ended, and starts one that is due. It does not wait for them.
func (s *spy) poll(proc string, r roles, into *spending, now time.Time) {
	if into.sign != s.sign { // what is under way is of start-up
		s.stop()
		*s = spy{sign: into.sign}
	}
	select {
	case got := <-s.recorded:
		s.cancel()
		if s.recorded, s.cancel = nil, nil; isPython(proc, r.main) { // or else it failed because the program ended
			into.stacksNote = got.note
		}
		into.stretch.mainStacks.add(got.main)
		into.stretch.workerStacks.add(got.worker)
		if s.turns++; s.turns >= spyEagerTurns || got.note != "" {
			s.next = now.Add(spyRest)
		}
	default:
	}
	if s.sign == noSign || s.recorded != nil || now.Before(s.next) || !isPython(proc, r.main) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), spyRest)
	recorded := make(chan recording, 1)
	s.recorded, s.cancel = recorded, cancel
	go func() { recorded <- record(ctx, r) }()
}

// stop ends a recording that is under way, and drops it.
func (s *spy) stop() {
	if s.recorded != nil {
		s.cancel()
		<-s.recorded
		s.recorded, s.cancel = nil, nil
	}
}

func isPython(proc string, pid int) bool {
	program, _ := os.Readlink(fmt.Sprintf("%s/%d/exe", proc, pid)) // another user's process has only its name
	stat, _ := readProcess(proc, pid)
	return strings.HasPrefix(filepath.Base(program), "python") || strings.HasPrefix(stat.name, "python") && stat.state != 'Z'
}

func record(ctx context.Context, r roles) (got recording) {
	var worker sync.WaitGroup
	if len(r.workers) > 0 {
		worker.Go(func() { got.worker, _ = runSpy(ctx, r.workers[0]) }) // it may end with its epoch
	}
	got.main, got.note = runSpy(ctx, r.main)
	worker.Wait()
	return got
}

func runSpy(ctx context.Context, pid int) (raw, note string) {
	command := exec.CommandContext(ctx, "py-spy", "record", "--nonblocking", "--idle", "--threads", "--full-filenames", "--format", "raw",
		"--output", "/dev/stdout", "--rate", strconv.Itoa(spyHertz), "--duration", strconv.Itoa(spySeconds), "--pid", strconv.Itoa(pid))
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // the keyboard's signals are for the program
	command.WaitDelay = 100 * time.Millisecond
	output, err := command.Output()
	failure, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return string(output), ""
	case errors.Is(err, exec.ErrNotFound):
		return "", "py-spy would name them: pip install py-spy"
	case ran && strings.Contains(strings.ToLower(string(failure.Stderr)), "permission denied"):
		return "", "py-spy may not attach: run as root, and give a container --cap-add SYS_PTRACE"
	}
	return "", "py-spy could not read this Python; a newer one may: pip install --upgrade py-spy"
}
