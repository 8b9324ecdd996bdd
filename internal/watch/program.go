package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"gpubench-tui/internal/platform"
	"gpubench-tui/internal/progress"
)

// Program is the user's command, running.
type Program struct {
	// Pane has its output if it runs on a pseudo-terminal, and is otherwise nil.
	Pane *Pane

	command  *exec.Cmd
	terminal *os.File
	typed    chan string
	relays   []*relay
	exited   chan struct{}
	// reader belongs to the watch's goroutine.
	reader *progress.Reader
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

func startProgram(options Options) (*Program, error) {
	p := &Program{command: exec.Command(options.Command[0], options.Command[1:]...), exited: make(chan struct{})}
	if err := checkDir(options.Dir); err != nil {
		return nil, err
	}
	p.command.Dir, p.reader = options.Dir, progress.NewReader(options.Progress)
	if _, set := os.LookupEnv("PYTHONUNBUFFERED"); !set { // or Python would hold its lines back from a pipe
		p.command.Env = append(p.command.Environ(), "PYTHONUNBUFFERED=1")
	}
	var err error
	switch {
	case options.apart != nil:
		err = p.startApart(options.apart)
	case options.Terminal == nil:
		err = p.start(options.Stdout, os.Stderr)
	default:
		err = p.startOnTerminal(*options.Terminal)
	}
	switch name := options.Command[0]; {
	case err == nil:
		for _, r := range p.relays {
			go r.run()
		}
		if p.terminal == nil {
			go p.followSize()
		}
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

// start gives the command relays to two files. One relay serves both if they are the same, which keeps the order of their lines.
func (p *Program) start(stdout, stderr *os.File) error {
	var theirs [2]*os.File
	first, _ := stdout.Stat()
	second, _ := stderr.Stat()
	for i, file := range []*os.File{stdout, stderr} {
		if i == 1 && os.SameFile(first, second) {
			theirs[1] = theirs[0]
			break
		}
		var err error
		if theirs[i], err = p.relayTo(file); err != nil {
			return err
		}
		defer theirs[i].Close()
	}
	p.command.Stdin, p.command.Stdout, p.command.Stderr = os.Stdin, theirs[0], theirs[1]
	return p.command.Start()
}

func (p *Program) relayTo(file *os.File) (theirs *os.File, err error) {
	r, theirs, err := standIn(file, p.reader.Stream())
	if err != nil {
		return nil, outputError{err}
	}
	p.relays = append(p.relays, r)
	return theirs, nil
}

// outputError hides its cause from errors.Is, so that a missing /dev/ptmx is not taken for a missing command.
type outputError struct{ cause error }

func (e outputError) Error() string { return "its output cannot be read: " + e.cause.Error() }

func (p *Program) startOnTerminal(size Size) (err error) {
	if !term.IsTerminal(os.Stderr.Fd()) { // the user has sent it somewhere
		theirs, err := p.relayTo(os.Stderr)
		if err != nil {
			return err
		}
		defer theirs.Close()
		p.command.Stderr = theirs
	}
	if p.terminal, err = pty.StartWithSize(p.command, size.window()); err != nil {
		return err
	}
	p.Pane, p.typed = NewPane(), make(chan string, 1024)
	p.relays = append(p.relays, newRelay(p.terminal, p.Pane, p.reader.Stream()))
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
func (p *Program) neverStopped() bool { return platform.NeverStopped(p.command.Process.Pid) }

// drain waits for the last output to be taken, as the program itself would have had to. Once it has been told to stop, it waits only briefly.
func (p *Program) drain(stopped bool, signals <-chan os.Signal) {
	var giveUp <-chan time.Time
	if stopped {
		giveUp = time.After(2 * time.Second)
	}
	for _, r := range p.relays {
		r.ended.Store(true)
	}
	for _, r := range p.relays {
		select {
		case <-r.done:
		case <-giveUp:
			return
		case <-signals:
			return
		}
	}
}

// followSize keeps the terminals that stand in at the size of the real one.
func (p *Program) followSize() {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	for {
		select {
		case <-resized:
			for _, r := range p.relays {
				r.resize()
			}
			_ = p.command.Process.Signal(syscall.SIGWINCH) // it may have asked too early
		case <-p.exited:
			return
		}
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
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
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
