// Package terminal runs a program on a pseudo-terminal with an emulated
// screen, for tests and for the screenshot. The product does not import it.
package terminal

import (
	"errors"
	"image/color"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Options is what kind of terminal it is.
type Options struct {
	Width, Height int
	// Background is what it tells a program that asks. With none, it answers no question at all.
	Background color.Color
}

// Terminal is one program's. Any goroutine may use it.
type Terminal struct {
	command       *exec.Cmd
	master, slave *os.File
	firstModes    unix.Termios
	received      atomic.Int64
	drained       chan struct{}

	mutex  sync.Mutex
	screen *vt.Emulator
	modes  map[ansi.Mode]bool
}

// Start runs a command, with the terminal for those of its streams that are unset.
func Start(command *exec.Cmd, options Options) (*Terminal, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	t := &Terminal{
		command: command, master: master, slave: slave, drained: make(chan struct{}),
		screen: vt.NewEmulator(80, 24), modes: map[ansi.Mode]bool{},
	}
	t.screen.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { t.modes[mode] = true },
		DisableMode: func(mode ansi.Mode) { t.modes[mode] = false },
	})
	answers := io.Discard
	if options.Background != nil {
		t.screen.SetBackgroundColor(options.Background)
		answers = master
	}
	go func() {
		_, _ = io.Copy(answers, t.screen)
		_, _ = io.Copy(io.Discard, t.screen) // an answer that nobody takes would block the screen
	}()

	command.Stdin, command.Stderr = slave, slave
	if command.Stdout == nil {
		command.Stdout = slave
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	t.firstModes = t.lineModes()
	if err := errors.Join(t.Resize(options.Width, options.Height), command.Start()); err != nil {
		return nil, errors.Join(err, master.Close(), slave.Close())
	}
	go t.read()
	return t, nil
}

func (t *Terminal) read() {
	defer close(t.drained)
	buffer := make([]byte, 1<<16)
	for {
		n, err := t.master.Read(buffer)
		t.received.Add(int64(n))
		t.Look(func(screen *vt.Emulator) { _, _ = screen.Write(buffer[:n]) })
		if err != nil {
			return
		}
	}
}

// Look calls a function with the screen, which stands still meanwhile.
func (t *Terminal) Look(see func(*vt.Emulator)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	see(t.screen)
}

// Text is what is on the screen.
func (t *Terminal) Text() (text string) {
	t.Look(func(screen *vt.Emulator) { text = screen.String() })
	return text
}

// Received counts the bytes that the program has written.
func (t *Terminal) Received() int64 { return t.received.Load() }

var namedKeys = map[string]string{
	"enter": "\r", "space": " ", "tab": "\t", "shift+tab": "\x1b[Z", "esc": "\x1b[27u", "backspace": "\x7f",
	"up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D", "home": "\x1b[H", "end": "\x1b[F",
	"ctrl+c": "\x03", "ctrl+u": "\x15",
}

// Press types keys. One that has no name is typed as it is.
func (t *Terminal) Press(keys ...string) error {
	var typed strings.Builder
	for _, key := range keys {
		if sequence, named := namedKeys[key]; named {
			key = sequence
		}
		typed.WriteString(key)
	}
	_, err := t.master.WriteString(typed.String())
	return err
}

// Resize takes any size, even 0x0.
func (t *Terminal) Resize(width, height int) error {
	if width > 0 && height > 0 {
		t.Look(func(screen *vt.Emulator) { screen.Resize(width, height) })
	}
	return pty.Setsize(t.slave, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Stall stops taking output, as over a link that has died, so that the program's next write blocks.
func (t *Terminal) Stall() error {
	return unix.IoctlSetInt(int(t.slave.Fd()), unix.TCXONC, unix.TCOOFF)
}

// HangUp closes the terminal, as when its window is closed.
func (t *Terminal) HangUp() error { return t.master.Close() }

func (t *Terminal) lineModes() unix.Termios {
	modes, err := unix.IoctlGetTermios(int(t.slave.Fd()), unix.TCGETS)
	if err != nil {
		return unix.Termios{}
	}
	return *modes
}

// Ending is how a program left the terminal.
type Ending struct {
	*os.ProcessState
	// Cooked says that echo and line editing are as they were, and Restored that the screen is too.
	Cooked, Restored bool
}

// Wait waits for the program to exit, and takes the last of its output.
func (t *Terminal) Wait() Ending {
	_ = t.command.Wait() // the state has the outcome
	ending := Ending{ProcessState: t.command.ProcessState, Cooked: t.lineModes() == t.firstModes}
	t.slave.Close()
	<-t.drained
	t.master.Close()
	t.Look(func(screen *vt.Emulator) {
		ending.Restored = !screen.IsAltScreen() && !screen.CursorHidden() && !t.modes[ansi.ModeBracketedPaste]
		if answers, ok := screen.InputPipe().(io.Closer); ok {
			answers.Close()
		}
	})
	return ending
}
