package watch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Program is the user's command, running.
type Program struct {
	// Pane has its output if it runs on a pseudo-terminal, and is otherwise nil.
	Pane *Pane

	command  *exec.Cmd
	terminal *os.File
	typed    chan string
	drained  chan struct{}
	exited   chan struct{}
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

func startProgram(options Options) (*Program, error) {
	p := &Program{command: exec.Command(options.Command[0], options.Command[1:]...), exited: make(chan struct{})}
	var err error
	if options.Terminal == nil {
		p.command.Stdin, p.command.Stdout, p.command.Stderr = os.Stdin, options.Stdout, os.Stderr
		err = p.command.Start()
	} else {
		err = p.startOnTerminal(*options.Terminal)
	}
	switch name := options.Command[0]; {
	case err == nil:
		return p, nil
	case assignment.MatchString(name):
		return nil, fmt.Errorf("cannot run %q: only a shell reads that as a setting; put env first, as in watch -- env NAME=VALUE python train.py", name)
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("command not found: %q; check its spelling and PATH, and give each argument as a word of its own", name)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot run %q: it, or the interpreter on its first line, does not exist", name)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOEXEC):
		return nil, fmt.Errorf("cannot run %q: it is not executable; put its interpreter first, as in watch -- python train.py", name)
	}
	return nil, fmt.Errorf("cannot run %q: %w", options.Command[0], err)
}

func (p *Program) startOnTerminal(size Size) (err error) {
	if !term.IsTerminal(os.Stderr.Fd()) { // the user has sent it somewhere
		p.command.Stderr = os.Stderr
	}
	if p.terminal, err = pty.StartWithSize(p.command, size.window()); err != nil {
		return err
	}
	p.Pane, p.typed, p.drained = newPane(), make(chan string, 1024), make(chan struct{})
	go func() {
		defer close(p.drained)
		_, _ = io.Copy(p.Pane, p.terminal) // it ends in an error when the last writer has gone
	}()
	go func() {
		for {
			select {
			case keys := <-p.typed:
				_, _ = p.terminal.WriteString(keys) // a program that has ended needs no input
			case <-p.exited:
				return
			}
		}
	}()
	return nil
}

// reap waits for the program to end. It frees the process id, so the tree must have been begun.
func (p *Program) reap() {
	_ = p.command.Wait() // ProcessState has the outcome
	close(p.exited)
}

// neverStopped says that the program is alive, and that no signal has stopped it so far.
func (p *Program) neverStopped() bool {
	var change unix.Siginfo
	err := unix.Waitid(unix.P_PID, p.command.Process.Pid, &change, unix.WSTOPPED|unix.WCONTINUED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == nil && change.Signo == 0
}

// drain takes in the last output. A descendant that lives on can hold the terminal open for ever.
func (p *Program) drain() {
	if p.terminal == nil {
		return
	}
	select {
	case <-p.drained:
	case <-time.After(500 * time.Millisecond):
	}
}

// Size is a terminal's.
type Size struct{ Columns, Rows int }

func (s Size) window() *pty.Winsize {
	return &pty.Winsize{Cols: uint16(max(s.Columns, 1)), Rows: uint16(max(s.Rows, 1))}
}

// Resize changes the size of the program's pseudo-terminal.
func (p *Program) Resize(size Size) { _ = pty.Setsize(p.terminal, size.window()) }

// Type sends keys to the program's pseudo-terminal. It never blocks: what the program leaves unread for long is dropped.
func (p *Program) Type(keys string) {
	select {
	case p.typed <- keys:
	default:
	}
}

// signal delivers a signal as it would have come had the program been started alone.
func (p *Program) signal(sent syscall.Signal) {
	fromKeyboard := sent == syscall.SIGINT || sent == syscall.SIGQUIT
	select {
	case <-p.exited:
		return
	default:
	}
	switch {
	case p.terminal != nil && (fromKeyboard || sent == syscall.SIGHUP):
		_ = syscall.Kill(-p.command.Process.Pid, sent) // it leads a group of its own
	case fromKeyboard && inForeground(): // the terminal has sent it to the program too
	default:
		_ = p.command.Process.Signal(sent) // it may have just ended
	}
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == syscall.Getpgrp()
}

// outcome is the exit status as a shell gives it, and the signal that ended the program, if one did.
func (p *Program) outcome() (status int, killedBy syscall.Signal) {
	if wait, ok := p.command.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal()), wait.Signal()
	}
	return p.command.ProcessState.ExitCode(), 0
}

// peakBytes is the kernel's record of the largest process, which has the peaks between samples too.
// A child's record begins at its parent's, so one that is no higher than ours says nothing, and is 0.
// Ours is not from getrusage, where it would in turn begin at that of a large parent, such as a notebook.
func (p *Program) peakBytes(ours *uint64) uint64 {
	used, ok := p.command.ProcessState.SysUsage().(*syscall.Rusage)
	if !ok || ours == nil || uint64(used.Maxrss)<<10 <= *ours {
		return 0
	}
	return uint64(used.Maxrss) << 10
}
